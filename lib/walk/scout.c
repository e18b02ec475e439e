/* A list whose cells lie far apart would cost a sweep, and a window's transfer, for each cell. So a
 * scout runs along it with small reads, and only marks what it passes as pending. It visits
 * nothing, so it needs no window to itself, and it may stop anywhere or pass a cell twice. The
 * sweeps that follow find every window full of work. */
#include "base/memory.h"
#include "walk/walker.h"

#define TRAIL_LENGTH 256
#define MOST_EDGES 16
#define GLANCE_WORDS 6
#define TRUSTED_STREAK 16
#define RECENT 4096
#define WORTHWHILE_POST 1024

struct scout {
    struct gd_worker *worker;
    /* The newest ways not yet taken. Older ones are forgotten, as the sweeps will find them. */
    uint64_t trail[TRAIL_LENGTH];
    size_t top, length;
    unsigned edges;
    uint64_t last_block;
    uint64_t streak;         /* Steps since it met a closure that was known. */
    uint64_t recent[RECENT]; /* Stands in for the pending bits until the outbox is posted. */
};

static void remember(struct scout *scout, uint64_t address)
{
    scout->trail[scout->top++ % TRAIL_LENGTH] = address;
    scout->length = MIN(scout->length + 1, TRAIL_LENGTH);
}

static bool note_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct scout *scout = context;
    if (edge->kind == GHCDEBUG_EDGE_FIELD)
        remember(scout, edge->target);
    return ++scout->edges < MOST_EDGES;
}

static bool passes_first_time(struct scout *scout, uint64_t address)
{
    uint64_t *recent = &scout->recent[gd_hash_pointer(address, RECENT)], before = *recent;
    *recent = address;
    return before != address;
}

/* One small read and no more, for a small closure of a known outline that lies by itself. */
static struct ghcdebug_error *glance(struct scout *scout, uint32_t window, uint64_t address,
                                     bool *done)
{
    struct ghcdebug_reader *reader = scout->worker->reader;
    struct ghcdebug_heap *heap = reader->heap;
    uint64_t words[GLANCE_WORDS];
    struct gd_read read = {address, sizeof words, words, 0};
    bool is_near = address / GD_BLOCK == scout->last_block;
    scout->last_block = address / GD_BLOCK;
    if (is_near || !gd_fetch_is_cheap(heap) || gd_cache_has(heap->cache, window) ||
        gd_bit(heap->blocks.windows[window].compact, gd_block_in_window(address)))
        return NULL;
    GD_TRY(gd_fetch(heap, &read, 1, true));
    const struct gd_known_info *known = read.got ? gd_reader_known_info(reader, words[0]) : NULL;
    *done = known && known->outline.size && known->outline.size <= read.got;
    for (size_t i = 0; *done && i < known->outline.pointers; i++)
        remember(scout, gd_untag(words[known->outline.first_pointer / GD_WORD + i]));
    return NULL;
}

static struct ghcdebug_error *look_past(struct scout *scout, uint32_t window, uint64_t address)
{
    struct ghcdebug_reader *reader = scout->worker->reader;
    struct ghcdebug_closure closure;
    uint64_t region;
    bool done = false;
    GD_TRY(glance(scout, window, address, &done));
    if (done)
        return NULL;
    GD_TRY(gd_read_compact_owner(reader, address, &region));
    if (region != address)
        return NULL;
    GD_TRY(ghcdebug_read_closure(reader, address, &closure));
    scout->edges = 0;
    return ghcdebug_closure_edges(reader, &closure, note_edge, scout);
}

static struct ghcdebug_error *run(struct scout *scout, uint64_t steps, bool *used_up)
{
    struct gd_worker *worker = scout->worker;
    const struct gd_marks *marks = &worker->walker->live->marks;
    while (scout->length && steps) {
        uint64_t address = scout->trail[--scout->top % TRAIL_LENGTH];
        scout->length--;
        uint32_t window = gd_blocks_window(marks->blocks, address);
        if (window == GD_NO_WINDOW || !passes_first_time(scout, address))
            continue;
        /* Each look at the bitmaps misses the processor's cache, so in a long run most are left
         * out. */
        if ((scout->streak < TRUSTED_STREAK || scout->streak % TRUSTED_STREAK == 0) &&
            gd_marks_probably_known(marks, window, address)) {
            scout->streak = 0;
            continue;
        }
        scout->streak++;
        steps--;
        /* The sweep that visits a bad closure reports it. */
        if (!gd_is_pinned(marks->blocks, window, address))
            GD_TRY(gd_unless_local(look_past(scout, window, address)));
        worker->outbox[worker->outbox_count++] = address;
        if (worker->outbox_count >= worker->outbox_limit) {
            size_t posted = worker->outbox_count, fresh = 0;
            GD_TRY(gd_worker_post(worker, &fresh));
            if (posted >= WORTHWHILE_POST && fresh < posted / 2)
                break;
        }
    }
    *used_up = !steps;
    return NULL;
}

struct ghcdebug_error *gd_worker_scout(struct gd_worker *worker, uint64_t steps, bool *used_up)
{
    g_autofree struct scout *scout = g_new0(struct scout, 1);
    scout->worker = worker;
    for (size_t i = worker->outbox_count - MIN(worker->outbox_count, MOST_EDGES);
         i < worker->outbox_count; i++)
        remember(scout, worker->outbox[i]);
    return run(scout, steps, used_up);
}
