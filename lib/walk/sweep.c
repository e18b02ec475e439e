/* Visiting the closures of one window. */
#include "base/cursor.h"
#include "base/memory.h"
#include "walk/walker.h"

/* Small enough for the processor's cache. The whole outbox is used only once bitmaps are paged. */
#define USUAL_OUTBOX_LIMIT 4096
#define REFILL_CLOSURES 256
#define PREFETCH_BYTES 1024
#define MOST_STATIC_BYTES (1024 * GD_MIB)

#define INLINED static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(condition, 0)

static inline size_t line_of(uint64_t info_pointer)
{
    return info_pointer / GD_WORD % GD_TALLY_LINES;
}

static size_t worker_bytes(const struct gd_walker *walker)
{
    return sizeof(struct gd_worker) +
           (walker->outbox_capacity + GD_OUTBOX_SLACK) * sizeof(uint64_t);
}

struct ghcdebug_error *gd_worker_new(struct gd_walker *walker, unsigned number,
                                     struct gd_worker **out)
{
    struct gd_worker *worker;
    GD_TRY(gd_map(worker_bytes(walker), &worker));
    worker->walker = walker;
    worker->number = number;
    worker->reader = gd_reader_new(walker->heap);
    worker->by_info = g_array_new(FALSE, TRUE, sizeof(struct ghcdebug_stats));
    worker->base = GD_NO_BASE;
    worker->span = (struct gd_range){walker->heap->blocks.low, walker->heap->blocks.span};
    worker->outbox = (uint64_t *)(worker + 1);
    worker->outbox_limit = MIN(USUAL_OUTBOX_LIMIT, walker->outbox_capacity);
    memset(worker->recent_statics, 0xff, sizeof worker->recent_statics);
    worker->lines[line_of(0)].pointer = GD_WORD;
    *out = worker;
    return NULL;
}

static inline void add_stats(GArray *by_info, uint32_t index, uint64_t count, uint64_t size,
                             uint64_t max)
{
    if (index >= by_info->len)
        g_array_set_size(by_info, index + 1);
    struct ghcdebug_stats *stats = &g_array_index(by_info, struct ghcdebug_stats, index);
    stats->count += (int64_t)count;
    stats->size = (int64_t)((uint64_t)stats->size + size);
    stats->max = MAX(stats->max, (int64_t)max);
}

static void add_line(struct gd_worker *worker, size_t index)
{
    const struct gd_tally_line *line = &worker->lines[index];
    if (line->count)
        add_stats(worker->by_info, worker->line_infos[index]->index, line->count,
                  line->bytes + line->count * line->size, MAX(line->max, line->size));
}

void gd_worker_finish(struct gd_worker *worker, GArray *totals)
{
    for (size_t i = 0; i < GD_TALLY_LINES; i++)
        add_line(worker, i);
    for (uint32_t i = 0; i < worker->by_info->len; i++) {
        struct ghcdebug_stats stats = g_array_index(worker->by_info, struct ghcdebug_stats, i);
        add_stats(totals, i, (uint64_t)stats.count, (uint64_t)stats.size, (uint64_t)stats.max);
    }
    g_array_unref(worker->by_info);
    gd_reader_free(worker->reader);
    gd_unmap(worker, worker_bytes(worker->walker));
}

/* Other threads read the bitmap for hints, hence the atomic store. It costs nothing. */
static inline bool mark(uint64_t *visited, uint64_t word)
{
    uint64_t bits = visited[word / 64], bit = UINT64_C(1) << (word % 64);
    __atomic_store_n(&visited[word / 64], bits | bit, __ATOMIC_RELAXED);
    return !(bits & bit);
}

static void unmark(uint64_t *visited, uint64_t word)
{
    uint64_t bits = visited[word / 64], bit = UINT64_C(1) << (word % 64);
    __atomic_store_n(&visited[word / 64], bits & ~bit, __ATOMIC_RELAXED);
}

/* For a pointer that leaves the window. Most static closures are met over and over. */
INLINED void send_out(struct gd_worker *worker, uint64_t address)
{
    if (address - worker->span.address >= worker->span.size) {
        uint64_t *recent = &worker->recent_statics[address / GD_WORD % GD_RECENT_STATICS];
        if (!RARELY(*recent != address))
            return;
        *recent = address;
    }
    worker->outbox[worker->outbox_count++] = address;
}

struct ghcdebug_error *gd_worker_reach(struct gd_worker *worker, uint64_t pointer)
{
    uint64_t address = gd_untag(pointer);
    if (address - worker->base < GD_MEGABLOCK && worker->base != GD_NO_BASE) {
        if (mark(worker->visited, gd_word_in_window(address)))
            worker->queue[worker->tail++ % GD_WINDOW_WORDS] = (uint32_t)gd_word_in_window(address);
    } else {
        send_out(worker, address);
    }
    return worker->outbox_count >= worker->outbox_limit ? gd_worker_post(worker, NULL) : NULL;
}

static bool follow_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct gd_worker *worker = context;
    if (edge->kind < GHCDEBUG_EDGE_WEAK_KEY)
        worker->failure = gd_worker_reach(worker, edge->target);
    return !worker->failure;
}

static inline struct ghcdebug_error *tell_visitor(struct gd_walker *walker,
                                                  const struct ghcdebug_visit *visit)
{
    struct ghcdebug_error *err = walker->visit(walker->context, visit);
    return err ? gd_walker_tolerate(walker, err) : NULL;
}

static enum gd_sizing sizing_of(enum ghcdebug_type type)
{
    switch (type) {
    case GHCDEBUG_ARR_WORDS:
        return GD_SIZED_IN_BYTES;
    case GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN ... GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
        return GD_SIZED_IN_POINTERS;
    case GHCDEBUG_MUT_ARR_PTRS_CLEAN ... GHCDEBUG_MUT_ARR_PTRS_FROZEN_CLEAN:
        return GD_SIZED_WITH_CARDS;
    default:
        return GD_SIZED_BY_INFO;
    }
}

/* Makes the inner loop able to visit the next closure like this one. Its SRT is reached by now. */
static void learn_outline(struct gd_worker *worker, const struct ghcdebug_info *info)
{
    const struct gd_layout *layout = gd_heap_layout(worker->walker->heap);
    struct gd_outline outline = gd_fixed_outline(layout, gd_info_of(info));
    enum gd_sizing sizing = sizing_of(info->type);
    if (sizing != GD_SIZED_BY_INFO)
        outline.first_pointer =
            layout->header_size + (sizing == GD_SIZED_WITH_CARDS ? 2 : 1) * GD_WORD;
    else if (!outline.size || outline.size > GD_BLOCK)
        return;
    size_t index = line_of(info->pointer);
    add_line(worker, index);
    worker->line_infos[index] = info;
    worker->lines[index] = (struct gd_tally_line){.pointer = info->pointer,
                                                  .size = (uint16_t)outline.size,
                                                  .pointers = (uint16_t)outline.pointers,
                                                  .first_pointer = (uint8_t)outline.first_pointer,
                                                  .sizing = (uint8_t)sizing};
}

/* Corrupt closures that each claim most of the heap would take quadratic time. */
static struct ghcdebug_error *check_room(struct gd_worker *worker,
                                         const struct ghcdebug_closure *closure)
{
    bool is_static = closure->flags & GHCDEBUG_CLOSURE_STATIC;
    uint64_t room = is_static ? MOST_STATIC_BYTES : worker->walker->heap->blocks.bytes_in_use;
    uint64_t *claimed = is_static ? &worker->static_bytes : &worker->heap_bytes;
    if (closure->info->type == GHCDEBUG_COMPACT_NFDATA)
        return NULL;
    if (closure->size > room - *claimed)
        return gd_corrupt(closure->info, closure->address, "overlaps other closures");
    *claimed += closure->size;
    return NULL;
}

static struct ghcdebug_error *visit_any(struct gd_worker *worker, uint64_t address)
{
    struct gd_walker *walker = worker->walker;
    uint64_t region;
    GD_TRY(gd_read_compact_owner(worker->reader, address, &region));
    if (region != address) {
        unmark(worker->visited, gd_word_in_window(address));
        return gd_worker_reach(worker, region);
    }
    struct ghcdebug_closure closure;
    GD_TRY(ghcdebug_read_closure(worker->reader, address, &closure));
    bool is_static = closure.flags & GHCDEBUG_CLOSURE_STATIC;
    GD_TRY(check_room(worker, &closure));
    if (!(closure.flags & GHCDEBUG_CLOSURE_INDIRECTION) && (!is_static || walker->with_statics)) {
        add_stats(worker->by_info, closure.info->index, 1, closure.size, closure.size);
        if (walker->visit)
            GD_TRY(tell_visitor(walker,
                                &(struct ghcdebug_visit){closure, worker->reader, worker->number}));
    }
    if (closure.info->type == GHCDEBUG_WEAK)
        GD_TRY(gd_walker_add_weak(walker, address));
    struct ghcdebug_error *err =
        ghcdebug_closure_edges(worker->reader, &closure, follow_edge, worker);
    if (worker->failure) {
        ghcdebug_error_free(err);
        return g_steal_pointer(&worker->failure);
    }
    if (!err && !is_static)
        learn_outline(worker, closure.info);
    return err;
}

struct ghcdebug_error *gd_worker_visit(struct gd_worker *worker, uint64_t address)
{
    struct ghcdebug_error *err = visit_any(worker, address);
    return err ? gd_walker_tolerate(worker->walker, err) : NULL;
}

/* Of an array, with a size of 0 if it is too large for the inner loop. */
INLINED struct gd_outline array_outline(const struct gd_pane *pane, uint64_t offset,
                                        const struct gd_tally_line *line, uint64_t header)
{
    uint32_t first = line->first_pointer;
    if (offset + first > GD_MEGABLOCK)
        return (struct gd_outline){0};
    uint64_t length = gd_load64(pane->bytes + offset + header), words = length, pointers = length;
    if (line->sizing == GD_SIZED_IN_BYTES) {
        words = (length + GD_WORD - 1) / GD_WORD;
        pointers = 0;
    } else if (line->sizing == GD_SIZED_WITH_CARDS) {
        words = gd_load64(pane->bytes + offset + header + GD_WORD);
    }
    if (length > GD_BLOCK || words > (GD_BLOCK - first) / GD_WORD || pointers > words)
        return (struct gd_outline){0};
    return (struct gd_outline){(uint32_t)(first + words * GD_WORD), first, (uint32_t)pointers};
}

static inline bool is_plain(const struct gd_pane *pane, uint64_t offset, uint64_t size)
{
    return pane->blocks[offset / GD_BLOCK] & pane->blocks[(offset + size - 1) / GD_BLOCK] &
           GD_BLOCK_PLAIN;
}

/* Counts the closure at `offset` if its outline is known and its bytes are at hand. Otherwise the
 * size is 0. */
INLINED struct gd_outline count_known(struct gd_worker *worker, const struct gd_pane *pane,
                                      uint64_t offset, uint64_t info)
{
    struct gd_tally_line *line = &worker->lines[line_of(info)];
    struct gd_outline outline = {line->size, line->first_pointer, line->pointers};
    if (RARELY(line->pointer != info))
        return (struct gd_outline){0};
    if (RARELY(!outline.size)) {
        outline = array_outline(pane, offset, line, worker->reader->access.layout->header_size);
        if (!outline.size || !is_plain(pane, offset, outline.size))
            return (struct gd_outline){0};
        line->bytes += outline.size;
        line->max = (uint16_t)MAX(line->max, outline.size);
    } else if (RARELY(!is_plain(pane, offset, outline.size))) {
        return (struct gd_outline){0};
    }
    line->count++;
    return outline;
}

/* What the inner loop keeps in registers. */
struct sweeping {
    uint64_t base, *visited;
    size_t tail;
};

INLINED void reach(struct gd_worker *worker, struct sweeping *at, uint64_t pointer)
{
    uint64_t word = (pointer - at->base) / GD_WORD;
    if (word >= GD_WINDOW_WORDS)
        send_out(worker, gd_untag(pointer));
    else if (mark(at->visited, word))
        worker->queue[at->tail++ % GD_WINDOW_WORDS] = (uint32_t)word;
}

/* The inner loop: visits the queue until it is empty, the outbox is full, or its head needs more
 * than a known outline. If it `lists` the closures, it also ends when that list is full. Returns
 * how many it visited. */
INLINED size_t visit_simple(struct gd_worker *worker, const struct gd_pane *pane, bool lists)
{
    struct sweeping at = {worker->base, worker->visited, worker->tail};
    const uint8_t *bytes = pane->bytes;
    size_t head = worker->head;
    struct gd_simple *listed = worker->listed;

    while (head != at.tail && worker->outbox_count < worker->outbox_limit) {
        uint64_t offset = worker->queue[head % GD_WINDOW_WORDS] * GD_WORD;
        /* The two words that are most often pointers are loaded before anything says so, as a list
         * waits for them. The empty assembly keeps the compiler from putting that off. */
        uint64_t info = gd_load64(bytes + offset),
                 first = gd_load64(bytes + (offset + GD_WORD) % GD_MEGABLOCK),
                 second = gd_load64(bytes + (offset + 2 * GD_WORD) % GD_MEGABLOCK);
        __asm__("" : "+r"(first), "+r"(second));
        struct gd_outline outline = count_known(worker, pane, offset, info);
        if (RARELY(!outline.size))
            break;
        head++;
        __builtin_prefetch(bytes + (offset + PREFETCH_BYTES) % GD_MEGABLOCK);
        unsigned done = 0;
        if (outline.pointers && outline.first_pointer == GD_WORD) {
            reach(worker, &at, first);
            if (++done < outline.pointers) {
                reach(worker, &at, second);
                done++;
            }
        }
        for (; done < outline.pointers; done++)
            reach(worker, &at, gd_load64(bytes + offset + outline.first_pointer + done * GD_WORD));
        if (lists) {
            *listed++ =
                (struct gd_simple){worker->line_infos[line_of(info)], (uint32_t)offset, outline};
            if (listed == worker->listed + GD_MOST_LISTED)
                break;
        }
    }
    size_t count = head - worker->head;
    worker->head = head;
    worker->tail = at.tail;
    return count;
}

/* Each of these two has all the registers to itself. */
static __attribute__((noinline)) void count_simple(struct gd_worker *worker,
                                                   const struct gd_pane *pane)
{
    visit_simple(worker, pane, false);
}

static __attribute__((noinline)) size_t list_simple(struct gd_worker *worker,
                                                    const struct gd_pane *pane)
{
    return visit_simple(worker, pane, true);
}

static struct ghcdebug_error *tell_each(struct gd_walker *walker, const struct gd_batch *batch)
{
    struct ghcdebug_visit visit = {.reader = batch->reader, .worker = batch->worker};
    for (const struct gd_simple *one = batch->closures; one < batch->closures + batch->count;
         one++) {
        visit.closure = (struct ghcdebug_closure){batch->pane->address + one->offset,
                                                  one->outline.size, one->info, 0};
        GD_TRY(tell_visitor(walker, &visit));
    }
    return NULL;
}

static struct ghcdebug_error *tell_simple(struct gd_worker *worker, const struct gd_pane *pane)
{
    struct gd_walker *walker = worker->walker;
    struct gd_batch batch = {worker->reader, worker->number, pane, worker->listed, 0};
    do {
        batch.count = list_simple(worker, pane);
        GD_TRY(walker->visit_batch ? walker->visit_batch(walker->context, &batch)
                                   : tell_each(walker, &batch));
    } while (batch.count == GD_MOST_LISTED);
    return NULL;
}

/* Moves the pending closures of the next few blocks to the queue, and tells if it has any. */
static bool refill_queue(struct gd_worker *worker)
{
    struct gd_pending *pending = &worker->pending;
    size_t tail = worker->tail;
    for (size_t set = 0; set < GD_BLOCK_SET_WORDS; set++) {
        for (uint64_t *left = &pending->blocks[set]; *left && tail - worker->head < REFILL_CLOSURES;
             *left &= *left - 1) {
            size_t first = (set * 64 + (size_t)__builtin_ctzll(*left)) * GD_MARKS_PER_BLOCK;
            for (size_t i = first; i < first + GD_MARKS_PER_BLOCK; i++) {
                uint64_t *visited = &worker->visited[i], bits = pending->bits[i] & ~*visited;
                __atomic_store_n(visited, *visited | bits, __ATOMIC_RELAXED);
                for (; bits; bits &= bits - 1)
                    worker->queue[tail++ % GD_WINDOW_WORDS] =
                        (uint32_t)(i * 64) + (uint32_t)__builtin_ctzll(bits);
            }
        }
    }
    worker->tail = tail;
    return worker->head < tail;
}

/* Turns the head of the queue back into a pending closure, if its block is one that waits. */
static bool put_off(struct gd_worker *worker, const struct gd_loading *loaded, uint64_t offset)
{
    const struct gd_marks *marks = &worker->walker->live->marks;
    if (!marks->puts_off_pinned || !gd_is_pinned(marks->blocks, loaded->window, offset))
        return false;
    unmark(worker->visited, offset / GD_WORD);
    worker->outbox[worker->outbox_count++] = worker->base + offset;
    return true;
}

static struct ghcdebug_error *visit_queue(struct gd_worker *worker, struct gd_loading *loaded)
{
    while (worker->head < worker->tail) {
        if (worker->walker->visit)
            GD_TRY(tell_simple(worker, loaded->pane));
        else
            count_simple(worker, loaded->pane);
        uint64_t offset = worker->queue[worker->head % GD_WINDOW_WORDS] * GD_WORD;
        if (worker->outbox_count >= worker->outbox_limit) {
            GD_TRY(gd_worker_post(worker, NULL));
        } else if (worker->head == worker->tail) {
            break;
        } else if (put_off(worker, loaded, offset)) {
            worker->head++;
        } else if (!loaded->whole && !loaded->pane->blocks[offset / GD_BLOCK]) {
            GD_TRY(gd_worker_load_more(worker, loaded));
        } else {
            worker->head++;
            GD_TRY(gd_worker_visit(worker, worker->base + offset));
        }
    }
    return NULL;
}

struct ghcdebug_error *gd_worker_sweep(struct gd_worker *worker, uint32_t window, bool is_revisit,
                                       uint64_t *swept)
{
    worker->head = worker->tail = *swept = 0;
    if (!gd_count_blocks(worker->pending.blocks))
        return NULL;
    struct gd_loading loaded = {.window = window};
    GD_TRY(gd_worker_load(worker, &loaded, is_revisit));
    worker->base = loaded.pane->address;
    struct ghcdebug_error *err = NULL;
    while (!err && refill_queue(worker))
        err = visit_queue(worker, &loaded);
    if (!is_revisit)
        worker->is_fragmented = gd_worker_met_few_blocks(worker, window);
    worker->base = GD_NO_BASE;
    *swept = worker->head;
    return err;
}
