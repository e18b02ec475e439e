#ifndef GD_GRAPH_VISIT_H
#define GD_GRAPH_VISIT_H

#include "graph/graph.h"

struct gd_visited {
    int64_t size;
    bool complete;
};

/* Visits each closure that a census counts, and gives their bytes and whether that was all. With a
 * graph, which may be NULL, it needs no walk and goes by rising address. `flags` are the walk's. */
struct ghcdebug_error *gd_visit_live(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                     uint64_t flags, ghcdebug_visit_fn *visit, void *context,
                                     struct gd_visited *out);

#endif
