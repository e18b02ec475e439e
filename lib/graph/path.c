/* The paths and routes of one closure, and the result that holds paths. */
#include "graph/route.h"

#define MOST_TRIES 64
#define MOST_ALIKE_TRIES 4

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

/* One path, from its end up. Each stop is a node, its link and its shape. */
struct way {
    struct gd_column *stops, *shapes;
    uint32_t shape;
};
enum {
    NODE,
    LINK,
    SHAPE,
    STOP_WORDS
};

static void way_clear(struct way *way)
{
    gd_column_clear(&way->stops);
    gd_column_clear(&way->shapes);
}
#define WAY __attribute__((cleanup(way_clear))) struct way

/* From `target`, which has the link given, to `from` and on along `before`. The shape stays 0 if
 * that leads through the target again. */
static struct ghcdebug_error *climb(struct ghcdebug_graph *graph, struct gd_column *before,
                                    uint32_t target, uint32_t link, uint32_t from, struct way *way)
{
    bool by_route = before == graph->owner;
    *way = (struct way){gd_column_new(graph->store, 0), gd_shapes_new(graph), 0};
    for (uint32_t node = target; node; node = from, from = gd_before(before, from)) {
        GD_TRY(gd_checkpoint(graph, "following the path", way->stops->length / STOP_WORDS, 0));
        if (from == target)
            return NULL;
        gd_push(way->stops, node);
        gd_push64(way->stops, node == target || !by_route ? link : gd_get(graph->link, node));
    }
    way->shape = GD_EMPTY_SHAPE;
    for (uint64_t at = way->stops->length; at;) {
        at -= STOP_WORDS;
        way->shape =
            by_route
                ? gd_shapes_follow(graph, way->shapes, way->shape, gd_get(way->stops, at + LINK))
                : gd_shapes_extend(graph, way->shapes, way->shape, gd_get(way->stops, at));
        gd_set(way->stops, at + SHAPE, way->shape);
    }
    return NULL;
}

static struct gd_stop stop_at(const struct way *way, uint64_t at)
{
    bool begins = at + STOP_WORDS == way->stops->length;
    return (struct gd_stop){
        .node = gd_get(way->stops, at + NODE),
        .shape = gd_get(way->stops, at + SHAPE),
        .next = at ? gd_get(way->stops, at - STOP_WORDS + NODE) : GD_NO_NODE,
        .link = gd_get(way->stops, at + LINK),
        .shape_before = begins ? GD_EMPTY_SHAPE : gd_get(way->stops, at + STOP_WORDS + SHAPE),
        .begins = begins,
    };
}

static struct ghcdebug_error *add_way(struct ghcdebug_graph *graph, uint32_t target,
                                      const struct way *route, struct ghcdebug_retainers *store,
                                      struct ghcdebug_path **out)
{
    WAY raw = {0};
    GD_TRY(climb(graph, graph->parent, target, 0, gd_parent(graph, target), &raw));
    struct gd_trail *trail = gd_trail_new(graph, raw.shapes, raw.shape);
    struct gd_tracing *tracing = gd_tracing_new(graph, route->shapes, route->shape);
    struct gd_stop stop;
    for (uint64_t at = 0; at < raw.stops->length; at += STOP_WORDS) {
        stop = stop_at(&raw, at);
        gd_trail_add(trail, &stop);
    }
    for (uint64_t at = 0; at < route->stops->length; at += STOP_WORDS) {
        stop = stop_at(route, at);
        gd_tracing_add(tracing, &stop);
    }
    struct ghcdebug_error *err = gd_trail_finish(trail, store, out);
    if (!err) {
        (*out)->count = 1;
        (*out)->size = gd_class_of(graph, target)->weight;
        err = gd_tracing_finish(tracing, store, &(*out)->route);
    }
    gd_trail_free(trail);
    gd_tracing_free(tracing);
    return err;
}

struct ghcdebug_error *gd_graph_add_path(struct ghcdebug_graph *graph, uint32_t target,
                                         struct ghcdebug_retainers *store,
                                         struct ghcdebug_path **out)
{
    WAY route = {0};
    GD_TRY(gd_owners_require(graph));
    GD_TRY(climb(graph, graph->owner, target, gd_get(graph->link, target), gd_owner(graph, target),
                 &route));
    return add_way(graph, target, &route, store, out);
}

struct owners {
    struct ghcdebug_graph *graph;
    struct ghcdebug_retainers *store;
    uint32_t target;
    guint first;   /* Of its paths in the store. */
    GArray *tried; /* Each a referrer and its link, those in data first. */
    guint in_data;
};

struct referrer {
    uint32_t node, link;
};

/* Referrers can be countless, and following each could take as long as the heap is deep. */
static bool note_referrer(void *context, uint64_t address)
{
    struct owners *owners = context;
    struct ghcdebug_graph *graph = owners->graph;
    uint32_t node = gd_index_node(graph->index, address);
    struct gd_edges_of edges = gd_edges_of(graph, node);
    for (uint32_t target, pointer; gd_next_edge(&edges, &target, &pointer);) {
        if (gd_graph_value(graph, target) != owners->target)
            continue;
        struct referrer referrer = {node, gd_link_follow(graph, gd_get(graph->link, node),
                                                         gd_get(graph->class_of, node), pointer,
                                                         gd_get(graph->class_of, owners->target))};
        unsigned alike = 0;
        for (guint i = 0; i < owners->tried->len; i++)
            alike += g_array_index(owners->tried, struct referrer, i).link == referrer.link;
        bool is_data = gd_link(graph, referrer.link)->via <= GD_VIA_REST;
        if (alike < MOST_ALIKE_TRIES && owners->tried->len < MOST_TRIES)
            g_array_insert_val(owners->tried, is_data ? owners->in_data++ : owners->tried->len,
                               referrer);
    }
    return owners->tried->len < MOST_TRIES;
}

static struct ghcdebug_error *try_referrer(struct owners *owners, struct referrer referrer)
{
    struct ghcdebug_graph *graph = owners->graph;
    struct ghcdebug_path *path;
    WAY route = {0};
    GD_TRY(climb(graph, graph->owner, owners->target, referrer.link, referrer.node, &route));
    uint64_t hash = gd_get64(route.shapes, gd_field(route.shape, GD_SHAPE_HASH64));
    for (guint i = owners->first; i < owners->store->paths->len; i++)
        if (ghcdebug_retainers_path(owners->store, i)->route->hash == hash)
            return NULL;
    return route.shape ? add_way(graph, owners->target, &route, owners->store, &path) : NULL;
}

struct ghcdebug_error *gd_graph_add_owners(struct ghcdebug_graph *graph, uint32_t target,
                                           unsigned most, struct ghcdebug_retainers *store)
{
    g_autoptr(GArray) tried = g_array_new(false, false, sizeof(struct referrer));
    struct owners owners = {graph, store, target, store->paths->len, tried, 0};
    struct ghcdebug_path *path;
    GD_TRY(gd_graph_add_path(graph, target, store, &path));
    GD_TRY(ghcdebug_graph_referrers(graph, gd_index_address(graph->index, target), note_referrer,
                                    &owners));
    for (guint i = 0; i < tried->len && store->paths->len - owners.first < most; i++)
        GD_TRY(try_referrer(&owners, g_array_index(tried, struct referrer, i)));
    return NULL;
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
