/* Sorts the children of one entry of the dominator tree into groups of alike ones. */
#ifndef GD_GRAPH_SIBLINGS_H
#define GD_GRAPH_SIBLINGS_H

#include "graph/tree.h"

#include <ghcdebug/dominators.h>

#define GD_LEFT_THE_LIST UINT32_MAX

struct gd_group {
    struct gd_weight retained;
    struct gd_weight
        leaves; /* The heads that are one counted closure, and so need no other look. */
    uint32_t heads;
    uint32_t place;       /* Of the largest head. */
    uint32_t first, last; /* Of the list of its other heads. */
};

struct gd_siblings {
    struct ghcdebug_graph *graph;
    const struct ghcdebug_dominators_opts *opts;
    struct gd_column *lists; /* Pairs: a head's place, and the number of the next pair or 0. */
    GArray *groups, *buckets;
    uint32_t *bucket_of; /* By kind: one more than its index, or 0. */
};

void gd_siblings_init(struct gd_siblings *siblings, struct ghcdebug_graph *graph,
                      const struct ghcdebug_dominators_opts *opts, uint32_t kinds);
void gd_siblings_deinit(struct gd_siblings *siblings);
/* A group of one head. */
struct gd_group gd_siblings_one(struct gd_siblings *siblings, uint32_t place);
/* Children of one kind are alike. */
void gd_siblings_add(struct gd_siblings *siblings, uint32_t place, uint32_t kind);
/* The groups to list of all that was added since the last call, largest first. */
GArray *gd_siblings_take(struct gd_siblings *siblings);

/* Gives the next head in a group's list. `at` starts as its `first`. */
static inline bool gd_siblings_next(struct gd_siblings *siblings, uint32_t *at, uint32_t *place)
{
    for (*place = GD_LEFT_THE_LIST; *at && *place == GD_LEFT_THE_LIST;) {
        *place = gd_get(siblings->lists, 2 * (uint64_t)*at);
        *at = gd_get(siblings->lists, 2 * (uint64_t)*at + 1);
    }
    return *place != GD_LEFT_THE_LIST;
}

#endif
