#ifndef GD_GRAPH_LENGTH_H
#define GD_GRAPH_LENGTH_H

#include "graph/graph.h"
#include "haskell/elements.h"

/* As gd_term_length, for the value at a node. It is far quicker for a long container. It may take
 * the focus. */
struct ghcdebug_error *gd_graph_length(struct ghcdebug_graph *graph, uint32_t node,
                                       const struct gd_term *term, uint64_t most,
                                       struct gd_length *out);

#endif
