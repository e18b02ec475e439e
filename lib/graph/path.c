/* The path and the route of one closure, and the result that holds paths. */
#include "graph/route.h"

struct ghcdebug_retainers *gd_retainers_new(void)
{
    struct ghcdebug_retainers *retainers = g_new0(struct ghcdebug_retainers, 1);
    retainers->paths = g_ptr_array_new_with_free_func(g_free);
    retainers->allocations = g_ptr_array_new_with_free_func(g_free);
    retainers->strings = g_string_chunk_new(1024);
    return retainers;
}

void *gd_retainers_allocate(struct ghcdebug_retainers *retainers, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(retainers->allocations, memory);
    return memory;
}

void ghcdebug_retainers_free(struct ghcdebug_retainers *retainers)
{
    if (!retainers)
        return;
    g_ptr_array_unref(retainers->paths);
    g_ptr_array_unref(retainers->allocations);
    g_string_chunk_free(retainers->strings);
    g_free(retainers);
}

struct ghcdebug_stats ghcdebug_retainers_total(const struct ghcdebug_retainers *retainers)
{
    return retainers->total;
}

size_t ghcdebug_retainers_length(const struct ghcdebug_retainers *retainers)
{
    return retainers->paths->len;
}

const struct ghcdebug_path *ghcdebug_retainers_path(const struct ghcdebug_retainers *retainers,
                                                    size_t index)
{
    return index < retainers->paths->len ? retainers->paths->pdata[index] : NULL;
}

/* One path, from its end up. Each stop is a node and its shape. */
struct way {
    struct gd_column *stops, *shapes;
    uint32_t shape;
};

static void way_clear(struct way *way)
{
    gd_column_clear(&way->stops);
    gd_column_clear(&way->shapes);
}
#define WAY __attribute__((cleanup(way_clear))) struct way

static struct ghcdebug_error *climb(struct ghcdebug_graph *graph, bool by_route, uint32_t target,
                                    struct way *way)
{
    struct gd_column *before = by_route ? graph->owner : graph->parent;
    *way = (struct way){gd_column_new(graph->store, 0), gd_shapes_new(graph), GD_EMPTY_SHAPE};
    for (uint32_t node = target; node; node = gd_before(before, node)) {
        GD_TRY(gd_checkpoint(graph, "following the path", way->stops->length / 2, 0));
        gd_push64(way->stops, node);
    }
    for (uint64_t at = way->stops->length; at; at -= 2) {
        GD_TRY(gd_checkpoint(graph, "following the path", at / 2, 0));
        way->shape = (by_route ? gd_shapes_follow : gd_shapes_extend)(
            graph, way->shapes, way->shape, gd_get(way->stops, at - 2));
        gd_set(way->stops, at - 1, way->shape);
    }
    return NULL;
}

static struct gd_stop stop_at(const struct way *way, uint64_t at)
{
    return (struct gd_stop){
        .node = gd_get(way->stops, at),
        .shape = gd_get(way->stops, at + 1),
        .next = at ? gd_get(way->stops, at - 2) : GD_NO_NODE,
        .shape_before = at + 2 < way->stops->length ? gd_get(way->stops, at + 3) : GD_EMPTY_SHAPE,
        .times = 1,
    };
}

struct ghcdebug_error *gd_graph_add_path(struct ghcdebug_graph *graph, uint32_t target,
                                         struct ghcdebug_retainers *store,
                                         struct ghcdebug_path **out)
{
    WAY raw = {0};
    WAY route = {0};
    GD_TRY(gd_owners_require(graph));
    GD_TRY(climb(graph, false, target, &raw));
    GD_TRY(climb(graph, true, target, &route));
    g_autofree struct gd_trail *trail = gd_trail_new(graph, raw.shapes, raw.shape);
    g_autofree struct gd_tracing *tracing = gd_tracing_new(graph, route.shapes, route.shape);
    for (uint64_t at = 0; at < MAX(raw.stops->length, route.stops->length); at += 2) {
        GD_TRY(gd_checkpoint(graph, "following the path", at / 2, 0));
        if (at < raw.stops->length)
            gd_trail_add(trail, stop_at(&raw, at));
        if (at < route.stops->length)
            gd_tracing_add(tracing, stop_at(&route, at));
    }
    GD_TRY(gd_trail_finish(trail, store, out));
    (*out)->count = 1;
    (*out)->size = gd_class_of(graph, target)->weight;
    return gd_tracing_finish(tracing, store, &(*out)->route);
}

struct ghcdebug_error *ghcdebug_graph_path(struct ghcdebug_graph *graph, uint64_t address,
                                           struct ghcdebug_retainers **out)
{
    uint32_t node;
    GD_TRY(gd_graph_find(graph, address, &node));
    struct ghcdebug_retainers *result = gd_retainers_new();
    struct ghcdebug_path *path;
    struct ghcdebug_error *err = gd_graph_add_path(graph, node, result, &path);
    if (err) {
        ghcdebug_retainers_free(result);
        return err;
    }
    result->total = ghcdebug_stats_of(path->size);
    result->complete = graph->summary.complete;
    *out = result;
    return NULL;
}
