/* An address space in a sparse temporary file, in which what was never written is zero. Unlike a
 * mirror it takes single closures. Reads are safe from several threads once the writes are over. */
#ifndef GD_SOURCE_GHC_DEBUG_IMAGE_H
#define GD_SOURCE_GHC_DEBUG_IMAGE_H

#include "base/env.h"
#include "base/file.h"
#include "rts/layout.h"

#include <glib.h>

struct gd_image {
    const struct gd_env *env;
    struct gd_temp file;
    GHashTable *places; /* From a megablock's number to its place in the file, plus one. */
};

void gd_image_init(struct gd_image *image, const struct gd_env *env);
struct ghcdebug_error *gd_image_write(struct gd_image *image, uint64_t address, const void *bytes,
                                      size_t size);
/* `got` is how many leading bytes lie in megablocks that were written to. The rest are zeros. */
struct ghcdebug_error *gd_image_read(struct gd_image *image, uint64_t address, void *into,
                                     size_t size, size_t *got);
void gd_image_deinit(struct gd_image *image);

/* A few MiB of an image's pages in memory, for one thread. */
struct gd_pages;

/* `count` is a power of two. */
struct gd_pages *gd_pages_new(struct gd_image *image, size_t count);
/* `*out` is valid up to the end of its page, until the next call. Changes are written back when
 * the page makes room, if `to_change` says that there are any. */
struct ghcdebug_error *gd_pages_at(struct gd_pages *pages, uint64_t address, bool to_change,
                                   uint8_t **out);
/* Drops the pages, for when the image has been written to. */
void gd_pages_forget(struct gd_pages *pages);
void gd_pages_free(struct gd_pages *pages);

#endif
