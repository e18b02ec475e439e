/* The block table, from groups that come in any order and may come twice: a byte for each block. */
#ifndef GD_SOURCE_GHC_DEBUG_GROUPS_H
#define GD_SOURCE_GHC_DEBUG_GROUPS_H

#include "source/source.h"

#include <glib.h>

struct gd_groups {
    GHashTable *megablocks; /* From a megablock's number to its bytes. The owner makes it. */
    uint64_t lowest;        /* The first megablock, or 0. */
    uint64_t last_number;
    uint8_t *last;
};

/* A group whose bytes came whole. `flags` are ghcdebug_block_flag bits. */
void gd_groups_add(struct gd_groups *groups, uint64_t address, uint64_t size, uint32_t flags);
/* Puts the blocks under a closure that came by itself in the table, if it is in the heap. */
void gd_groups_cover(struct gd_groups *groups, uint64_t address, uint64_t size);
/* Whether the address is in a group that came whole, and whether that is compact. */
bool gd_groups_have(struct gd_groups *groups, uint64_t address);
bool gd_groups_compact(struct gd_groups *groups, uint64_t address);
/* Whether the address is in the range that the runtime reserves for its heap. */
bool gd_groups_in_heap(const struct gd_groups *groups, uint64_t address);
/* By rising address. `each` may add groups, which are then listed or not. */
struct ghcdebug_error *gd_groups_list(struct gd_groups *groups, gd_block_fn *each, void *context);

#endif
