/* Turns a shape of links, and the closures on the routes that have it, into a ghcdebug_route. */
#ifndef GD_GRAPH_ROUTE_H
#define GD_GRAPH_ROUTE_H

#include "graph/titles.h"
#include "graph/trail.h"

/* All of it outlives the graph, though the nodes mean nothing then. */
struct gd_route_step {
    struct ghcdebug_route_step public;
    const struct gd_type *type; /* NULL unless it is a library's. */
    enum gd_via via;            /* How the route goes on. */
    /* On one of the routes: its first closure here, and the one that points to the next step. */
    uint32_t node, last;
};

static inline const struct gd_route_step *gd_route_step(const struct ghcdebug_route *route,
                                                        uint64_t index)
{
    return (const struct gd_route_step *)route->steps[index];
}

struct gd_tracing;

struct gd_tracing *gd_tracing_new(struct ghcdebug_graph *graph, struct gd_column *shapes,
                                  uint32_t shape);
/* Give it each node on the routes once, each route from its end up. */
void gd_tracing_add(struct gd_tracing *tracing, const struct gd_stop *stop);
/* The route lives as long as `store`. */
struct ghcdebug_error *gd_tracing_finish(struct gd_tracing *tracing,
                                         struct ghcdebug_retainers *store,
                                         const struct ghcdebug_route **out);
void gd_tracing_free(struct gd_tracing *tracing);

/* Each of these adds paths with their routes to `store`. */

/* Of one node. */
struct ghcdebug_error *gd_graph_add_path(struct ghcdebug_graph *graph, uint32_t target,
                                         struct ghcdebug_retainers *store,
                                         struct ghcdebug_path **out);
/* Of one node through each of its owners, up to `most` that differ, with its own route first. It
 * takes a pass over the edges. */
struct ghcdebug_error *gd_graph_add_owners(struct ghcdebug_graph *graph, uint32_t target,
                                           unsigned most, struct ghcdebug_retainers *store);
/* Of all nodes that `wanted` is true for, grouped by route: the `most` largest by the nodes' own
 * bytes. It takes a few passes over the nodes, and sets the store's total. */
typedef bool gd_wanted_fn(const void *context, uint32_t node);
struct ghcdebug_error *gd_graph_add_groups(struct ghcdebug_graph *graph, gd_wanted_fn *wanted,
                                           const void *context, uint64_t most,
                                           struct ghcdebug_retainers *store);

#endif
