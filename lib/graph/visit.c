#include "graph/visit.h"

static struct ghcdebug_error *visit_nodes(struct ghcdebug_graph *graph, ghcdebug_visit_fn *visit,
                                          void *context, struct gd_visited *out)
{
    *out = (struct gd_visited){graph->summary.total.size, graph->summary.complete};
    GD_FOCUS(gd_index_column(graph->index), graph->class_of);
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "reading closures", node, graph->end));
        const struct gd_class *class = gd_class_of(graph, node);
        uint64_t address = gd_index_address(graph->index, node);
        if (!class->weight)
            continue;
        struct ghcdebug_error *err = visit(
            context,
            &(struct ghcdebug_visit){{address, class->weight, class->info, 0}, graph->reader, 0});
        if (err) {
            out->complete = false;
            GD_TRY(gd_unless_local(err));
        }
    }
    return gd_store_error(graph->store);
}

struct ghcdebug_error *gd_visit_live(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                     uint64_t flags, ghcdebug_visit_fn *visit, void *context,
                                     struct gd_visited *out)
{
    if (graph)
        return visit_nodes(graph, visit, context, out);
    struct ghcdebug_walk_opts opts = {.size = sizeof opts, .flags = flags};
    struct gd_walk_result walked;
    GD_TRY(gd_walk(heap, &opts, visit, context, &walked));
    *out = (struct gd_visited){.complete = !walked.missed};
    for (uint32_t i = 0; i < walked.info_count; i++)
        out->size += walked.by_info[i].size;
    gd_walk_result_clear(&walked);
    return NULL;
}
