/* The shortest path of one closure, and the result that holds paths. */
#include "graph/trail.h"

struct ghcdebug_retainers *gd_retainers_new(void)
{
    struct ghcdebug_retainers *retainers = g_new0(struct ghcdebug_retainers, 1);
    retainers->paths = g_ptr_array_new_with_free_func(g_free);
    retainers->allocations = g_ptr_array_new_with_free_func(g_free);
    retainers->strings = g_string_chunk_new(1024);
    return retainers;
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

const struct ghcdebug_stats *ghcdebug_retainers_stats(const struct ghcdebug_retainers *retainers)
{
    return &retainers->total;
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

struct ghcdebug_error *gd_graph_add_path(struct ghcdebug_graph *graph, uint32_t target,
                                         struct ghcdebug_retainers *retainers,
                                         struct ghcdebug_path **out)
{
    GD_SCRATCH *shapes = gd_shapes_new(graph);
    GD_SCRATCH *way = gd_column_new(graph->store, 0); /* Each node and its shape, from the end. */
    for (uint32_t node = target; node; node = gd_parent(graph, node)) {
        GD_TRY(gd_checkpoint(graph, "following the path", way->length / 2, 0));
        gd_push64(way, node);
    }
    uint32_t shape = GD_EMPTY_SHAPE;
    for (uint64_t i = way->length; i > 0; i -= 2) {
        shape = gd_shapes_extend(graph, shapes, shape, gd_get(way, i - 2));
        gd_set(way, i - 1, shape);
    }
    struct gd_trail *trail = gd_trail_new(graph, shapes, shape);
    for (uint64_t i = 0; i < way->length; i += 2) {
        uint32_t node = gd_get(way, i), next = i ? gd_get(way, i - 2) : GD_NO_NODE;
        gd_trail_add(trail, node, gd_get(way, i + 1), next);
    }
    struct ghcdebug_error *err = gd_trail_finish(trail, retainers, out);
    gd_trail_free(trail);
    if (!err) {
        (*out)->count = 1;
        (*out)->size = gd_class_of(graph, target)->weight;
    }
    return err;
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
