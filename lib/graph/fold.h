/* The dominator tree as people read it: alike siblings merged, and spines folded. */
#ifndef GD_GRAPH_FOLD_H
#define GD_GRAPH_FOLD_H

#include "graph/tree.h"

#include <ghcdebug/dominators.h>

struct gd_entry {
    struct ghcdebug_dominator public;
    uint32_t place; /* Of the largest head. */
};

struct ghcdebug_dominators {
    GPtrArray *allocations;
    GStringChunk *strings;
    struct gd_entry top;
    bool complete;
};

static inline const struct gd_entry *gd_entry_of(const struct ghcdebug_dominator *public)
{
    return (const struct gd_entry *)public;
}

#endif
