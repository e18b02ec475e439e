/* A walk from its roots to its result, and the rounds that weak pointers need. */
#include "base/memory.h"
#include "base/sort.h"
#include "rts/thread.h"
#include "walk/walker.h"

#define FIRST_SCOUT_STEPS 65536
#define ROUNDS_OF_A_CHAIN 16
#define KNOWN_FLAGS (GHCDEBUG_WALK_STATIC | GHCDEBUG_WALK_SAVED | GHCDEBUG_WALK_PARALLEL)

struct root_search {
    struct gd_worker *worker;
    bool saved_only;
};

static bool reach_root(void *context, const struct ghcdebug_root *root)
{
    struct root_search *search = context;
    if (!search->saved_only || root->kind == GHCDEBUG_ROOT_SAVED)
        search->worker->failure = gd_worker_reach(search->worker, root->address);
    return !search->worker->failure;
}

static struct ghcdebug_error *reach_roots(struct gd_walker *walker,
                                          const struct ghcdebug_walk_opts *opts)
{
    struct root_search search = {walker->workers[0], opts->flags & GHCDEBUG_WALK_SAVED};
    for (uint64_t i = 0; opts->roots && i < opts->root_count; i++)
        GD_TRY(gd_worker_reach(search.worker, opts->roots[i]));
    if (opts->roots && !search.saved_only)
        return NULL;
    struct ghcdebug_error *err = ghcdebug_heap_roots(walker->heap, reach_root, &search);
    gd_reader_let_go(walker->heap->reader);
    if (search.worker->failure) {
        ghcdebug_error_free(err);
        return g_steal_pointer(&search.worker->failure);
    }
    return gd_walker_tolerate(walker, err);
}

/* As in the collector, a static closure always counts as alive. */
struct ghcdebug_error *gd_walker_is_alive(struct gd_walker *walker, uint64_t address, bool *alive)
{
    uint32_t window = gd_heap_window_of(walker->heap, address);
    const uint64_t *visited = NULL;
    if (window != GD_NO_WINDOW)
        GD_TRY(gd_marks_visited(&walker->live->marks, window, &visited));
    *alive = window == GD_NO_WINDOW || (visited && gd_bit(visited, gd_word_in_window(address)));
    return NULL;
}

/* The closure whose life is the key's: its value, or the compact region that holds that. */
static struct ghcdebug_error *find_key(struct gd_walker *walker, uint64_t weak_address,
                                       uint64_t *key)
{
    struct ghcdebug_reader *reader = walker->workers[0]->reader;
    struct gd_weak weak;
    struct ghcdebug_closure value;
    bool alive;
    GD_TRY(gd_decode_weak(&reader->access, weak_address, &weak));
    GD_TRY(gd_walker_is_alive(walker, weak.key, &alive));
    *key = weak.key;
    if (alive)
        return NULL;
    /* A snapshot does not hold a dead key, and needs no more than its address. */
    struct ghcdebug_error *err = ghcdebug_read_value(reader, weak.key, &value);
    if (!err)
        err = gd_read_compact_owner(reader, value.address, key);
    if (err)
        *key = weak.key;
    return gd_unless_local(err);
}

struct ghcdebug_error *gd_walker_reach_weak_fields(struct gd_walker *walker, uint64_t address,
                                                   bool key_alive)
{
    struct gd_worker *worker = walker->workers[0];
    struct gd_weak weak;
    GD_TRY(gd_decode_weak(&worker->reader->access, address, &weak));
    if (key_alive)
        GD_TRY(gd_worker_reach(worker, weak.key));
    /* C finalizers run on the value, so it outlives the key: collectDeadWeakPtrs. */
    if (key_alive || gd_heap_window_of(walker->heap, weak.c_finalizers) != GD_NO_WINDOW)
        GD_TRY(gd_worker_reach(worker, weak.value));
    return gd_worker_reach(worker, weak.finalizer);
}

static struct ghcdebug_error *settle_weak(struct gd_walker *walker, bool last_round)
{
    uint64_t address, key;
    bool alive;
    GD_TRY(gd_queue_pop(walker->weaks, &address));
    GD_TRY(gd_queue_pop(walker->weaks, &key));
    if (!key)
        GD_TRY(find_key(walker, address, &key));
    GD_TRY(gd_walker_is_alive(walker, key, &alive));
    if (alive || last_round)
        return gd_walker_reach_weak_fields(walker, address, alive);
    GD_TRY(gd_queue_push(walker->weaks, address));
    return gd_queue_push(walker->weaks, key);
}

static void leave_out_pinned(struct gd_walker *walker, bool leave_out)
{
    for (unsigned i = 0; i < walker->worker_count; i++)
        gd_reader_let_go(walker->workers[i]->reader);
    gd_reader_let_go(walker->heap->reader);
    gd_cache_leave_out_pinned(walker->heap->cache, leave_out);
}

static struct ghcdebug_error *drain_pinned_last(struct gd_walker *walker)
{
    leave_out_pinned(walker, true);
    struct ghcdebug_error *err = gd_walker_drain(walker);
    leave_out_pinned(walker, false);
    GD_TRY(err);
    gd_marks_take_up_pinned(&walker->live->marks);
    walker->only_pinned_left = true;
    GD_TRY(gd_walker_drain(walker));
    walker->only_pinned_left = false;
    return NULL;
}

/* A live key brings its value to life, which may be another's key. Once a round finds no live key
 * the rest are dead, and only their finalizers live on (traverseWeakPtrList). */
static struct ghcdebug_error *traverse(struct gd_walker *walker)
{
    bool last_round = false;
    GD_TRY(walker->live->marks.puts_off_pinned ? drain_pinned_last(walker)
                                               : gd_walker_drain(walker));
    for (uint64_t waiting, round = 1; (waiting = gd_queue_length(walker->weaks)); round++) {
        for (uint64_t i = 0; i < waiting; i += 2)
            GD_TRY(gd_walker_tolerate(walker, settle_weak(walker, last_round)));
        last_round = last_round || gd_queue_length(walker->weaks) == waiting;
        bool is_chain = !last_round && round % ROUNDS_OF_A_CHAIN == 0;
        GD_TRY(is_chain ? gd_walker_drain_chains(walker) : gd_walker_drain(walker));
    }
    uint64_t windows = gd_heap_window_count(walker->heap) + 1;
    return gd_progress(gd_heap_env(walker->heap), GD_WALK_PHASE, windows, windows);
}

static void inherit_problem(struct gd_walker *walker)
{
    const struct gd_source *source = walker->heap->source;
    if (!source->missed || source->missed < walker->missed)
        return;
    ghcdebug_error_free(walker->problem);
    walker->missed = source->missed;
    walker->problem = ghcdebug_error_new(
        GHCDEBUG_ERR_MISSING,
        source->problem ? source->problem : "the heap was incomplete when it was saved");
}

static struct ghcdebug_error *start(struct gd_walker *walker, unsigned workers)
{
    struct ghcdebug_heap *heap = walker->heap;
    const char *tmpdir = gd_heap_env(heap)->tmpdir;
    size_t window_words = gd_heap_window_count(heap) / 64 + 1;
    walker->live = g_new0(struct gd_live, 1);
    g_mutex_init(&walker->live->lock);
    g_cond_init(&walker->changed);
    walker->live->statics = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    walker->known_statics = g_hash_table_new(NULL, NULL);
    walker->weaks = gd_queue_new(tmpdir);
    walker->owned = g_new0(uint64_t, window_words);
    walker->ever_swept = g_new0(uint64_t, window_words);
    walker->direction = 1;
    walker->scout_steps = FIRST_SCOUT_STEPS;
    /* An eighth of the walk's memory is for outboxes, and the rest for bitmaps. */
    walker->outbox_capacity = MIN(heap->walk_bytes, 256 * GD_MIB) / 8 / workers / sizeof(uint64_t);
    GD_TRY(gd_marks_init(&walker->live->marks, &heap->blocks, heap->walk_bytes / 8 * 7, tmpdir));
    gd_reader_let_go(heap->reader);
    for (; walker->worker_count < workers; walker->worker_count++)
        GD_TRY(gd_worker_new(walker, walker->worker_count, &walker->workers[walker->worker_count]));
    return NULL;
}

static struct gd_walk_result finish(struct gd_walker *walker)
{
    GArray *totals = g_array_new(FALSE, TRUE, sizeof(struct ghcdebug_stats));
    for (unsigned i = 0; i < walker->worker_count; i++)
        gd_worker_finish(walker->workers[i], totals);
    g_cond_clear(&walker->changed);
    g_hash_table_destroy(walker->known_statics);
    gd_queue_free(walker->weaks);
    g_free(walker->owned);
    g_free(walker->ever_swept);
    gd_sort_addresses((void *)walker->live->statics->data, walker->live->statics->len);
    uint32_t count = totals->len;
    return (struct gd_walk_result){(void *)g_array_free(totals, FALSE), count, walker->missed,
                                   walker->problem, walker->live};
}

struct ghcdebug_error *gd_walk_structure(struct ghcdebug_heap *heap,
                                         const struct ghcdebug_walk_opts *given,
                                         ghcdebug_visit_fn *visit, gd_batch_fn *visit_batch,
                                         void *context, struct gd_walk_result *out)
{
    struct ghcdebug_walk_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    if (opts.flags & ~(uint64_t)KNOWN_FLAGS)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown walk flag; upgrade libghcdebug");
    if (opts.flags & GHCDEBUG_WALK_SAVED && heap->source->facts.lacks & GHCDEBUG_LACKS_SAVED)
        return gd_error(GHCDEBUG_ERR_MISSING, "this target does not tell which objects were given "
                                              "to saveClosures; use the stub's socket");
    if (heap->walked.data && !visit && !opts.roots && !(opts.flags & ~GHCDEBUG_WALK_PARALLEL)) {
        g_autofree struct gd_walk_result *same = g_steal_pointer(&heap->walked.data);
        *out = *same;
        return NULL;
    }
    gd_attachment_clear(&heap->walked);
    struct gd_walker walker = {.heap = heap,
                               .with_statics = opts.flags & GHCDEBUG_WALK_STATIC,
                               .visit = visit,
                               .visit_batch = visit_batch,
                               .context = context};
    struct ghcdebug_error *err =
        start(&walker, !visit || opts.flags & GHCDEBUG_WALK_PARALLEL ? heap->workers : 1);
    walker.live->marks.puts_off_pinned = !visit || visit_batch;
    if (!err)
        err = reach_roots(&walker, &opts);
    if (!err)
        err = traverse(&walker);
    bool from_all_roots = !opts.roots && !(opts.flags & GHCDEBUG_WALK_SAVED);
    if (!err && from_all_roots)
        err = gd_walker_check_doubts(&walker);
    if (from_all_roots)
        inherit_problem(&walker);
    struct gd_walk_result result = finish(&walker);
    if (err)
        gd_walk_result_clear(&result);
    else
        *out = result;
    return err;
}

struct ghcdebug_error *gd_walk(struct ghcdebug_heap *heap, const struct ghcdebug_walk_opts *opts,
                               ghcdebug_visit_fn *visit, void *context, struct gd_walk_result *out)
{
    return gd_walk_structure(heap, opts, visit, NULL, context, out);
}

void gd_walk_result_clear(struct gd_walk_result *result)
{
    g_free(result->by_info);
    ghcdebug_error_free(result->problem);
    gd_live_free(result->live);
    *result = (struct gd_walk_result){0};
}

struct ghcdebug_error *ghcdebug_walk(struct ghcdebug_heap *heap,
                                     const struct ghcdebug_walk_opts *opts,
                                     ghcdebug_visit_fn *visit, void *context)
{
    struct gd_walk_result result;
    GD_TRY(gd_walk(heap, opts, visit, context, &result));
    struct ghcdebug_error *problem = g_steal_pointer(&result.problem);
    gd_walk_result_clear(&result);
    return problem;
}

struct ghcdebug_error *gd_live_window(struct gd_live *live, uint32_t window,
                                      uint64_t bits[GD_LIVE_WORDS])
{
    const uint64_t *visited = NULL;
    g_mutex_lock(&live->lock);
    struct ghcdebug_error *err = gd_marks_visited(&live->marks, window, &visited);
    if (visited)
        memcpy(bits, visited, GD_LIVE_WORDS * sizeof *bits);
    else
        memset(bits, 0, GD_LIVE_WORDS * sizeof *bits);
    g_mutex_unlock(&live->lock);
    return err;
}

struct ghcdebug_error *gd_live_has(struct gd_live *live, uint32_t window, uint64_t address,
                                   bool *out)
{
    const uint64_t *visited = NULL;
    g_mutex_lock(&live->lock);
    struct ghcdebug_error *err = gd_marks_visited(&live->marks, window, &visited);
    *out = visited && gd_bit(visited, address % GD_MEGABLOCK / GD_WORD);
    g_mutex_unlock(&live->lock);
    return err;
}

const uint64_t *gd_live_statics(const struct gd_live *live, size_t *count)
{
    *count = live->statics->len;
    return (const void *)live->statics->data;
}

void gd_live_free(struct gd_live *live)
{
    if (!live)
        return;
    gd_marks_clear(&live->marks);
    g_array_unref(live->statics);
    g_mutex_clear(&live->lock);
    g_free(live);
}
