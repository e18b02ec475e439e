#include "inspect/copies.h"

#include "base/ledger.h"
#include "graph/job.h"
#include "heap/reader.h"
#include "inspect/with_graph.h"

void gd_copies_init(struct gd_copies *copies, struct ghcdebug_heap *heap)
{
    const struct gd_env *env = gd_heap_env(heap);
    uint64_t memory = gd_ledger_share(env, GD_SHARE_COPIES);
    *copies = (struct gd_copies){.heap = heap,
                                 .reader = gd_reader_new(heap),
                                 .values = gd_sorted_new(env->tmpdir, memory),
                                 .cache = gd_fingerprint_cache_new(),
                                 .arrays = gd_sorted_new(env->tmpdir, memory),
                                 .meeting = g_new0(uint64_t, GD_MEETING_PLACES),
                                 .sightings = gd_sorted_new(env->tmpdir, memory),
                                 .starts = gd_sorted_new(env->tmpdir, memory),
                                 .shared = gd_sorted_new(env->tmpdir, 2 * memory)};
}

void gd_copies_clear(struct gd_copies *copies)
{
    gd_reader_free(copies->reader);
    gd_sorted_free(copies->values);
    g_array_unref(copies->cache);
    gd_sorted_free(copies->arrays);
    g_free(copies->meeting);
    gd_sorted_free(copies->sightings);
    gd_sorted_free(copies->starts);
    gd_sorted_free(copies->shared);
}

struct ghcdebug_error *gd_copies_pace(const struct gd_copies *copies, const char *phase,
                                      uint64_t done, const struct gd_sorted *all)
{
    const struct gd_env *env = gd_heap_env(copies->heap);
    return done % 16384 ? NULL : gd_progress(env, phase, done, gd_sorted_count(all));
}

/* How much of `room` is left by what a node points to, as a fingerprint counts. That is more where
 * there are static closures, whose fields the graph does not tell. */
static int room_after(struct ghcdebug_graph *graph, uint32_t node, int room)
{
    const struct gd_class *class = gd_class_of(graph, node);
    if (!class->pointers || class->info->type > GHCDEBUG_CONSTR_NOCAF)
        return room;
    room -= (int)MIN(class->pointers, GD_MOST_PARTS);
    uint32_t edge = gd_get(graph->first_edge, node);
    uint32_t end = MIN(gd_get(graph->first_edge, node + 1), edge + class->pointers);
    for (; edge < end && room >= 0; edge++)
        room = room_after(graph, gd_graph_value(graph, gd_get(graph->edges, edge)), room);
    return room;
}

struct sizing {
    struct ghcdebug_graph *graph;
    struct gd_column *large;
};

static void mark_large(void *context, uint32_t node, uint32_t end)
{
    const struct sizing sizing = *(struct sizing *)context;
    for (; node < end; node++)
        if (room_after(sizing.graph, node, GD_MOST_PARTS - 1) < 0)
            gd_column_set_bit(sizing.large, node);
}

struct ghcdebug_error *gd_find_large_values(struct ghcdebug_graph *graph, struct gd_column **out)
{
    *out = gd_column_new(graph->store, graph->end / 32 + 1);
    return gd_each_range(graph, "finding small values", mark_large, &(struct sizing){graph, *out},
                         GD_COLUMNS(*out, graph->class_of, graph->first_edge, graph->edges));
}

static struct ghcdebug_error *on_closure(void *context, const struct ghcdebug_visit *visit)
{
    struct gd_copies *copies = context;
    const struct ghcdebug_closure *closure = &visit->closure;
    const struct gd_type *type = gd_type_of(closure->info);
    bool taken = false, is_small;
    if (type == &gd_type_list)
        GD_TRY(gd_copies_note_cell(copies, visit, &taken));
    else if (type || closure->info->type == GHCDEBUG_ARR_WORDS)
        GD_TRY(gd_copies_note_array(copies, visit, &taken));
    if (taken || (copies->large && gd_column_bit(copies->large, copies->visited.node)))
        return NULL;
    struct gd_fingerprint print = {0};
    GD_TRY(gd_fingerprint_closure(visit->reader, copies->cache, closure, &print, &is_small));
    struct gd_triple record = gd_copy_record(print, closure->size, closure->address);
    return is_small ? gd_sorted_add(copies->values, record) : NULL;
}

struct ghcdebug_error *gd_copies_gather(struct gd_copies *copies, struct ghcdebug_graph *graph)
{
    GD_TRY(gd_visit_live(copies->heap, graph, copies->reader, 0, on_closure, copies,
                         &copies->visited));
    copies->summary.live = copies->visited.size;
    copies->summary.complete = copies->visited.complete;
    GD_TRY(gd_copies_add_arrays(copies));
    GD_TRY(gd_copies_add_strings(copies));
    return gd_sorted_finish_for_one_pass(copies->values);
}
