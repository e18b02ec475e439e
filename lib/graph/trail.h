/* Turns a shape, and the closures on the paths that have it, into a ghcdebug_path. */
#ifndef GD_GRAPH_TRAIL_H
#define GD_GRAPH_TRAIL_H

#include "graph/shapes.h"

#include <ghcdebug/retainers.h>

struct ghcdebug_retainers {
    struct ghcdebug_stats total;
    bool complete;
    GPtrArray *paths;       /* struct ghcdebug_path */
    GPtrArray *allocations; /* What they point to. */
    GStringChunk *strings;
};

struct ghcdebug_retainers *gd_retainers_new(void);
/* Zeroed, and freed with it. */
void *gd_retainers_allocate(struct ghcdebug_retainers *retainers, size_t count, size_t size);

struct gd_trail;

/* Free it with g_free. */
struct gd_trail *gd_trail_new(struct ghcdebug_graph *graph, struct gd_column *shapes,
                              uint32_t shape);
/* Give it one path from its end up, and then any other stops. Each node is to count once. */
void gd_trail_add(struct gd_trail *trail, struct gd_stop stop);
/* Adds the path to `retainers`, and leaves its counts and sizes to the caller. */
struct ghcdebug_error *gd_trail_finish(struct gd_trail *trail, struct ghcdebug_retainers *retainers,
                                       struct ghcdebug_path **out);

#endif
