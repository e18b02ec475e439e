/* Flags the roots, and ties each weak pointer to its key. */
#include "graph/graph.h"

#include "rts/thread.h"

static uint32_t node_of(struct ghcdebug_graph *graph, uint64_t pointer)
{
    return gd_index_node(graph->index, gd_untag(pointer));
}

static bool flag_root(void *context, const struct ghcdebug_root *root)
{
    struct ghcdebug_graph *graph = context;
    uint32_t node = node_of(graph, root->address);
    if (node)
        gd_set_flags(graph, node, root->kind == GHCDEBUG_ROOT_WEAK ? GD_FLAG_TIED : GD_FLAG_ROOT);
    return true;
}

/* The key as the collector sees it: behind any indirections, and alive for ever if static. */
static struct ghcdebug_error *read_key(struct ghcdebug_graph *graph, uint64_t pointer,
                                       uint32_t *key, bool *mortal)
{
    struct ghcdebug_closure closure;
    *mortal = gd_heap_window_of(graph->heap, gd_untag(pointer)) != GD_NO_WINDOW;
    if (!*mortal)
        return NULL;
    GD_TRY(ghcdebug_read_value(graph->reader, pointer, &closure));
    *mortal = !(closure.flags & GHCDEBUG_CLOSURE_STATIC);
    *key = node_of(graph, closure.address);
    return NULL;
}

/* Until the scan, `first_edge` of a key is the start of a list of its ties. */
static void add_tie(struct ghcdebug_graph *graph, uint32_t node, const struct gd_weak *weak,
                    uint32_t key)
{
    gd_push(graph->ties, node);
    gd_push(graph->ties, node_of(graph, weak->finalizer));
    gd_push(graph->ties, node_of(graph, weak->value));
    gd_push(graph->ties, key);
    gd_push(graph->ties, key ? gd_get(graph->first_edge, key) : 0);
    if (key)
        gd_set(graph->first_edge, key, (uint32_t)(graph->ties->length / GD_TIE_WORDS));
}

static struct ghcdebug_error *tie(struct ghcdebug_graph *graph, uint32_t node, bool *tied)
{
    struct ghcdebug_closure closure;
    struct gd_weak weak;
    uint32_t key = GD_NO_NODE;
    GD_TRY(ghcdebug_read_closure(graph->reader, gd_index_address(graph->index, node), &closure));
    if (closure.info->type != GHCDEBUG_WEAK)
        return NULL;
    GD_TRY(gd_decode_weak(gd_reader_access(graph->reader), closure.address, &weak));
    /* A key that cannot be read is dead: a snapshot holds live closures only. */
    struct ghcdebug_error *err = read_key(graph, weak.key, &key, tied);
    if (*tied)
        add_tie(graph, node, &weak, key);
    return err;
}

static void untie(struct ghcdebug_graph *graph, uint32_t node)
{
    gd_clear_flags(graph, node, GD_FLAG_TIED);
    gd_set_flags(graph, node, GD_FLAG_ROOT);
}

static uint32_t next_flagged(const struct ghcdebug_graph *graph, uint32_t node, unsigned flags)
{
    for (node++; node < graph->end && !(gd_flags(graph, node) & flags); node++)
        if (!gd_get(graph->flags, node / GD_FLAGS_PER_WORD))
            node |= GD_FLAGS_PER_WORD - 1;
    return node;
}

/* In the order of their addresses, so that the order in which a source lists them cannot show. */
struct ghcdebug_error *gd_graph_flag_roots(struct ghcdebug_graph *graph)
{
    GD_TRY(gd_unless_local(ghcdebug_heap_roots(graph->heap, flag_root, graph)));
    for (uint32_t node = 0, done = 0;
         (node = next_flagged(graph, node, GD_FLAG_ROOT | GD_FLAG_TIED)) < graph->end;) {
        if (done++ % 1024 == 0)
            GD_TRY(gd_graph_progress(graph, "listing roots", node, graph->end));
        if (gd_flags(graph, node) & GD_FLAG_TIED) {
            bool tied = false;
            GD_TRY(gd_unless_local(tie(graph, node, &tied)));
            if (!tied)
                untie(graph, node);
        }
        if (gd_flags(graph, node) & GD_FLAG_ROOT)
            gd_push(graph->roots, node);
    }
    return NULL;
}
