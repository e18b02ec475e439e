#include "inspect/copies.h"

#include "base/ledger.h"
#include "graph/visit.h"

void gd_copies_init(struct gd_copies *copies, struct ghcdebug_heap *heap)
{
    const struct gd_env *env = gd_heap_env(heap);
    uint64_t memory = gd_ledger_share(env, GD_SHARE_COPIES);
    *copies = (struct gd_copies){.heap = heap,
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

static struct ghcdebug_error *on_closure(void *context, const struct ghcdebug_visit *visit)
{
    struct gd_copies *copies = context;
    const struct ghcdebug_closure *closure = &visit->closure;
    bool taken, is_small;
    GD_TRY(gd_copies_note_cell(copies, visit, &taken));
    if (!taken)
        GD_TRY(gd_copies_note_array(copies, visit, &taken));
    if (taken)
        return NULL;
    struct gd_fingerprint print = {0};
    GD_TRY(gd_fingerprint_closure(visit->reader, copies->cache, closure, &print, &is_small));
    struct gd_triple record = gd_copy_record(print, closure->size, closure->address);
    return is_small ? gd_sorted_add(copies->values, record) : NULL;
}

struct ghcdebug_error *gd_copies_gather(struct gd_copies *copies, struct ghcdebug_graph *graph)
{
    struct gd_visited visited;
    GD_TRY(gd_visit_live(copies->heap, graph, 0, on_closure, copies, &visited));
    copies->summary.live = visited.size;
    copies->summary.complete = visited.complete;
    GD_TRY(gd_copies_add_arrays(copies));
    GD_TRY(gd_copies_add_strings(copies));
    return gd_sorted_finish(copies->values);
}
