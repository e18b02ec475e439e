#include "graph/visit.h"

#include "heap/reader.h"

static struct ghcdebug_error *visit_nodes(struct ghcdebug_graph *graph,
                                          struct ghcdebug_reader *reader, ghcdebug_visit_fn *visit,
                                          void *context, struct gd_visited *out)
{
    g_autofree uint32_t *words = g_new(uint32_t, GD_MEGABLOCK / GD_WORD);
    *out = (struct gd_visited){graph->summary.total.size, graph->summary.complete,
                               gd_index_first(graph->index, 0)};
    for (uint32_t window = 0; window < gd_heap_window_count(graph->heap); window++) {
        GD_TRY(gd_graph_progress(graph, "reading closures", out->node, graph->end));
        uint32_t count = gd_index_words(graph->index, window, words);
        uint64_t base = gd_heap_window_address(graph->heap, window);
        const struct gd_pane *pane;
        if (reader && count)
            GD_TRY(gd_unless_local(gd_reader_load(reader, window, &pane)));
        for (uint32_t i = 0; i < count; i++, out->node++) {
            const struct gd_class *class = gd_class_of(graph, out->node);
            struct ghcdebug_visit one = {
                {base + words[i] * GD_WORD, class->weight, class->info, 0}, reader, 0};
            struct ghcdebug_error *err = class->weight ? visit(context, &one) : NULL;
            if (err) {
                out->complete = false;
                GD_TRY(gd_unless_local(err));
            }
        }
    }
    return gd_store_error(graph->store);
}

struct ghcdebug_error *gd_visit_live(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                     struct ghcdebug_reader *reader, uint64_t flags,
                                     ghcdebug_visit_fn *visit, void *context,
                                     struct gd_visited *out)
{
    if (graph)
        return visit_nodes(graph, reader, visit, context, out);
    struct ghcdebug_walk_opts opts = {.size = sizeof opts, .flags = flags};
    struct gd_walk_result walked;
    GD_TRY(gd_walk(heap, &opts, visit, context, &walked));
    *out = (struct gd_visited){.complete = !walked.missed};
    for (uint32_t i = 0; i < walked.info_count; i++)
        out->size += walked.by_info[i].size;
    gd_walk_result_clear(&walked);
    return NULL;
}
