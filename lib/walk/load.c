/* How much of a window a sweep fetches. */
#include "base/memory.h"
#include "walk/walker.h"

#define MOST_SINGLE_BLOCKS 64
#define MOST_BLOCK_REQUESTS 4
/* Where a read of one block costs little more than its share of a whole window. */
#define MOST_CHEAP_BLOCKS 192
#define MOST_CHEAP_REQUESTS 128
#define CLOSURES_LOOKED_AHEAD 256

unsigned gd_count_blocks(const uint64_t set[GD_BLOCK_SET_WORDS])
{
    unsigned count = 0;
    for (size_t i = 0; i < GD_BLOCK_SET_WORDS; i++)
        count += (unsigned)__builtin_popcountll(set[i]);
    return count;
}

/* A fragmented heap sends the walk back to a window for a few blocks at a time. */
struct ghcdebug_error *gd_worker_load(struct gd_worker *worker, struct gd_loading *loaded,
                                      bool is_revisit)
{
    const struct ghcdebug_heap *heap = worker->walker->heap;
    bool is_last = worker->walker->only_pinned_left, cheap = gd_fetch_is_cheap(heap);
    bool wants_most =
        !(is_revisit || (cheap && worker->is_fragmented)) ||
        gd_count_blocks(worker->pending.blocks) > (cheap ? MOST_CHEAP_BLOCKS : MOST_SINGLE_BLOCKS);
    loaded->whole = (wants_most && !is_last) || gd_cache_has(heap->cache, loaded->window);
    loaded->requests_left = cheap ? MOST_CHEAP_REQUESTS : MOST_BLOCK_REQUESTS;
    return loaded->whole ? gd_reader_load(worker->reader, loaded->window, &loaded->pane)
                         : gd_reader_load_blocks(worker->reader, loaded->window,
                                                 worker->pending.blocks, !is_last, &loaded->pane);
}

/* The blocks that the head of the queue lacks. */
struct ghcdebug_error *gd_worker_load_more(struct gd_worker *worker, struct gd_loading *loaded)
{
    uint64_t wanted[GD_BLOCK_SET_WORDS] = {0};
    for (size_t i = worker->head; i < MIN(worker->tail, worker->head + CLOSURES_LOOKED_AHEAD);
         i++) {
        uint64_t block = worker->queue[i % GD_WINDOW_WORDS] * GD_WORD / GD_BLOCK;
        if (!loaded->pane->blocks[block])
            gd_set_bit(wanted, block);
    }
    loaded->whole = !loaded->requests_left--;
    return loaded->whole
               ? gd_reader_load(worker->reader, loaded->window, &loaded->pane)
               : gd_reader_load_blocks(worker->reader, loaded->window, wanted, true, &loaded->pane);
}

/* An estimate, from two samples of each block. */
bool gd_worker_met_few_blocks(const struct gd_worker *worker, uint32_t number)
{
    const struct gd_window *window = &worker->walker->heap->blocks.windows[number];
    unsigned met = 0;
    for (size_t first = 0; first < GD_LIVE_WORDS; first += GD_MARKS_PER_BLOCK)
        met += worker->visited[first] || worker->visited[first + GD_MARKS_PER_BLOCK / 2];
    return met * 3 < gd_count_blocks(window->in_use) - gd_count_blocks(window->pinned);
}
