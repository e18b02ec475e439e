/* A window without its zero words. Static closures are few and far between, and are read in no
 * order, so their windows are kept in this form instead of being decoded again and again. */
#ifndef GD_SNAPSHOT_READ_SPARSE_H
#define GD_SNAPSHOT_READ_SPARSE_H

#include "snapshot/format.h"

struct gd_sparse_window;

/* Takes its size from `room`, or returns NULL if that is too little. Free it with g_free. */
struct gd_sparse_window *gd_sparse_window_new(const uint8_t *window, uint64_t *room);
void gd_sparse_window_read(const struct gd_sparse_window *sparse, size_t offset, uint8_t *into,
                           size_t size);

#endif
