/* The frames of a thread's stack. */
#ifndef GD_LEAKS_FRAMES_H
#define GD_LEAKS_FRAMES_H

#include "graph/graph.h"

/* Newest first, over all chunks, and without the frames that only join those. A stack that cannot
 * be read just ends. */
struct ghcdebug_error *gd_each_frame(struct ghcdebug_graph *graph, uint32_t thread,
                                     ghcdebug_frame_fn *each, void *context);

/* A ghcdebug_edge_fn that stores the target in the uint64_t that is its context, and stops. */
bool gd_take_first_edge(void *context, const struct ghcdebug_edge *edge);

#endif
