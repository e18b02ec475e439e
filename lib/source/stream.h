/* A file read from its start, through zstd, xz, gzip or lz4 if it begins as one of those does. */
#ifndef GD_SOURCE_STREAM_H
#define GD_SOURCE_STREAM_H

#include "base/env.h"
#include "base/file.h"

struct gd_stream;

bool gd_is_compressed(const uint8_t *head, size_t size);
/* Borrows `name` and `fd`. */
struct gd_stream *gd_stream_new(const struct gd_env *env, const char *name, int fd);
/* Shows the next bytes without taking them. `*size`, at most 64 on entry, is less at the end. */
struct ghcdebug_error *gd_stream_peek(struct gd_stream *stream, const uint8_t **bytes,
                                      size_t *size);
/* Exactly `size` bytes, or an error that the file is cut. */
struct ghcdebug_error *gd_stream_read(struct gd_stream *stream, void *into, size_t size);
/* Writes all that is left to the file, with holes for zeros. */
struct ghcdebug_error *gd_stream_save(struct gd_stream *stream, struct gd_temp *file);
void gd_stream_free(struct gd_stream *stream);

#endif
