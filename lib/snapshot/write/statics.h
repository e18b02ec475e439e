/* Where a snapshot puts the static closures.
 *
 * The collector replaces a small Char or Int with a pointer into a table of static ones, so the
 * pointers of a String spell its text. Redaction therefore pools the static closures that differ
 * only in their data: it stores as many blank ones at made-up addresses, and turns every pointer
 * to the first of them. The rest become roots, so that they are still counted. */
#ifndef GD_SNAPSHOT_WRITE_STATICS_H
#define GD_SNAPSHOT_WRITE_STATICS_H

#include "snapshot/write/kept.h"

struct gd_static {
    uint64_t address; /* In the snapshot. */
    uint64_t original;
    uint64_t size;
    bool needs_root;
};

struct gd_placement {
    GArray *placed;       /* Of gd_static, by rising address. */
    GHashTable *redirect; /* From each pooled closure to the first of its pool. */
    uint64_t lowest_pooled, highest_pooled;
};

/* Clear it whatever the outcome. */
struct ghcdebug_error *gd_place_statics(struct gd_placement *statics, const struct gd_kept *kept,
                                        bool pool);
/* The pointer, with its tag, as the snapshot has it. Safe from any thread. */
uint64_t gd_placed_pointer(const struct gd_placement *statics, uint64_t pointer);
void gd_placement_clear(struct gd_placement *statics);

#endif
