/* The closures that a snapshot keeps: those that the walk reached, and those that it only looked
 * at or counted as one. These are weak pointers with their keys, and compact regions' contents. */
#ifndef GD_SNAPSHOT_WRITE_KEPT_H
#define GD_SNAPSHOT_WRITE_KEPT_H

#include "base/file.h"
#include "rts/structure.h"
#include "walk/walk.h"

#include <glib.h>

struct gd_kept {
    struct ghcdebug_heap *heap;
    struct gd_live *live;
    GArray *statics; /* Addresses, rising. */
    /* For each window, the one in which the block group at its first byte begins. */
    uint32_t *first_windows;
    struct gd_temp extra; /* A bitmap for each window, of what is kept and was not reached. */
};

/* Borrows `live`. Clear it whatever the outcome. */
struct ghcdebug_error *gd_kept_find(struct gd_kept *kept, struct ghcdebug_heap *heap,
                                    struct gd_live *live);
/* As gd_live_window. */
struct ghcdebug_error *gd_kept_window(struct gd_kept *kept, uint32_t window,
                                      uint64_t bits[GD_LIVE_WORDS]);
bool gd_static_was_reached(const struct gd_kept *kept, uint64_t address);
void gd_kept_clear(struct gd_kept *kept);

#endif
