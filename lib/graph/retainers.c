/* Gives each chosen closure the shape of its route or raw path, and lists the largest shapes. */
#include "graph/baseline.h"
#include "graph/filters.h"
#include "graph/route.h"

#define DEFAULT_LIMIT 10
#define BATCH 32
#define CROWDS 4096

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

static void focus_on(struct sorting *sorting, struct gd_shaping *shaping, struct gd_column *also)
{
    GD_FOCUS(shaping->shapes, sorting->grouping->shapes, sorting->chosen, shaping->shape_of, also,
             shaping->before, shaping->kind, sorting->grouping->shape_of, sorting->graph->class_of,
             shaping->stack);
}

/* Adds a closure to the count and the size of a shape, and returns that size. */
static inline uint64_t count_in(struct gd_column *shapes, uint32_t shape, uint64_t weight)
{
    uint64_t size = gd_get64(shapes, gd_field(shape, GD_SHAPE_SIZE64)) + weight;
    gd_set64(shapes, gd_field(shape, GD_SHAPE_SIZE64), size);
    *gd_at(shapes, gd_field(shape, GD_SHAPE_COUNT)) += 1;
    return size;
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
    focus_on(sorting, sorting->grouping, sorting->chosen);
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "grouping paths", node, graph->end));
        uint32_t class = gd_get_small(graph->class_of, node);
        if (!choice->classes[class] || (!choice->by_class && !gd_choice_has(choice, node)))
            continue;
        uint64_t weight = gd_class(graph, class)->weight;
        gd_column_set_bit(sorting->chosen, node);
        uint32_t shape;
        GD_TRY(gd_shaping_find(sorting->grouping, node, &shape));
        count_in(sorting->grouping->shapes, shape, weight);
        sorting->total.count++;
        sorting->total.size += (int64_t)weight;
        sorting->total.max = MAX(sorting->total.max, (int64_t)weight);
    }
    return gd_store_error(graph->store);
}

/* Which of the batch a node is chosen for, or a number past them. */
static inline uint32_t group_of(struct sorting *sorting, const struct batch *batch, uint32_t node)
{
    if (!gd_column_bit(sorting->chosen, node))
        return BATCH;
    uint32_t shape = gd_get_small(sorting->grouping->shape_of, node);
    return gd_shape_get(sorting->grouping->shapes, shape, GD_SHAPE_RANK) - batch->first_rank;
}

/* The closures of one route may have several shortest paths. The one with most bytes is shown. */
static struct ghcdebug_error *choose_raw_shapes(struct sorting *sorting, struct batch *batch)
{
    uint64_t most[BATCH] = {0};
    focus_on(sorting, &sorting->raw, sorting->chosen);
    for (uint32_t node = 1; node < sorting->graph->end; node++) {
        GD_TRY(gd_checkpoint(sorting->graph, "comparing paths", node, sorting->graph->end));
        uint32_t group = group_of(sorting, batch, node);
        if (group >= batch->count)
            continue;
        uint32_t shape;
        GD_TRY(gd_shaping_find(&sorting->raw, node, &shape));
        uint64_t size =
            count_in(sorting->raw.shapes, shape, gd_class_of(sorting->graph, node)->weight);
        if (size >= most[group]) {
            most[group] = size;
            batch->raw_shapes[group] = shape;
        }
    }
    return NULL;
}

static void show(const struct gd_shaping *shaping, struct batch *batch, uint32_t group,
                 struct gd_stop stop)
{
    stop.shape = gd_get_small(shaping->shape_of, stop.node);
    stop.shape_before = gd_shape_before(shaping, stop.node);
    if (shaping->by_route)
        gd_tracing_add(batch->tracings[group], stop);
    else
        gd_trail_add(batch->trails[group], stop);
}

/* Gives each node a bit for each group that it is on a path to, and shows each its first path. */
static struct ghcdebug_error *mark_paths(struct sorting *sorting, struct gd_shaping *shaping,
                                         struct batch *batch, struct gd_column *groups_of)
{
    struct ghcdebug_graph *graph = sorting->graph;
    uint32_t begun = 0;
    for (uint32_t start = 1; start < graph->end; start++) {
        GD_TRY(gd_checkpoint(graph, "following paths", start, graph->end));
        uint32_t group = group_of(sorting, batch, start);
        if (group >= batch->count ||
            (!shaping->by_route &&
             gd_get_small(shaping->shape_of, start) != batch->raw_shapes[group]))
            continue;
        uint32_t bit = UINT32_C(1) << group, groups;
        for (uint32_t node = start, next = GD_NO_NODE, steps = 0;
             node && !((groups = gd_get_small(groups_of, node)) & bit);
             next = node, node = gd_before(shaping->before, node)) {
            GD_TRY(gd_checkpoint(graph, "following a long path", steps++, 0));
            gd_set_small(groups_of, node, groups | bit);
            if (!(begun & bit))
                show(shaping, batch, group, (struct gd_stop){.node = node, .next = next});
        }
        begun |= bit;
    }
    return NULL;
}

/* Nodes that count alike for the same groups. */
struct crowd {
    uint32_t groups, shape_before, kind;
    uint32_t node, count;
};

static void show_crowd(const struct gd_shaping *shaping, struct batch *batch, struct crowd crowd)
{
    for (uint32_t left = crowd.groups; left; left &= left - 1)
        show(shaping, batch, __builtin_ctz(left),
             (struct gd_stop){.node = crowd.node, .times = crowd.count});
}

/* Shows each group the nodes on its paths. */
static struct ghcdebug_error *follow_paths(struct sorting *sorting, struct gd_shaping *shaping,
                                           struct batch *batch)
{
    struct ghcdebug_graph *graph = sorting->graph;
    GD_SCRATCH *groups_of = gd_column_new_small(graph->store, graph->end, 0);
    g_autofree struct crowd *crowds = g_new0(struct crowd, CROWDS);
    focus_on(sorting, shaping, groups_of);
    GD_TRY(mark_paths(sorting, shaping, batch, groups_of));
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "counting steps", node, graph->end));
        uint32_t groups = gd_get_small(groups_of, node);
        if (!groups)
            continue;
        uint32_t before = gd_shape_before(shaping, node), kind = gd_get_small(shaping->kind, node);
        uint32_t hash = groups * 0x9e3779b1 + before * 0x85ebca6b + kind * 0xc2b2ae35;
        struct crowd *crowd = &crowds[(hash >> 16) % CROWDS];
        if (crowd->groups != groups || crowd->shape_before != before || crowd->kind != kind) {
            show_crowd(shaping, batch, *crowd);
            *crowd = (struct crowd){groups, before, kind, node, 0};
        }
        crowd->count++;
    }
    for (uint32_t i = 0; i < CROWDS; i++)
        show_crowd(shaping, batch, crowds[i]);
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
