/* Building and freeing a graph, and finding nodes in it. */
#include "graph/graph.h"

#include "base/ledger.h"
#include "graph/links.h"
#include "graph/restore.h"
#include "heap/parts.h"

#include <ghcdebug/describe.h>
#include <inttypes.h>

/* Unless one step needs more at once. */
#define BYTES_PER_NODE 16
#define LEAST_AIM (16 * GD_MIB)
#define MOST_INDIRECTIONS 1000

/* Returns the most that its columns may take. */
static uint64_t open_store(struct ghcdebug_graph *graph, uint64_t infos)
{
    struct gd_graph_shares shares = gd_ledger_graph(graph->env, graph->heap->walk_bytes, infos);
    graph->store = gd_store_new(graph->env->tmpdir, shares.cache);
    gd_store_set_budget(graph->store, graph->env->memory_limit_given ? 0 : UINT64_MAX);
    return shares.columns;
}

static void set_end(struct ghcdebug_graph *graph, uint64_t columns)
{
    graph->end = gd_index_end(graph->index);
    gd_store_set_aim(graph->store, MAX((uint64_t)graph->end * BYTES_PER_NODE, LEAST_AIM),
                     graph->env);
    gd_store_set_budget(graph->store, columns);
}

static struct ghcdebug_error *number_closures(struct ghcdebug_graph *graph, uint64_t *columns)
{
    struct gd_walk_result walk;
    struct ghcdebug_walk_opts opts = {.size = sizeof opts, .flags = GHCDEBUG_WALK_PARALLEL};
    GD_TRY(gd_walk(graph->heap, &opts, NULL, NULL, &walk));
    graph->problem = g_steal_pointer(&walk.problem);
    graph->summary = (struct ghcdebug_summary){
        .facts = ghcdebug_heap_facts(graph->heap),
        .missed = walk.missed,
        .problem = graph->problem ? ghcdebug_error_message(graph->problem) : NULL,
        .complete = !walk.missed,
    };
    *columns = open_store(graph, gd_heap_info_count(graph->heap));
    struct ghcdebug_error *err = gd_index_new(graph->heap, walk.live, graph->store, &graph->index);
    gd_walk_result_clear(&walk);
    return err;
}

static uint32_t first_target(struct ghcdebug_graph *graph, uint32_t node)
{
    uint32_t edge = gd_get(graph->first_edge, node);
    return edge < gd_get(graph->first_edge, node + 1) ? gd_get(graph->edges, edge) : GD_NO_NODE;
}

/* Optimised code holds the value of a CAF directly, and without the box around an IORef or MVar. So
 * a path seldom passes the CAF, whose name is the one that the programmer knows. */
static void note_cafs(struct ghcdebug_graph *graph)
{
    for (uint32_t number = 1; number < graph->classes.all->len; number++) {
        const struct gd_class *caf = gd_class(graph, number);
        if (!caf->caf)
            continue;
        void *name = (void *)gd_label(graph, caf->label)->name;
        uint32_t value = gd_index_node(graph->index, caf->caf);
        value = gd_graph_value(graph, first_target(graph, value));
        const struct gd_class *class = gd_class_of(graph, value);
        if (class->weight)
            g_hash_table_insert(graph->cafs, GUINT_TO_POINTER(value), name);
        if (gd_class_is_box(class, gd_class_of(graph, first_target(graph, value))))
            g_hash_table_insert(graph->cafs, GUINT_TO_POINTER(first_target(graph, value)), name);
    }
}

static struct ghcdebug_error *build(struct ghcdebug_graph *graph)
{
    uint64_t columns;
    GD_TRY(number_closures(graph, &columns));
    set_end(graph, columns);
    graph->class_of = gd_column_new_small(graph->store, graph->end, 0);
    graph->flags = gd_column_new(graph->store, graph->end / GD_FLAGS_PER_WORD + 1);
    graph->first_edge = gd_column_new(graph->store, graph->end + 1);
    graph->edges = gd_column_new(graph->store, 0);
    graph->roots = gd_column_new(graph->store, 0);
    graph->ties = gd_column_new(graph->store, 0);
    graph->parent = gd_column_new(graph->store, graph->end);

    GD_FOCUS(gd_index_column(graph->index), graph->flags, graph->first_edge, graph->ties);
    GD_TRY(gd_graph_flag_roots(graph));
    GD_TRY(gd_graph_scan(graph));
    GD_TRY(gd_graph_reach(graph));
    gd_column_clear(&graph->ties);
    gd_graph_save(graph);
    return NULL;
}

static bool restore(struct ghcdebug_graph *graph)
{
    GD_STASH stash = gd_stash_open(graph, "graph");
    if (stash.fd < 0)
        return false;
    uint64_t columns = open_store(graph, stash.infos);
    graph->summary =
        (struct ghcdebug_summary){.facts = ghcdebug_heap_facts(graph->heap), .complete = true};
    if (!gd_graph_restore_index(&stash))
        return false;
    set_end(graph, columns);
    return gd_graph_restore_columns(&stash);
}

static struct ghcdebug_error *name_classes(struct ghcdebug_graph *graph)
{
    GD_FOCUS(gd_index_column(graph->index), graph->class_of, graph->flags);
    GD_TRY(gd_classes_label(&graph->classes, graph->heap));
    note_cafs(graph);
    return gd_store_error(graph->store);
}

static struct ghcdebug_graph *new_graph(struct ghcdebug_heap *heap)
{
    struct ghcdebug_graph *graph = g_new0(struct ghcdebug_graph, 1);
    graph->heap = heap;
    graph->reader = ghcdebug_heap_reader(heap);
    graph->env = gd_heap_env(heap);
    graph->cafs = g_hash_table_new(NULL, NULL);
    graph->lengths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    graph->links = gd_links_new();
    gd_classes_init(&graph->classes);
    return graph;
}

struct ghcdebug_error *ghcdebug_heap_graph(struct ghcdebug_heap *heap, struct ghcdebug_graph **out)
{
    struct ghcdebug_graph *graph = new_graph(heap);
    struct ghcdebug_error *err = NULL;
    if (!restore(graph)) {
        ghcdebug_graph_free(graph);
        graph = new_graph(heap);
        err = build(graph);
    }
    if (!err)
        err = name_classes(graph);
    if (err)
        ghcdebug_graph_free(graph);
    else
        *out = graph;
    return err;
}

void ghcdebug_graph_free(struct ghcdebug_graph *graph)
{
    if (!graph)
        return;
    gd_tree_free(graph->tree);
    gd_column_clear(&graph->class_of);
    gd_column_clear(&graph->flags);
    gd_column_clear(&graph->first_edge);
    gd_column_clear(&graph->edges);
    gd_column_clear(&graph->roots);
    gd_column_clear(&graph->ties);
    gd_column_clear(&graph->parent);
    gd_column_clear(&graph->owner);
    gd_column_clear(&graph->link);
    gd_links_free(graph->links);
    g_hash_table_unref(graph->lengths);
    gd_index_free(graph->index);
    gd_store_free(graph->store);
    g_hash_table_unref(graph->cafs);
    gd_classes_deinit(&graph->classes);
    ghcdebug_error_free(graph->problem);
    g_free(graph);
}

struct ghcdebug_heap *ghcdebug_graph_heap(const struct ghcdebug_graph *graph)
{
    return graph->heap;
}

const struct ghcdebug_summary *ghcdebug_graph_summary(const struct ghcdebug_graph *graph)
{
    return &graph->summary;
}

uint32_t gd_pass_indirections(struct ghcdebug_graph *graph, uint32_t node)
{
    for (int i = 0; i < MOST_INDIRECTIONS && gd_class_of(graph, node)->is_indirection; i++)
        node = first_target(graph, node);
    return node;
}

struct ghcdebug_error *gd_graph_find(struct ghcdebug_graph *graph, uint64_t pointer, uint32_t *node)
{
    *node = gd_graph_value(graph, gd_index_node(graph->index, gd_untag(pointer)));
    GD_TRY(gd_store_error(graph->store));
    if (*node)
        return NULL;
    return gd_error_at(GHCDEBUG_ERR_NOT_FOUND, pointer,
                       "no live closure that holds memory is at 0x%" PRIx64
                       "; addresses change at each collection, so work on one snapshot",
                       pointer);
}

const char *gd_graph_caf_name(const struct ghcdebug_graph *graph, uint32_t node)
{
    return g_hash_table_lookup(graph->cafs, GUINT_TO_POINTER(node));
}

uint32_t gd_visible_parent(struct ghcdebug_graph *graph, uint32_t node)
{
    do
        node = gd_parent(graph, node);
    while (node && gd_class_of(graph, node)->label == GD_UNSEEN);
    return node;
}

struct ghcdebug_error *gd_graph_name(struct ghcdebug_graph *graph, uint32_t node, bool with_caf,
                                     GStringChunk *strings, const char **out)
{
    struct ghcdebug_closure closure;
    char *name;
    GD_TRY(ghcdebug_read_closure(graph->reader, gd_index_address(graph->index, node), &closure));
    GD_TRY(ghcdebug_describe_closure(graph->reader, &closure, &name));
    const char *caf = with_caf ? gd_graph_caf_name(graph, node) : NULL;
    g_autofree char *text = caf ? g_strdup_printf("%s (%s)", name, caf) : NULL;
    *out = g_string_chunk_insert_const(strings, text ? text : name);
    free(name);
    return NULL;
}
