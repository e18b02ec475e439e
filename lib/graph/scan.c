/* Reads each live closure once, by rising address, for its class and its edges. */
#include "graph/graph.h"

#include "base/cursor.h"
#include "heap/reader.h"

#define SIMPLE_WORDS 32

struct scan {
    struct ghcdebug_graph *graph;
    unsigned elements_left;
    bool is_positional, tied;
};

static inline void add_target(struct scan *scan, uint64_t address)
{
    uint32_t target = gd_index_node(scan->graph->index, address);
    if (target || scan->is_positional)
        gd_push(scan->graph->edges, target);
    if (scan->elements_left) {
        scan->elements_left--;
        gd_set_flags(scan->graph, target, GD_FLAG_ELEMENT);
    }
}

static bool add_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct scan *scan = context;
    bool is_weak =
        edge->kind == GHCDEBUG_EDGE_WEAK_VALUE || edge->kind == GHCDEBUG_EDGE_WEAK_FINALIZER;
    if (edge->kind != GHCDEBUG_EDGE_WEAK_KEY && !(is_weak && scan->tied))
        add_target(scan, edge->target);
    return true;
}

static inline struct scan begin_closure(struct ghcdebug_graph *graph, uint32_t node,
                                        const struct ghcdebug_closure *closure)
{
    uint32_t number = gd_classes_intern(&graph->classes, closure);
    const struct gd_class *class = gd_class(graph, number);
    gd_set(graph->class_of, node, number);
    if (class->weight) {
        struct ghcdebug_stats *total = &graph->summary.total;
        total->count++;
        total->size += (int64_t) class->weight;
        total->max = MAX(total->max, (int64_t) class->weight);
    }
    return (struct scan){.graph = graph,
                         .elements_left = class->element_fields,
                         .is_positional = class->is_positional};
}

/* Most closures have an outline that their info table fixes, and lie in a window that is at hand.
 * The edges are those of the decoder, in the same order. */
static bool scan_simple(struct ghcdebug_graph *graph, uint32_t node, uint64_t address)
{
    const uint8_t *bytes = gd_reader_peek(graph->reader, address, GD_WORD);
    const struct gd_known_info *known =
        bytes ? gd_reader_known_info(graph->reader, gd_load64(bytes)) : NULL;
    if (!known || !known->outline.size || known->outline.size > SIMPLE_WORDS * GD_WORD ||
        !gd_reader_peek(graph->reader, address, known->outline.size))
        return false;
    struct gd_outline outline = known->outline;
    struct ghcdebug_closure closure = {address, outline.size, &known->info->public, 0};
    /* A copy, since looking for a compact region may move the reader. */
    uint64_t fields[SIMPLE_WORDS];
    const uint32_t pointers = outline.pointers;
    for (uint32_t i = 0; i < pointers; i++)
        fields[i] = gd_load64(bytes + outline.first_pointer + i * GD_WORD);
    struct scan scan = begin_closure(graph, node, &closure);
    for (uint32_t i = 0; i < pointers; i++)
        add_target(&scan, gd_untag(fields[i]));
    if (closure.info->srt)
        add_target(&scan, closure.info->srt);
    return true;
}

static struct ghcdebug_error *scan_any(struct ghcdebug_graph *graph, uint32_t node,
                                       uint64_t address)
{
    struct ghcdebug_closure closure;
    GD_TRY(ghcdebug_read_closure(graph->reader, address, &closure));
    struct scan scan = begin_closure(graph, node, &closure);
    scan.tied = gd_flags(graph, node) & GD_FLAG_TIED;
    return ghcdebug_closure_edges(graph->reader, &closure, add_edge, &scan);
}

static void drop_last_gaps(struct ghcdebug_graph *graph, uint64_t first)
{
    while (graph->edges->length > first && !gd_get(graph->edges, graph->edges->length - 1))
        graph->edges->length--;
}

static void add_tie_edges(struct ghcdebug_graph *graph, uint32_t node, uint32_t link)
{
    if (!gd_class_of(graph, node)->is_positional)
        gd_push(graph->edges, GD_NO_NODE);
    while (link) {
        uint64_t tie = (uint64_t)(link - 1) * GD_TIE_WORDS;
        link = gd_get(graph->ties, tie + GD_TIE_LINK);
        gd_set(graph->ties, tie + GD_TIE_LINK, (uint32_t)graph->edges->length);
        for (int field = 0; field < GD_TIE_EDGES; field++)
            gd_push(graph->edges, gd_get(graph->ties, tie + field));
    }
}

static struct ghcdebug_error *flag_elements(struct ghcdebug_graph *graph)
{
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "finding spines", node, graph->end));
        if (!(gd_flags(graph, node) & GD_FLAG_ELEMENT))
            continue;
        uint32_t value = gd_graph_value(graph, node);
        if (gd_class_of(graph, value)->element_fields)
            *gd_at(graph->class_of, value) |= GD_ELEMENT;
    }
    return NULL;
}

struct ghcdebug_error *gd_graph_scan(struct ghcdebug_graph *graph)
{
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "reading pointers", node, graph->end));
        uint32_t ties = gd_get(graph->first_edge, node);
        uint32_t first = (uint32_t)graph->edges->length;
        gd_set(graph->first_edge, node, first);
        uint64_t address = gd_index_address(graph->index, node);
        if (!scan_simple(graph, node, address))
            GD_TRY(gd_unless_local(scan_any(graph, node, address)));
        if (ties)
            add_tie_edges(graph, node, ties);
        else
            drop_last_gaps(graph, first);
        g_array_index(graph->classes.all, struct gd_class, gd_get(graph->class_of, node))
            .has_edges |= graph->edges->length > first;
        if (graph->edges->length >= UINT32_MAX)
            return gd_error(GHCDEBUG_ERR_LIMIT, "the heap has over 4 billion pointers, which is "
                                                "too many for a graph; a census still works");
    }
    gd_set(graph->first_edge, graph->end, (uint32_t)graph->edges->length);
    return flag_elements(graph);
}
