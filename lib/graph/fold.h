/* The dominator tree as people read it: alike siblings merged, and spines folded. */
#ifndef GD_GRAPH_FOLD_H
#define GD_GRAPH_FOLD_H

#include "graph/tree.h"

#include <ghcdebug/dominators.h>

struct gd_entry {
    struct ghcdebug_dominator public;
    uint32_t place; /* Of the largest head. */
    struct gd_entry *children;
};

struct ghcdebug_dominators {
    GPtrArray *allocations;
    GStringChunk *strings;
    struct gd_entry top;
    bool complete;
};

struct gd_naming {
    struct ghcdebug_graph *graph;
    GStringChunk *strings;
    bool raw;
    /* How many more elements to count. Containers that share their insides could take for ever. */
    uint64_t patience;
};

/* For an entry whose place and figures are set. `parent` is NULL for the top. */
struct ghcdebug_error *gd_name_entry(struct gd_naming *naming, const struct gd_entry *parent,
                                     struct gd_entry *out);

#endif
