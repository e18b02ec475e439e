/* A copy of parts of an address space in a temporary file, page by page. It keeps about 130 bytes
 * per MiB in memory. Reads and writes may run on several threads. */
#ifndef GD_SOURCE_MIRROR_H
#define GD_SOURCE_MIRROR_H

#include "source/source.h"

#define GD_PAGE UINT64_C(4096)

struct gd_mirror;

struct gd_mirror *gd_mirror_new(const char *tmpdir);
/* A page exists once any of it is written, and the rest of it is then zero. */
struct ghcdebug_error *gd_mirror_write(struct gd_mirror *mirror, uint64_t address,
                                       const void *bytes, size_t size);
/* Writes the whole pages that these reads got. */
struct ghcdebug_error *gd_mirror_keep(struct gd_mirror *mirror, const struct gd_read *reads,
                                      size_t count);
/* Takes the file's room for these bytes, so that writing them is quicker. They do not exist yet,
 * and must not have been written. `zeros` has that size. */
struct ghcdebug_error *gd_mirror_reserve(struct gd_mirror *mirror, uint64_t address,
                                         const void *zeros, size_t size);
/* As a source's `read`. */
struct ghcdebug_error *gd_mirror_read(struct gd_mirror *mirror, struct gd_read *reads,
                                      size_t count);
/* The pages that do not exist read as zeros. `got` is 0 if none does, and otherwise the size. */
struct ghcdebug_error *gd_mirror_read_sparse(struct gd_mirror *mirror, struct gd_read *read);
/* Over how many aligned MiB of addresses it is spread. Only for the writer. */
uint64_t gd_mirror_spread(const struct gd_mirror *mirror);
void gd_mirror_free(struct gd_mirror *mirror);

#endif
