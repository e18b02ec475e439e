#ifndef GD_GRAPH_VISIT_H
#define GD_GRAPH_VISIT_H

#include "graph/graph.h"

struct gd_visited {
    int64_t size;
    bool complete;
    uint32_t node; /* That is being visited, if there is a graph. */
};

/* Visits each closure that a census counts, and gives their bytes and whether that was all. With a
 * graph, which may be NULL, it needs no walk and goes by rising address. It then reads the index
 * and `class_of`, and hands on `reader`, which may be NULL. `flags` are the walk's. */
struct ghcdebug_error *gd_visit_live(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                     struct ghcdebug_reader *reader, uint64_t flags,
                                     ghcdebug_visit_fn *visit, void *context,
                                     struct gd_visited *out);

#endif
