/* Gives each chosen closure the shape of its route or raw path, and lists the largest shapes. */
#include "graph/baseline.h"
#include "graph/filters.h"
#include "graph/route.h"

#define DEFAULT_LIMIT 10
#define BATCH 32

struct sorting {
    struct ghcdebug_graph *graph;
    struct ghcdebug_stats total;
    struct gd_shaping routes, raw;
    struct gd_shaping *grouping; /* One of those. */
    struct gd_column *chosen;    /* A bit by node. */
};

/* The groups that are being described. */
struct batch {
    uint32_t first_rank, count;
    uint32_t raw_shapes[BATCH];
    struct gd_trail *trails[BATCH];
    struct gd_tracing *tracings[BATCH];
};

static void sorting_deinit(struct sorting *sorting)
{
    gd_shaping_deinit(&sorting->routes);
    gd_shaping_deinit(&sorting->raw);
    gd_column_clear(&sorting->chosen);
}

/* Adds a node to the count and the size of its shape, and returns that. */
static uint32_t count_in(struct gd_shaping *shaping, uint32_t node)
{
    uint32_t shape = gd_shaping_find(shaping, node);
    uint64_t size = gd_field(shape, GD_SHAPE_SIZE64);
    *gd_at(shaping->shapes, gd_field(shape, GD_SHAPE_COUNT)) += 1;
    gd_set64(shaping->shapes, size,
             gd_get64(shaping->shapes, size) + gd_class_of(shaping->graph, node)->weight);
    return shape;
}

static struct ghcdebug_error *sort_closures(struct sorting *sorting, const struct gd_choice *choice)
{
    struct ghcdebug_graph *graph = sorting->graph;
    bool raw = choice->opts->flags & GHCDEBUG_RETAINERS_RAW;
    if (!raw)
        GD_TRY(gd_owners_require(graph));
    gd_shaping_init(&sorting->raw, graph, false);
    gd_shaping_init(&sorting->routes, graph, true);
    sorting->grouping = raw ? &sorting->raw : &sorting->routes;
    sorting->chosen = gd_column_new(graph->store, graph->end / 32 + 1);
    gd_shaping_focus(sorting->grouping, sorting->chosen, sorting->chosen);
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "grouping paths", node, graph->end));
        if (!gd_choice_has(choice, node))
            continue;
        gd_column_set_bit(sorting->chosen, node);
        count_in(sorting->grouping, node);
        sorting->total = ghcdebug_stats_merge(sorting->total,
                                              ghcdebug_stats_of(gd_class_of(graph, node)->weight));
    }
    return gd_store_error(graph->store);
}

/* Which of the batch a node is chosen for, or a number past them. */
static uint32_t group_of(struct sorting *sorting, const struct batch *batch, uint32_t node)
{
    if (!gd_column_bit(sorting->chosen, node))
        return BATCH;
    uint32_t shape = gd_get(sorting->grouping->shape_of, node);
    return gd_shape_get(sorting->grouping->shapes, shape, GD_SHAPE_RANK) - batch->first_rank;
}

/* The closures of one route may have several shortest paths. The one with most bytes is shown. */
static struct ghcdebug_error *choose_raw_shapes(struct sorting *sorting, struct batch *batch)
{
    uint64_t most[BATCH] = {0};
    gd_shaping_focus(&sorting->raw, sorting->chosen, sorting->routes.shapes);
    for (uint32_t node = 1; node < sorting->graph->end; node++) {
        GD_TRY(gd_checkpoint(sorting->graph, "counting steps", node, sorting->graph->end));
        uint32_t group = group_of(sorting, batch, node);
        if (group >= batch->count)
            continue;
        uint32_t shape = count_in(&sorting->raw, node);
        uint64_t size = gd_get64(sorting->raw.shapes, gd_field(shape, GD_SHAPE_SIZE64));
        if (size >= most[group]) {
            most[group] = size;
            batch->raw_shapes[group] = shape;
        }
    }
    return NULL;
}

/* Shows each group the nodes on its paths. A node has a bit for each group that has seen it. */
static struct ghcdebug_error *follow_paths(struct sorting *sorting, struct gd_shaping *shaping,
                                           struct batch *batch)
{
    struct ghcdebug_graph *graph = sorting->graph;
    GD_SCRATCH *seen = gd_column_new(graph->store, graph->end);
    gd_shaping_focus(shaping, sorting->chosen, seen);
    for (uint32_t start = 1; start < graph->end; start++) {
        GD_TRY(gd_checkpoint(graph, "counting steps", start, graph->end));
        uint32_t group = group_of(sorting, batch, start);
        if (group >= batch->count ||
            (!shaping->by_route && gd_get(shaping->shape_of, start) != batch->raw_shapes[group]))
            continue;
        for (uint32_t node = start, next = GD_NO_NODE; node && !(gd_get(seen, node) >> group & 1);
             next = node, node = gd_before(shaping->before, node)) {
            *gd_at(seen, node) |= UINT32_C(1) << group;
            struct gd_stop stop = gd_shaping_stop(shaping, node, next);
            if (shaping->by_route)
                gd_tracing_add(batch->tracings[group], stop);
            else
                gd_trail_add(batch->trails[group], stop);
        }
    }
    return NULL;
}

static struct ghcdebug_error *add_paths(struct sorting *sorting, const struct gd_tally *tallies,
                                        bool with_growth, struct batch *batch,
                                        struct ghcdebug_retainers *store)
{
    struct gd_shaping *grouping = sorting->grouping;
    for (uint32_t i = 0; i < batch->count; i++) {
        gd_set(grouping->shapes, gd_field(tallies[i].shape, GD_SHAPE_RANK), batch->first_rank + i);
        batch->raw_shapes[i] = tallies[i].shape;
        if (grouping->by_route)
            batch->tracings[i] = gd_tracing_new(sorting->graph, grouping->shapes, tallies[i].shape);
    }
    if (grouping->by_route) {
        GD_TRY(follow_paths(sorting, grouping, batch));
        GD_TRY(choose_raw_shapes(sorting, batch));
    }
    for (uint32_t i = 0; i < batch->count; i++)
        batch->trails[i] = gd_trail_new(sorting->graph, sorting->raw.shapes, batch->raw_shapes[i]);
    GD_TRY(follow_paths(sorting, &sorting->raw, batch));
    for (uint32_t i = 0; i < batch->count; i++) {
        struct ghcdebug_path *path;
        GD_TRY(gd_trail_finish(batch->trails[i], store, &path));
        if (grouping->by_route)
            GD_TRY(gd_tracing_finish(batch->tracings[i], store, &path->route));
        path->count = (uint64_t)tallies[i].count;
        path->size = (uint64_t)tallies[i].size;
        path->growth = with_growth ? tallies[i].growth : 0;
        path->count_growth = tallies[i].count_growth;
    }
    return NULL;
}

static struct ghcdebug_error *list_paths(struct sorting *sorting,
                                         const struct ghcdebug_baseline *baseline, uint64_t limit,
                                         struct ghcdebug_retainers *store)
{
    g_autoptr(GArray) tallies = gd_largest_shapes(sorting->grouping, baseline, limit);
    store->total = sorting->total;
    store->complete = sorting->graph->summary.complete;
    struct ghcdebug_error *err = NULL;
    for (guint first = 0; !err && first < tallies->len; first += BATCH) {
        struct batch batch = {.first_rank = first + 1, .count = MIN(BATCH, tallies->len - first)};
        err = add_paths(sorting, &g_array_index(tallies, struct gd_tally, first), baseline, &batch,
                        store);
        for (uint32_t i = 0; i < batch.count; i++) {
            g_free(batch.trails[i]);
            g_free(batch.tracings[i]);
        }
    }
    return err ? err : gd_store_error(sorting->graph->store);
}

static struct ghcdebug_error *sort_by_opts(struct sorting *sorting,
                                           const struct ghcdebug_retainers_opts *given,
                                           struct ghcdebug_retainers_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->flags & ~(uint64_t)GHCDEBUG_RETAINERS_RAW)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown flags for retainers");
    struct gd_choice choice;
    struct ghcdebug_error *err = gd_choice_init(&choice, sorting->graph, opts);
    if (!err)
        err = sort_closures(sorting, &choice);
    gd_choice_deinit(&choice);
    return err;
}

struct ghcdebug_error *ghcdebug_graph_retainers(struct ghcdebug_graph *graph,
                                                const struct ghcdebug_retainers_opts *opts,
                                                struct ghcdebug_retainers **out)
{
    struct sorting sorting = {.graph = graph};
    struct ghcdebug_retainers_opts own;
    struct ghcdebug_retainers *result = gd_retainers_new();
    struct ghcdebug_error *err = sort_by_opts(&sorting, opts, &own);
    if (!err)
        err = list_paths(&sorting, own.baseline, own.limit ? own.limit : DEFAULT_LIMIT, result);
    sorting_deinit(&sorting);
    if (err)
        ghcdebug_retainers_free(result);
    else
        *out = result;
    return err;
}

struct ghcdebug_error *ghcdebug_graph_baseline(struct ghcdebug_graph *graph,
                                               const struct ghcdebug_retainers_opts *opts,
                                               struct ghcdebug_baseline **out)
{
    struct sorting sorting = {.graph = graph};
    struct ghcdebug_retainers_opts own;
    struct ghcdebug_error *err = sort_by_opts(&sorting, opts, &own);
    if (!err)
        *out = gd_baseline_new(sorting.grouping);
    sorting_deinit(&sorting);
    return err;
}
