/* ghcdebug_heap_memory and ghcdebug_heap_duplicates, for a caller that may have the heap's graph.
 * That saves each of them a walk. */
#ifndef GD_INSPECT_WITH_GRAPH_H
#define GD_INSPECT_WITH_GRAPH_H

#include "graph/graph.h"

#include <ghcdebug/duplicates.h>
#include <ghcdebug/memory.h>

struct ghcdebug_error *gd_heap_memory(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                      const struct ghcdebug_memory_opts *opts,
                                      struct ghcdebug_memory **out);

/* A bit by node for most values that are too large to compare, which saves reading their parts from
 * all over the heap. Clear `*out` either way. */
struct ghcdebug_error *gd_find_large_values(struct ghcdebug_graph *graph, struct gd_column **out);
/* With a graph, it can be the `reading` of gd_side_by_side. */
struct ghcdebug_error *gd_heap_duplicates(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                          struct gd_column *large,
                                          const struct ghcdebug_duplicates_opts *opts,
                                          struct ghcdebug_duplicates **out);

#endif
