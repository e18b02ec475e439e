/* Who points to a closure. */
#include "graph/graph.h"

static uint32_t edge_source(struct ghcdebug_graph *graph, uint64_t edge)
{
    return (uint32_t)gd_column_rank(graph->first_edge, 1, 1, graph->end - 1, (uint32_t)edge);
}

/* Finds the indirections that lead to a node, with one pass over the nodes. */
static struct ghcdebug_error *find_aliases(struct ghcdebug_graph *graph, uint32_t target,
                                           GHashTable *aliases)
{
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "finding referrers", node, graph->end));
        if (gd_class_of(graph, node)->is_indirection && gd_graph_value(graph, node) == target)
            g_hash_table_add(aliases, GUINT_TO_POINTER(node));
    }
    return NULL;
}

static bool has_alias(struct ghcdebug_graph *graph, uint32_t target)
{
    for (uint64_t edge = gd_column_find(graph->edges, 0, target); edge < graph->edges->length;
         edge = gd_column_find(graph->edges, edge + 1, target))
        if (gd_class_of(graph, edge_source(graph, edge))->is_indirection)
            return true;
    return false;
}

static uint64_t next_edge_to(struct ghcdebug_graph *graph, uint64_t edge, uint32_t target,
                             GHashTable *aliases)
{
    if (!g_hash_table_size(aliases))
        return gd_column_find(graph->edges, edge, target);
    for (; edge < graph->edges->length; edge++) {
        uint32_t node = gd_get(graph->edges, edge);
        if (node == target || g_hash_table_contains(aliases, GUINT_TO_POINTER(node)))
            break;
    }
    return edge;
}

/* A list of predecessors would cost 8 bytes per closure, and a pass over the edges is quick. */
struct ghcdebug_error *ghcdebug_graph_referrers(struct ghcdebug_graph *graph, uint64_t address,
                                                ghcdebug_referrer_fn *each, void *context)
{
    uint32_t target;
    GD_TRY(gd_graph_find(graph, address, &target));
    g_autoptr(GHashTable) aliases = g_hash_table_new(NULL, NULL);
    if (has_alias(graph, target))
        GD_TRY(find_aliases(graph, target, aliases));
    for (uint64_t edge = 0;
         (edge = next_edge_to(graph, edge, target, aliases)) < graph->edges->length;) {
        uint32_t source = edge_source(graph, edge);
        edge = gd_get(graph->first_edge, source + 1);
        GD_TRY(gd_store_error(graph->store));
        GD_TRY(gd_check_cancel(graph->env));
        if (!gd_class_of(graph, source)->is_indirection &&
            !each(context, gd_index_address(graph->index, source)))
            break;
    }
    return gd_store_error(graph->store);
}
