/* A few MiB of a capture's mirror in memory, for one thread. What was never written is zero. */
#ifndef GD_SOURCE_GHC_DEBUG_PAGES_H
#define GD_SOURCE_GHC_DEBUG_PAGES_H

#include "source/ghc_debug/capture.h"

struct gd_pages;

/* `count` is a power of two. Free it with g_free. */
struct gd_pages *gd_pages_new(const struct gd_capture *capture, struct gd_mirror *mirror,
                              size_t count);
/* `*out` is valid up to the end of its page, until the next call. Changes are written back when
 * the page makes room, if `to_change` says that there are any. */
struct ghcdebug_error *gd_pages_at(struct gd_pages *pages, uint64_t address, bool to_change,
                                   uint8_t **out);
/* Drops the pages, for when the mirror has been written to. */
void gd_pages_forget(struct gd_pages *pages);

#endif
