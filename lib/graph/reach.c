/* Finds each node's shortest path, breadth first, and on the way which weak keys have died. */
#include "graph/graph.h"

struct search {
    struct ghcdebug_graph *graph;
    struct gd_rounds rounds;
    uint32_t count; /* Of the nodes that were reached. */
};

static inline void reach(struct search *search, uint32_t node, uint32_t parent)
{
    if (node && !gd_get(search->graph->parent, node)) {
        gd_set(search->graph->parent, node, parent);
        gd_push(search->rounds.next, node);
    }
}

static struct ghcdebug_error *drain(struct search *search)
{
    struct ghcdebug_graph *graph = search->graph;
    for (uint32_t node; (node = gd_rounds_take(&search->rounds));) {
        GD_TRY(gd_checkpoint(graph, "finding shortest paths", search->count++, graph->end));
        gd_prefetch_edges(graph, &search->rounds);
        uint32_t end = gd_get(graph->first_edge, node + 1);
        for (uint32_t edge = gd_get(graph->first_edge, node); edge < end; edge++)
            reach(search, gd_get(graph->edges, edge), node);
    }
    return NULL;
}

static void add_root(struct search *search, uint32_t node, unsigned flags)
{
    if (!node)
        return;
    gd_set_flags(search->graph, node, flags);
    gd_push(search->graph->roots, node);
    reach(search, node, node);
}

/* A dead key holds nothing, even if a finalizer brings it back. Its finalizer is still to run. */
static void cut_dead_ties(struct ghcdebug_graph *graph, struct gd_column *dead)
{
    for (uint64_t tie = 0; tie < graph->ties->length; tie += GD_TIE_WORDS) {
        uint32_t key = gd_get(graph->ties, tie + GD_TIE_KEY);
        if (key && gd_get(graph->parent, key))
            continue;
        uint32_t weak = gd_get(graph->ties, tie + GD_TIE_WEAK);
        gd_push(dead, weak);
        /* Its only edge is to its C finalizers, which are run on the value. */
        if (gd_get(graph->first_edge, weak) != gd_get(graph->first_edge, weak + 1))
            gd_push(dead, gd_get(graph->ties, tie + GD_TIE_VALUE));
        gd_push(dead, gd_get(graph->ties, tie + GD_TIE_FINALIZER));
        uint32_t edge = gd_get(graph->ties, tie + GD_TIE_LINK);
        for (int i = 0; key && i < GD_TIE_EDGES; i++)
            gd_set(graph->edges, edge + i, GD_NO_NODE);
    }
}

struct ghcdebug_error *gd_graph_reach(struct ghcdebug_graph *graph)
{
    GD_SCRATCH *now = gd_column_new(graph->store, 0);
    GD_SCRATCH *next = gd_column_new(graph->store, 0);
    GD_SCRATCH *dead = gd_column_new(graph->store, 0);
    struct search search = {.graph = graph, .rounds = {now, next}};
    GD_FOCUS(graph->parent, graph->first_edge, graph->edges, now, next);

    for (uint64_t i = 0; i < graph->roots->length; i++) {
        uint32_t root = gd_get(graph->roots, i);
        reach(&search, root, root);
    }
    GD_TRY(drain(&search));

    cut_dead_ties(graph, dead);
    for (uint64_t i = 0; i < dead->length; i++)
        add_root(&search, gd_get(dead, i), GD_FLAG_FINALIZER);
    GD_TRY(drain(&search));

    /* Only a heap that cannot be decoded in full has more, and they count too. */
    for (uint32_t node = 1; node < graph->end && search.count < graph->end - 1; node++) {
        if (gd_get(graph->parent, node))
            continue;
        add_root(&search, node, GD_FLAG_ROOT);
        GD_TRY(drain(&search));
    }
    return gd_store_error(graph->store);
}
