/* Gives each chosen closure the shape of its shortest path, and lists the largest shapes. */
#include "graph/filters.h"
#include "graph/trail.h"

#define DEFAULT_LIMIT 10
#define BASELINE_PATHS 50000
#define BATCH 32

struct sorting {
    struct ghcdebug_graph *graph;
    struct ghcdebug_retainers_opts opts;
    struct ghcdebug_stats total;
    struct gd_column *shapes;
    struct gd_column *shape_of; /* By node, for those on the paths. */
    struct gd_column *chosen;   /* A bit by node. */
    struct gd_column *stack;
};

struct tally {
    uint64_t hash;
    int64_t size, growth;
    uint32_t count, shape;
};

struct ghcdebug_baseline {
    GArray *tallies; /* By hash. */
};

static void sorting_deinit(struct sorting *sorting)
{
    gd_column_clear(&sorting->shapes);
    gd_column_clear(&sorting->shape_of);
    gd_column_clear(&sorting->chosen);
    gd_column_clear(&sorting->stack);
}

/* Climbs to a node whose shape is known, or past a root, and comes down again. */
static uint32_t find_shape(struct sorting *sorting, uint32_t node)
{
    struct ghcdebug_graph *graph = sorting->graph;
    for (; node && !gd_get(sorting->shape_of, node); node = gd_parent(graph, node))
        gd_push(sorting->stack, node);
    uint32_t shape = node ? gd_get(sorting->shape_of, node) : GD_EMPTY_SHAPE;
    while (sorting->stack->length) {
        node = gd_pop(sorting->stack);
        shape = gd_shapes_extend(graph, sorting->shapes, shape, node);
        gd_set(sorting->shape_of, node, shape);
    }
    return shape;
}

static void choose(struct sorting *sorting, uint32_t node)
{
    uint32_t shape = find_shape(sorting, node);
    uint64_t weight = gd_class_of(sorting->graph, node)->weight;
    uint64_t size = gd_field(shape, GD_SHAPE_SIZE64);
    *gd_at(sorting->chosen, node / 32) |= UINT32_C(1) << node % 32;
    *gd_at(sorting->shapes, gd_field(shape, GD_SHAPE_COUNT)) += 1;
    gd_set64(sorting->shapes, size, gd_get64(sorting->shapes, size) + weight);
    sorting->total = ghcdebug_stats_merge(sorting->total, ghcdebug_stats_of(weight));
}

static struct ghcdebug_error *sort_closures(struct sorting *sorting,
                                            const struct ghcdebug_retainers_opts *opts)
{
    struct ghcdebug_graph *graph = sorting->graph;
    GD_TRY(gd_copy_opts(&sorting->opts, sizeof sorting->opts, opts));
    sorting->shapes = gd_shapes_new(graph);
    sorting->shape_of = gd_column_new(graph->store, graph->end);
    sorting->chosen = gd_column_new(graph->store, graph->end / 32 + 1);
    sorting->stack = gd_column_new(graph->store, 0);
    GD_FOCUS(sorting->chosen, sorting->shapes, sorting->shape_of, graph->parent, graph->class_of,
             sorting->stack);
    struct gd_choice choice;
    struct ghcdebug_error *err = gd_choice_init(&choice, graph, &sorting->opts);
    for (uint32_t node = 1; !err && node < graph->end; node++) {
        err = gd_checkpoint(graph, "grouping paths", node, graph->end);
        if (gd_choice_has(&choice, node))
            choose(sorting, node);
    }
    gd_choice_deinit(&choice);
    return err ? err : gd_store_error(graph->store);
}

static int compare_hashes(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static int compare_growth(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->growth != b->growth)
        return a->growth > b->growth ? -1 : 1;
    return compare_hashes(a, b);
}

static struct tally earlier_tally(const struct ghcdebug_baseline *baseline, uint64_t hash)
{
    struct tally none = {.hash = hash};
    if (!baseline || !baseline->tallies->len)
        return none;
    const struct tally *found = bsearch(&none, baseline->tallies->data, baseline->tallies->len,
                                        sizeof none, compare_hashes);
    return found ? *found : none;
}

static void keep_largest(GArray *tallies, uint64_t limit)
{
    g_array_sort(tallies, compare_growth);
    g_array_set_size(tallies, MIN(tallies->len, limit));
}

/* Without a baseline, a shape's growth is its size. */
static GArray *largest_shapes(struct sorting *sorting, const struct ghcdebug_baseline *baseline,
                              uint64_t limit)
{
    GArray *tallies = g_array_new(false, false, sizeof(struct tally));
    for (uint32_t shape = GD_EMPTY_SHAPE; shape < gd_shapes_end(sorting->shapes); shape++) {
        struct tally tally = {.shape = shape};
        tally.count = gd_get(sorting->shapes, gd_field(shape, GD_SHAPE_COUNT));
        tally.size = (int64_t)gd_get64(sorting->shapes, gd_field(shape, GD_SHAPE_SIZE64));
        tally.hash = gd_get64(sorting->shapes, gd_field(shape, GD_SHAPE_HASH64));
        tally.growth = tally.size - earlier_tally(baseline, tally.hash).size;
        if (!tally.count || (baseline && tally.growth <= 0))
            continue;
        g_array_append_val(tallies, tally);
        if (tallies->len - tallies->len / 4 > limit)
            keep_largest(tallies, limit);
    }
    keep_largest(tallies, limit);
    return tallies;
}

/* Shows each trail the nodes on its paths. A node has a bit for each trail that has seen it. */
static struct ghcdebug_error *follow_paths(struct sorting *sorting, uint32_t first_rank,
                                           GPtrArray *trails)
{
    struct ghcdebug_graph *graph = sorting->graph;
    GD_SCRATCH *seen = gd_column_new(graph->store, graph->end);
    GD_FOCUS(sorting->chosen, sorting->shapes, seen, graph->parent, sorting->shape_of,
             graph->class_of);
    for (uint32_t start = 1; start < graph->end; start++) {
        GD_TRY(gd_checkpoint(graph, "counting steps", start, graph->end));
        if (!(gd_get(sorting->chosen, start / 32) >> start % 32 & 1))
            continue;
        uint32_t shape = gd_get(sorting->shape_of, start);
        uint32_t trail = gd_get(sorting->shapes, gd_field(shape, GD_SHAPE_RANK)) - first_rank;
        if (trail >= trails->len)
            continue;
        for (uint32_t node = start, next = GD_NO_NODE; node && !(gd_get(seen, node) >> trail & 1);
             next = node, node = gd_parent(graph, node)) {
            *gd_at(seen, node) |= UINT32_C(1) << trail;
            gd_trail_add(trails->pdata[trail], node, gd_get(sorting->shape_of, node), next);
        }
    }
    return NULL;
}

static struct ghcdebug_error *add_paths(struct sorting *sorting, const struct tally *tallies,
                                        uint32_t count, struct ghcdebug_retainers *result)
{
    const struct ghcdebug_baseline *baseline = sorting->opts.baseline;
    g_autoptr(GPtrArray) trails = g_ptr_array_new_with_free_func((GDestroyNotify)gd_trail_free);
    uint32_t first_rank = result->paths->len + 1;
    for (uint32_t i = 0; i < count; i++) {
        gd_set(sorting->shapes, gd_field(tallies[i].shape, GD_SHAPE_RANK), first_rank + i);
        g_ptr_array_add(trails, gd_trail_new(sorting->graph, sorting->shapes, tallies[i].shape));
    }
    GD_TRY(follow_paths(sorting, first_rank, trails));
    for (uint32_t i = 0; i < count; i++) {
        struct ghcdebug_path *path;
        GD_TRY(gd_trail_finish(trails->pdata[i], result, &path));
        path->count = tallies[i].count;
        path->size = (uint64_t)tallies[i].size;
        if (baseline) {
            path->growth = tallies[i].growth;
            path->count_growth =
                (int64_t)path->count - earlier_tally(baseline, tallies[i].hash).count;
        }
    }
    return NULL;
}

static struct ghcdebug_error *list_paths(struct sorting *sorting, struct ghcdebug_retainers *result)
{
    uint64_t limit = sorting->opts.limit ? sorting->opts.limit : DEFAULT_LIMIT;
    g_autoptr(GArray) tallies = largest_shapes(sorting, sorting->opts.baseline, limit);
    result->total = sorting->total;
    result->complete = sorting->graph->summary.complete;
    for (guint i = 0; i < tallies->len; i += BATCH)
        GD_TRY(add_paths(sorting, &g_array_index(tallies, struct tally, i),
                         MIN(BATCH, tallies->len - i), result));
    return gd_store_error(sorting->graph->store);
}

struct ghcdebug_error *ghcdebug_graph_retainers(struct ghcdebug_graph *graph,
                                                const struct ghcdebug_retainers_opts *opts,
                                                struct ghcdebug_retainers **out)
{
    struct sorting sorting = {.graph = graph};
    struct ghcdebug_retainers *result = gd_retainers_new();
    struct ghcdebug_error *err = sort_closures(&sorting, opts);
    if (!err)
        err = list_paths(&sorting, result);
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
    struct ghcdebug_error *err = sort_closures(&sorting, opts);
    if (!err) {
        *out = g_new0(struct ghcdebug_baseline, 1);
        (*out)->tallies = largest_shapes(&sorting, NULL, BASELINE_PATHS);
        g_array_sort((*out)->tallies, compare_hashes);
    }
    sorting_deinit(&sorting);
    return err;
}

void ghcdebug_baseline_free(struct ghcdebug_baseline *baseline)
{
    if (baseline)
        g_array_unref(baseline->tallies);
    g_free(baseline);
}
