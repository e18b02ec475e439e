/* How the walk works.
 *
 * A worker takes a window that has pending closures, and sweeps it: it visits them, and all that
 * they reach inside the window, without a lock. Pointers that leave the window gather in its
 * outbox, and become pending bits of their own windows. Windows are taken like floors by a lift,
 * so a heap that the collector copied is read about once. Static closures have no window, and wait
 * on a shared stack. Weak pointers wait until all else is done, as they do in the collector.
 *
 * Pinned blocks hold byte arrays, which lead nowhere, and are pointed to from everywhere. So they
 * are left out until the rest is done, and then only the blocks with a header are read, once.
 *
 * When sweeps keep finding almost nothing, the data is a scattered chain: see scout.c. */
#ifndef GD_WALK_WALKER_H
#define GD_WALK_WALKER_H

#include "heap/reader.h"
#include "walk/marks.h"

#define GD_WINDOW_WORDS (GD_MEGABLOCK / GD_WORD)
#define GD_TALLY_LINES 4096
#define GD_MOST_LISTED 256
#define GD_RECENT_STATICS 4096
/* The outbox always has room for the pointers of one closure that fits a block. */
#define GD_OUTBOX_SLACK (GD_BLOCK / GD_WORD)

struct gd_live {
    GMutex lock;
    struct gd_marks marks;
    GArray *statics; /* In the order found, and sorted at the end. */
};

/* Where a closure's size comes from. */
enum gd_sizing {
    GD_SIZED_BY_INFO,
    GD_SIZED_IN_BYTES,
    GD_SIZED_IN_POINTERS,
    GD_SIZED_WITH_CARDS
};

/* Counts the small closures of one info table: those of a fixed outline, or arrays. */
struct gd_tally_line {
    uint64_t pointer; /* In an empty line, one that belongs in another. */
    uint64_t count;
    uint64_t bytes; /* This and `max` are kept only for arrays. */
    uint16_t max, size, pointers;
    uint8_t first_pointer, sizing;
};

struct gd_worker {
    struct gd_walker *walker;
    unsigned number;
    GThread *thread;
    struct ghcdebug_reader *reader;
    GArray *by_info;                   /* Of struct ghcdebug_stats. */
    struct ghcdebug_error *failure;    /* From inside an edge callback. */
    uint64_t heap_bytes, static_bytes; /* Of the closures that the inner loop left to it. */

    /* The window being swept. Between sweeps `base` matches no address. */
    uint64_t base;
    uint64_t *visited;
    size_t head, tail;  /* Of `queue`. */
    bool is_fragmented; /* Its last first sweep of a window met closures in few of the blocks. */

    struct gd_range span; /* Of all the windows. */
    uint64_t *outbox;
    size_t outbox_count, outbox_limit;

    uint64_t recent_statics[GD_RECENT_STATICS];
    struct gd_tally_line lines[GD_TALLY_LINES];
    const struct ghcdebug_info *line_infos[GD_TALLY_LINES];
    struct gd_simple listed[GD_MOST_LISTED];
    struct gd_pending pending;
    /* A ring of words that are marked but not yet visited. First in, first out is the order in
     * which the collector laid them out, and lets the processor work on several at once. */
    uint32_t queue[GD_WINDOW_WORDS];
};

struct gd_walker {
    struct ghcdebug_heap *heap;
    bool with_statics;
    ghcdebug_visit_fn *visit;
    gd_batch_fn *visit_batch;
    void *context;
    struct gd_worker *workers[GHCDEBUG_MAX_WORKERS];
    unsigned worker_count;
    size_t outbox_capacity;

    /* The lock in `live` guards the rest. */
    struct gd_live *live;
    GCond changed;
    GHashTable *known_statics;
    size_t statics_visited, statics_sorted;
    struct gd_queue *weaks;  /* Pairs: a weak pointer, and the value that is its key or else 0. */
    GArray *watched, *woken; /* NULL but in gd_walker_drain_chains. */
    uint64_t missed;
    struct ghcdebug_error *problem, *failure;

    uint64_t *owned, *ever_swept; /* A bit per window. */
    unsigned running, idle, scouts;
    bool drained;
    bool only_pinned_left;
    uint32_t position, read_ahead;
    int direction;
    uint64_t sweeps, poor_streak, scout_steps, windows_swept, progress_due_ns;
};

#define GD_NO_BASE (UINT64_C(1) << 63)
#define GD_WALK_PHASE "walking the heap"

/* walk.c */
struct ghcdebug_error *gd_walker_is_alive(struct gd_walker *walker, uint64_t address, bool *alive);
struct ghcdebug_error *gd_walker_reach_weak_fields(struct gd_walker *walker, uint64_t address,
                                                   bool key_alive);
/* weak_chains.c: drains, and goes on through each weak pointer whose key comes to life. */
struct ghcdebug_error *gd_walker_drain_chains(struct gd_walker *walker);
/* With the lock, after a sweep of that many closures, while keys are `watched`. */
void gd_worker_notice_keys(struct gd_worker *worker, uint64_t base, uint64_t swept);
/* doubts.c: after a walk from all the roots, counts the source's doubts as missed if they matter.
 */
struct ghcdebug_error *gd_walker_check_doubts(struct gd_walker *walker);

/* sweep.c */
struct ghcdebug_error *gd_worker_new(struct gd_walker *walker, unsigned number,
                                     struct gd_worker **out);
/* Adds its counts to `totals`, an array of struct ghcdebug_stats by info index. */
void gd_worker_finish(struct gd_worker *worker, GArray *totals);
/* Sees to it that a closure is visited. */
struct ghcdebug_error *gd_worker_reach(struct gd_worker *worker, uint64_t pointer);
/* Visits `pending` of a window whose `visited` is set, and counts the closures. */
struct ghcdebug_error *gd_worker_sweep(struct gd_worker *worker, uint32_t window, bool is_revisit,
                                       uint64_t *swept);
struct ghcdebug_error *gd_worker_visit(struct gd_worker *worker, uint64_t address);

/* load.c */
/* The window being swept, of which the worker may have fetched only some blocks. */
struct gd_loading {
    uint32_t window;
    const struct gd_pane *pane;
    unsigned requests_left; /* For single blocks, before the whole window is the better bet. */
    bool whole;
};
unsigned gd_count_blocks(const uint64_t set[GD_BLOCK_SET_WORDS]);
struct ghcdebug_error *gd_worker_load(struct gd_worker *worker, struct gd_loading *loaded,
                                      bool is_revisit);
struct ghcdebug_error *gd_worker_load_more(struct gd_worker *worker, struct gd_loading *loaded);
bool gd_worker_met_few_blocks(const struct gd_worker *worker, uint32_t number);

/* schedule.c. All of these take the lock. */
/* Visits all that is pending, and all that it reaches but for the fields of weak pointers. */
struct ghcdebug_error *gd_walker_drain(struct gd_walker *walker);
/* Empties the outbox. `fresh` is as in gd_marks_add_pending. */
struct ghcdebug_error *gd_worker_post(struct gd_worker *worker, size_t *fresh);
struct ghcdebug_error *gd_walker_add_weak(struct gd_walker *walker, uint64_t address);
/* Counts and frees an error that spoils one closure. Any other is returned. */
struct ghcdebug_error *gd_walker_tolerate(struct gd_walker *walker, struct ghcdebug_error *err);

/* scout.c: runs ahead from the end of the outbox for up to `steps` closures, and tells if it took
 * them all. */
struct ghcdebug_error *gd_worker_scout(struct gd_worker *worker, uint64_t steps, bool *used_up);

#endif
