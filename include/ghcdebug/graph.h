/* Who holds whom: the live closures of one heap as a graph, built once and then asked many times.
 *
 * Indirections and static closures weigh nothing, so sizes add up to the census. A weak pointer,
 * its value and its finalizer are held by its key. No result depends on the kind of target, the
 * memory limit or the number of threads. Use a graph on the thread that uses its heap. */
#ifndef GHCDEBUG_GRAPH_H
#define GHCDEBUG_GRAPH_H

#include <ghcdebug/census.h>

struct ghcdebug_graph;

/** Takes about 16 bytes per closure, and more where closures share much. If the
 * target was given a `memory_limit` it keeps within that, with the rest in temporary files. On a
 * live target, call ghcdebug_heap_detach() first. Succeeds even if part of the heap could not be
 * decoded: check `complete` in the summary. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_graph(struct ghcdebug_heap *heap,
                                                        struct ghcdebug_graph **out);
/** Free it before its heap. */
GHCDEBUG_API void ghcdebug_graph_free(struct ghcdebug_graph *graph);

GHCDEBUG_API struct ghcdebug_heap *ghcdebug_graph_heap(const struct ghcdebug_graph *graph);
/** As that of a census. Borrowed from the graph. */
GHCDEBUG_API const struct ghcdebug_summary *
ghcdebug_graph_summary(const struct ghcdebug_graph *graph);

/** Return false to stop. It may use the heap's reader and the graph. */
typedef bool ghcdebug_referrer_fn(void *context, uint64_t address);
/** Lists the closures that point to the one at `address`, directly or through indirections, each
 * once. Like every function that takes an address in a graph, it fails with
 * GHCDEBUG_ERR_NOT_FOUND if no live closure is there, or only a static one without pointers. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_graph_referrers(struct ghcdebug_graph *graph,
                                                             uint64_t address,
                                                             ghcdebug_referrer_fn *each,
                                                             void *context);

#endif
