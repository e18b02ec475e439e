/* Which labels recur below a closure, and so make up the spine of one data structure. */
#ifndef GD_GRAPH_SPINE_H
#define GD_GRAPH_SPINE_H

#include "graph/tree.h"

#define GD_MOST_SPINE_LABELS 12

struct gd_spine {
    uint32_t labels[GD_MOST_SPINE_LABELS];
    unsigned count;
};

/* The place's own label; and those between, if it comes back again and again on the way down to
 * what is largest, as in a Chan, a HashMap or a chain of several kinds of thunk. */
struct gd_spine gd_spine_below(struct ghcdebug_graph *graph, uint32_t place);

static inline bool gd_spine_has(const struct gd_spine *spine, uint32_t label)
{
    for (unsigned i = 0; i < spine->count; i++)
        if (spine->labels[i] == label)
            return true;
    return false;
}

#endif
