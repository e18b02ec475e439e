/* Turns a shape of links, and the closures on the routes that have it, into a ghcdebug_route. */
#ifndef GD_GRAPH_ROUTE_H
#define GD_GRAPH_ROUTE_H

#include "graph/titles.h"
#include "graph/trail.h"

struct gd_tracing;

/* Free it with g_free. */
struct gd_tracing *gd_tracing_new(struct ghcdebug_graph *graph, struct gd_column *shapes,
                                  uint32_t shape);
/* Give it one route from its end up, and then any other stops. Each node is to count once. */
void gd_tracing_add(struct gd_tracing *tracing, struct gd_stop stop);
/* The route lives as long as `store`. */
struct ghcdebug_error *gd_tracing_finish(struct gd_tracing *tracing,
                                         struct ghcdebug_retainers *store,
                                         const struct ghcdebug_route **out);

/* Adds to `store` the shortest path of one node, with its route. */
struct ghcdebug_error *gd_graph_add_path(struct ghcdebug_graph *graph, uint32_t target,
                                         struct ghcdebug_retainers *store,
                                         struct ghcdebug_path **out);

#endif
