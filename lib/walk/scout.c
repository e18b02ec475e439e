/* A list whose cells lie far apart would cost a sweep, and a window's transfer, for each cell. So a
 * scout runs along it with small reads, and only marks what it passes as pending. It visits
 * nothing, so it needs no window to itself, and it may stop anywhere or pass a cell twice. The
 * sweeps that follow find every window full of work. */
#include "walk/walker.h"

#define TRAIL_LENGTH 256
#define MOST_EDGES 16
#define RECENT 4096
#define WORTHWHILE_POST 1024

struct scout {
    struct gd_worker *worker;
    /* The newest ways not yet taken. Older ones are forgotten, as the sweeps will find them. */
    uint64_t trail[TRAIL_LENGTH];
    size_t top, length;
    unsigned edges;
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

static bool is_new(struct scout *scout, uint64_t address)
{
    struct gd_walker *walker = scout->worker->walker;
    uint32_t window = gd_blocks_window(&walker->heap->blocks, address);
    uint64_t *recent = &scout->recent[gd_hash_pointer(address, RECENT)];
    if (window == GD_NO_WINDOW || *recent == address)
        return false;
    *recent = address;
    return !gd_marks_probably_known(&walker->live->marks, window, address);
}

static struct ghcdebug_error *look_past(struct scout *scout, uint64_t address)
{
    struct ghcdebug_reader *reader = scout->worker->reader;
    struct ghcdebug_closure closure;
    uint64_t region;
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
    while (scout->length && steps) {
        uint64_t address = scout->trail[--scout->top % TRAIL_LENGTH];
        scout->length--;
        if (!is_new(scout, address))
            continue;
        steps--;
        /* The sweep that visits a bad closure reports it. */
        struct ghcdebug_error *err = look_past(scout, address);
        if (err && !gd_error_is_local(err))
            return err;
        ghcdebug_error_free(err);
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
