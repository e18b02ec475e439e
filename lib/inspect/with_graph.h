/* ghcdebug_heap_memory and ghcdebug_heap_duplicates, for a caller that may have the heap's graph.
 * That saves each of them a walk. */
#ifndef GD_INSPECT_WITH_GRAPH_H
#define GD_INSPECT_WITH_GRAPH_H

#include <ghcdebug/duplicates.h>
#include <ghcdebug/graph.h>
#include <ghcdebug/memory.h>

struct ghcdebug_error *gd_heap_memory(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                      const struct ghcdebug_memory_opts *opts,
                                      struct ghcdebug_memory **out);
struct ghcdebug_error *gd_heap_duplicates(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                          const struct ghcdebug_duplicates_opts *opts,
                                          struct ghcdebug_duplicates **out);

#endif
