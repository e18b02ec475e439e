/* Which worker does what next, and all else that the workers share. */
#include "base/memory.h"
#include "base/sort.h"
#include "base/thread.h"
#include "walk/walker.h"

/* A small heap is done before more threads would have started. */
#define SWEEPS_BEFORE_THREADS 4
#define STATICS_PER_TURN 256
#define MOST_STATICS (1U << 23)
#define READ_AHEAD_WINDOWS 3
#define POOR_SWEEP_CLOSURES 64
#define POOR_SWEEPS_BEFORE_SCOUTING 16
#define SCOUT_GROWTH 4
#define PROGRESS_PERIOD_NS 50000000

static void lock(struct gd_walker *walker)
{
    g_mutex_lock(&walker->live->lock);
}

static void unlock(struct gd_walker *walker)
{
    g_mutex_unlock(&walker->live->lock);
}

/* Moves the addresses that are in no window to the end, and returns how many the others are. */
static size_t set_statics_aside(struct gd_worker *worker)
{
    const struct gd_blocks blocks = worker->walker->heap->blocks;
    uint64_t *outbox = worker->outbox;
    size_t count = worker->outbox_count;
    for (size_t i = count; i--;) {
        uint64_t address = outbox[i];
        if (gd_blocks_window(&blocks, address) == GD_NO_WINDOW) {
            outbox[i] = outbox[--count];
            outbox[count] = address;
        }
    }
    return count;
}

/* With the lock. */
static struct ghcdebug_error *add_statics(struct gd_walker *walker, const uint64_t *addresses,
                                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (g_hash_table_add(walker->known_statics, GSIZE_TO_POINTER(addresses[i])))
            g_array_append_val(walker->live->statics, addresses[i]);
    }
    if (walker->live->statics->len > MOST_STATICS)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "the heap points to more than the limit of %u static closures",
                        MOST_STATICS);
    return NULL;
}

struct ghcdebug_error *gd_worker_post(struct gd_worker *worker, size_t *fresh)
{
    struct gd_walker *walker = worker->walker;
    struct gd_marks *marks = &walker->live->marks;
    size_t count = set_statics_aside(worker);
    /* In large sorted batches, each bitmap comes from the file once for many addresses. */
    if (marks->paging) {
        worker->outbox_limit = walker->outbox_capacity;
        gd_sort_addresses(worker->outbox, count);
    }
    lock(walker);
    struct ghcdebug_error *err = gd_marks_add_pending(marks, worker->outbox, count, fresh);
    if (!err)
        err = add_statics(walker, worker->outbox + count, worker->outbox_count - count);
    if (walker->idle && !walker->scouts && count > POOR_SWEEP_CLOSURES)
        g_cond_signal(&walker->changed);
    unlock(walker);
    worker->outbox_count = 0;
    return err ? err : gd_check_cancel(gd_heap_env(walker->heap));
}

struct ghcdebug_error *gd_walker_add_weak(struct gd_walker *walker, uint64_t address)
{
    lock(walker);
    struct ghcdebug_error *err = gd_queue_push(walker->weaks, address);
    if (!err)
        err = gd_queue_push(walker->weaks, 0);
    unlock(walker);
    return err;
}

struct ghcdebug_error *gd_walker_tolerate(struct gd_walker *walker, struct ghcdebug_error *err)
{
    if (!gd_error_is_local(err))
        return err;
    lock(walker);
    walker->missed++;
    /* The lowest address, so that the report does not depend on the order of the walk. */
    if (!walker->problem || ghcdebug_error_address(err) < ghcdebug_error_address(walker->problem)) {
        struct ghcdebug_error *later = walker->problem;
        walker->problem = err;
        err = later;
    }
    unlock(walker);
    ghcdebug_error_free(err);
    return NULL;
}

/* Each function from here to take_turn is called with the lock, and returns with it. */

static uint64_t ready_windows(const struct gd_walker *walker, uint64_t word)
{
    return walker->live->marks.has_pending[word] & ~walker->owned[word];
}

static uint32_t next_ready(const struct gd_walker *walker, uint32_t from, int direction)
{
    uint64_t words = gd_heap_window_count(walker->heap) / 64 + 1;
    uint64_t mask = direction > 0 ? UINT64_MAX << (from % 64) : UINT64_MAX >> (63 - from % 64);
    for (uint64_t word = from / 64; word < words; word += (uint64_t)direction, mask = UINT64_MAX) {
        uint64_t ready = ready_windows(walker, word) & mask;
        if (ready)
            return (uint32_t)word * 64 +
                   (uint32_t)(direction > 0 ? __builtin_ctzll(ready) : 63 - __builtin_clzll(ready));
    }
    return GD_NO_WINDOW;
}

static uint32_t choose_window(struct gd_walker *walker)
{
    /* More work in a window that was swept lately costs no transfer, unless it is put off. */
    for (unsigned pane = 0; pane < walker->heap->cache_panes; pane++) {
        uint32_t window = gd_cache_window_at(walker->heap->cache, pane);
        if (window != GD_NO_WINDOW && gd_bit(walker->ever_swept, window) &&
            ready_windows(walker, window / 64) >> (window % 64) & 1)
            return window;
    }
    uint32_t window = next_ready(walker, walker->position, walker->direction);
    if (window == GD_NO_WINDOW) {
        window = next_ready(walker, walker->position, -walker->direction);
        if (window == GD_NO_WINDOW)
            return GD_NO_WINDOW;
        walker->direction = -walker->direction;
    }
    walker->position = window;
    walker->read_ahead = 0;
    if (walker->idle && !walker->poor_streak)
        g_cond_signal(&walker->changed);
    return window;
}

static struct ghcdebug_error *scout(struct gd_worker *worker)
{
    struct gd_walker *walker = worker->walker;
    uint64_t steps = walker->scout_steps;
    bool used_up = false;
    walker->poor_streak = 1;
    walker->scouts++;
    unlock(walker);
    struct ghcdebug_error *err = gd_worker_scout(worker, steps, &used_up);
    lock(walker);
    walker->scouts--;
    g_cond_broadcast(&walker->changed);
    if (used_up)
        walker->scout_steps = MAX(walker->scout_steps, steps * SCOUT_GROWTH);
    return err;
}

static struct ghcdebug_error *sweep(struct gd_worker *worker, uint32_t window)
{
    struct gd_walker *walker = worker->walker;
    GD_TRY(gd_marks_take(&walker->live->marks, window, &worker->pending, &worker->visited));
    gd_set_bit(walker->owned, window);
    bool is_revisit = gd_bit(walker->ever_swept, window);
    walker->windows_swept += !is_revisit;
    gd_set_bit(walker->ever_swept, window);
    unlock(walker);
    uint64_t swept;
    struct ghcdebug_error *err = gd_worker_sweep(worker, window, is_revisit, &swept);
    lock(walker);
    gd_marks_return(&walker->live->marks, window);
    gd_clear_bit(walker->owned, window);
    walker->sweeps++;
    if (walker->watched)
        gd_worker_notice_keys(worker, gd_heap_window_address(walker->heap, window), swept);
    if (swept >= POOR_SWEEP_CLOSURES)
        walker->poor_streak = 0;
    else if (!err && swept && ++walker->poor_streak > POOR_SWEEPS_BEFORE_SCOUTING &&
             worker->outbox_count)
        return scout(worker);
    return err;
}

static struct ghcdebug_error *visit_statics(struct gd_worker *worker)
{
    struct gd_walker *walker = worker->walker;
    uint64_t addresses[STATICS_PER_TURN];
    GArray *statics = walker->live->statics;
    uint64_t *next = &g_array_index(statics, uint64_t, walker->statics_visited);
    /* A level at a time, in order, so that each page of the program is read once for it. */
    if (walker->statics_visited == walker->statics_sorted) {
        gd_sort_addresses(next, statics->len - walker->statics_visited);
        walker->statics_sorted = statics->len;
    }
    size_t count = MIN(walker->statics_sorted - walker->statics_visited, STATICS_PER_TURN);
    memcpy(addresses, next, count * sizeof *addresses);
    walker->statics_visited += count;
    unlock(walker);
    struct ghcdebug_error *err = NULL;

    for (size_t i = 0; i < count && !err; i++)
        err = gd_worker_visit(worker, addresses[i]);
    lock(walker);
    return err;
}

static struct ghcdebug_error *post(struct gd_worker *worker)
{
    unlock(worker->walker);
    struct ghcdebug_error *err = gd_worker_post(worker, NULL);
    lock(worker->walker);
    return err;
}

/* One long list gives work to one worker at a time. Another then loads the windows in its way. */
static uint32_t choose_read_ahead(struct gd_walker *walker)
{
    while (walker->read_ahead < READ_AHEAD_WINDOWS && !walker->poor_streak &&
           !walker->only_pinned_left) {
        uint32_t window = walker->position + (uint32_t)walker->direction * ++walker->read_ahead;
        if (window < gd_heap_window_count(walker->heap) && !gd_bit(walker->ever_swept, window) &&
            !gd_cache_has(walker->heap->cache, window))
            return window;
    }
    return GD_NO_WINDOW;
}

static struct ghcdebug_error *read_ahead(struct gd_worker *worker, uint32_t window)
{
    const struct gd_pane *pane;
    unlock(worker->walker);
    struct ghcdebug_error *err = gd_reader_load(worker->reader, window, &pane);
    lock(worker->walker);
    return err;
}

static void wait_for_work(struct gd_walker *walker)
{
    if (++walker->idle == walker->running) {
        walker->drained = true;
        g_cond_broadcast(&walker->changed);
    } else {
        /* Not for ever: the caller's thread reports progress, and small posts wake nobody. */
        g_cond_wait_until(&walker->changed, &walker->live->lock,
                          g_get_monotonic_time() + PROGRESS_PERIOD_NS / 1000);
    }
    walker->idle--;
}

static struct ghcdebug_error *take_turn(struct gd_worker *worker)
{
    struct gd_walker *walker = worker->walker;
    if (worker->outbox_count && !walker->live->marks.paging)
        return post(worker);
    if (walker->statics_visited < walker->live->statics->len)
        return visit_statics(worker);
    /* While bitmaps are paged the outbox fills up, unless it holds the way on from this window. */
    if (worker->outbox_count && worker->outbox_count < POOR_SWEEP_CLOSURES)
        return post(worker);
    /* Sweeps behind a scout would find little each, and then overtake it and end its run. */
    uint32_t window = walker->scouts ? GD_NO_WINDOW : choose_window(walker);
    if (window != GD_NO_WINDOW)
        return sweep(worker, window);
    if (worker->outbox_count)
        return post(worker);
    window = walker->idle + 1 < walker->running ? choose_read_ahead(walker) : GD_NO_WINDOW;
    if (window != GD_NO_WINDOW)
        return read_ahead(worker, window);
    wait_for_work(walker);
    return NULL;
}

static struct ghcdebug_error *report_progress(struct gd_walker *walker)
{
    uint64_t now = gd_monotonic_ns(), done = walker->windows_swept;
    if (now < walker->progress_due_ns)
        return NULL;
    walker->progress_due_ns = now + PROGRESS_PERIOD_NS;
    unlock(walker);
    struct ghcdebug_error *err = gd_progress(gd_heap_env(walker->heap), GD_WALK_PHASE, done,
                                             gd_heap_window_count(walker->heap) + 1);
    lock(walker);
    return err;
}

static gpointer work(gpointer data);

/* Fewer threads than we asked for is no failure. */
static void start_threads(struct gd_walker *walker)
{
    struct ghcdebug_error *err = NULL;
    while (walker->running < walker->worker_count && !err) {
        struct gd_worker *worker = walker->workers[walker->running];
        err = gd_start_thread("ghcdebug-walk", work, worker, &worker->thread);
        walker->running += !err;
    }
    ghcdebug_error_free(err);
}

static gpointer work(gpointer data)
{
    struct gd_worker *worker = data;
    struct gd_walker *walker = worker->walker;
    lock(walker);
    while (!walker->drained) {
        struct ghcdebug_error *err = worker->number == 0 ? report_progress(walker) : NULL;
        if (!err && !walker->drained)
            err = take_turn(worker);
        if (err && walker->failure) {
            ghcdebug_error_free(err);
        } else if (err) {
            walker->failure = err;
            walker->drained = true;
            g_cond_broadcast(&walker->changed);
        } else if (walker->running == 1 && walker->sweeps == SWEEPS_BEFORE_THREADS &&
                   !walker->drained) {
            start_threads(walker);
        }
    }
    unlock(walker);
    return NULL;
}

struct ghcdebug_error *gd_walker_drain(struct gd_walker *walker)
{
    walker->drained = false;
    walker->running = 1;
    walker->sweeps = 0;
    work(walker->workers[0]);
    for (unsigned i = 1; i < walker->running; i++)
        g_thread_join(walker->workers[i]->thread);
    return g_steal_pointer(&walker->failure);
}
