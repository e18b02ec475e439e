#include "walk/marks.h"

#include "base/memory.h"

#include <sys/mman.h>

#define BITMAP_BYTES (GD_LIVE_WORDS * sizeof(uint64_t))
#define FRAMES_WORTH_HUGE_PAGES 256
#define PREFETCH_AHEAD 24
/* Each worker pins one, and a call needs two more. */
#define LEAST_FRAMES (GHCDEBUG_MAX_WORKERS + 4)

struct ghcdebug_error *gd_marks_init(struct gd_marks *marks, const struct gd_blocks *blocks,
                                     uint64_t bytes, const char *tmpdir)
{
    size_t frames =
        MAX(MIN(bytes / BITMAP_BYTES, 2 * (uint64_t)blocks->window_count), LEAST_FRAMES);
    *marks = (struct gd_marks){
        .blocks = blocks,
        .windows = g_new0(struct gd_window_marks, blocks->window_count),
        .has_pending = g_new0(uint64_t, blocks->window_count / 64 + 1),
        .pending_blocks = g_malloc0_n(blocks->window_count, sizeof *marks->pending_blocks),
        .owners = g_new0(struct gd_bitmap *, frames),
        .free_frames = g_new(uint32_t, frames),
        .frame_count = frames,
    };
    for (; marks->free_count < frames; marks->free_count++)
        marks->free_frames[marks->free_count] = (uint32_t)(frames - 1 - marks->free_count);
    gd_temp_init(&marks->file, tmpdir);
    GD_TRY(gd_map(frames * BITMAP_BYTES, &marks->frames));
    if (frames >= FRAMES_WORTH_HUGE_PAGES)
        madvise(marks->frames, frames * BITMAP_BYTES, MADV_HUGEPAGE);
    return NULL;
}

void gd_marks_clear(struct gd_marks *marks)
{
    gd_unmap(marks->frames, marks->frame_count * BITMAP_BYTES);
    gd_temp_deinit(&marks->file);
    g_free(marks->windows);
    g_free(marks->has_pending);
    g_free(marks->pending_blocks);
    g_free(marks->owners);
    g_free(marks->free_frames);
}

static uint64_t file_offset(const struct gd_marks *marks, const struct gd_bitmap *bitmap)
{
    return (uint64_t)((const char *)bitmap - (const char *)marks->windows) / sizeof *bitmap *
           BITMAP_BYTES;
}

static void give_up_frame(struct gd_marks *marks, struct gd_bitmap *bitmap)
{
    size_t frame = (size_t)(bitmap->bits - marks->frames[0]) / GD_LIVE_WORDS;
    marks->owners[frame] = NULL;
    marks->free_frames[marks->free_count++] = (uint32_t)frame;
    bitmap->bits = NULL;
}

/* The clock algorithm. Every frame has an owner when this is called. */
static struct ghcdebug_error *evict_one(struct gd_marks *marks)
{
    marks->paging = true;
    for (;;) {
        struct gd_bitmap *bitmap = marks->owners[marks->clock_hand++ % marks->frame_count];
        if (!bitmap->pinned && !bitmap->used_lately) {
            GD_TRY(gd_temp_write(&marks->file, file_offset(marks, bitmap), bitmap->bits,
                                 BITMAP_BYTES));
            bitmap->on_disk = true;
            memset(bitmap->bits, 0, BITMAP_BYTES);
            give_up_frame(marks, bitmap);
            return NULL;
        }
        bitmap->used_lately = false;
    }
}

static struct ghcdebug_error *bring_in(struct gd_marks *marks, struct gd_bitmap *bitmap)
{
    bitmap->used_lately = true;
    if (bitmap->bits)
        return NULL;
    if (!marks->free_count)
        GD_TRY(evict_one(marks));
    uint32_t frame = marks->free_frames[marks->free_count - 1];
    if (bitmap->on_disk)
        GD_TRY(gd_temp_read(&marks->file, file_offset(marks, bitmap), marks->frames[frame],
                            BITMAP_BYTES));
    marks->free_count--;
    marks->owners[frame] = bitmap;
    bitmap->bits = marks->frames[frame];
    return NULL;
}

struct ghcdebug_error *gd_marks_visited(struct gd_marks *marks, uint32_t window,
                                        const uint64_t **visited)
{
    struct gd_bitmap *bitmap = &marks->windows[window].visited;
    if (bitmap->bits || bitmap->on_disk)
        GD_TRY(bring_in(marks, bitmap));
    *visited = bitmap->bits;
    return NULL;
}

/* Another thread may be writing the word, or reusing its frame. */
static bool peek_bit(const uint64_t *bits, uint64_t index)
{
    return bits && __atomic_load_n(&bits[index / 64], __ATOMIC_RELAXED) >> (index % 64) & 1;
}

bool gd_marks_probably_known(const struct gd_marks *marks, uint32_t window, uint64_t address)
{
    const struct gd_window_marks *bitmaps = &marks->windows[window];
    return peek_bit(bitmaps->visited.bits, gd_word_in_window(address)) ||
           peek_bit(bitmaps->pending.bits, gd_word_in_window(address));
}

/* A word of the set of a window's blocks whose pending closures may be taken now. */
static uint64_t ready_blocks(const struct gd_marks *marks, uint32_t window, size_t index)
{
    uint64_t put_off = marks->puts_off_pinned ? marks->blocks->windows[window].pinned[index] : 0;
    return marks->pending_blocks[window][index] & ~put_off;
}

static void note_if_ready(struct gd_marks *marks, uint32_t window)
{
    uint64_t ready = 0;
    for (size_t i = 0; i < GD_BLOCK_SET_WORDS; i++)
        ready |= ready_blocks(marks, window, i);
    marks->has_pending[window / 64] |= (uint64_t)(ready != 0) << (window % 64);
}

static inline void prefetch_bits(const struct gd_marks *marks, uint64_t address)
{
    const struct gd_window_marks *bitmaps =
        &marks->windows[gd_blocks_window(marks->blocks, address)];
    uintptr_t offset = gd_word_in_window(address) / 8;
    __builtin_prefetch((void *)((uintptr_t)bitmaps->visited.bits + offset));
    __builtin_prefetch((void *)((uintptr_t)bitmaps->pending.bits + offset), 1);
}

struct ghcdebug_error *gd_marks_add_pending(struct gd_marks *marks, const uint64_t *addresses,
                                            size_t count, size_t *fresh)
{
    size_t added = 0;
    for (size_t i = 0; i < count;) {
        uint64_t base = addresses[i] - addresses[i] % GD_MEGABLOCK, *pending = NULL;
        uint32_t window = gd_blocks_window(marks->blocks, base);
        /* Leaving out what is visited saves empty sweeps, but is not worth a read of the file. */
        const uint64_t *visited = marks->windows[window].visited.bits;
        if (fresh)
            GD_TRY(gd_marks_visited(marks, window, &visited));
        for (; i < count && addresses[i] - base < GD_MEGABLOCK; i++) {
            uint64_t word = gd_word_in_window(addresses[i]);
            prefetch_bits(marks, addresses[MIN(i + PREFETCH_AHEAD, count - 1)]);
            if (peek_bit(visited, word))
                continue;
            if (!pending) {
                GD_TRY(bring_in(marks, &marks->windows[window].pending));
                pending = marks->windows[window].pending.bits;
                visited = marks->windows[window].visited.bits; /* It may have made room. */
            }
            added += !gd_bit(pending, word);
            gd_set_bit(pending, word);
            gd_set_bit(marks->pending_blocks[window], gd_block_in_window(addresses[i]));
        }
        if (pending && !gd_bit(marks->has_pending, window))
            note_if_ready(marks, window);
    }
    if (fresh)
        *fresh = added;
    return NULL;
}

/* Moves the bits of one block, and tells if any is not visited yet. */
static bool take_block(uint64_t *from, const uint64_t *visited, uint64_t *to, size_t block)
{
    uint64_t any = 0;
    for (size_t i = block * GD_MARKS_PER_BLOCK; i < (block + 1) * GD_MARKS_PER_BLOCK; i++) {
        any |= to[i] = from[i] & ~visited[i];
        from[i] = 0;
    }
    return any;
}

struct ghcdebug_error *gd_marks_take(struct gd_marks *marks, uint32_t window,
                                     struct gd_pending *pending, uint64_t **visited)
{
    struct gd_window_marks *bitmaps = &marks->windows[window];
    GD_TRY(bring_in(marks, &bitmaps->visited));
    bitmaps->visited.pinned = true;
    *visited = bitmaps->visited.bits;
    GD_TRY(bring_in(marks, &bitmaps->pending));
    uint64_t left = 0;
    for (size_t i = 0; i < GD_BLOCK_SET_WORDS; i++) {
        uint64_t ready = pending->blocks[i] = ready_blocks(marks, window, i);
        left |= marks->pending_blocks[window][i] &= ~ready;
        for (; ready; ready &= ready - 1) {
            size_t block = i * 64 + (size_t)__builtin_ctzll(ready);
            if (!take_block(bitmaps->pending.bits, *visited, pending->bits, block))
                gd_clear_bit(pending->blocks, block);
        }
    }
    gd_clear_bit(marks->has_pending, window);
    if (!left) {
        give_up_frame(marks, &bitmaps->pending);
        bitmaps->pending.on_disk = false;
    }
    return NULL;
}

void gd_marks_take_up_pinned(struct gd_marks *marks)
{
    marks->puts_off_pinned = false;
    for (uint32_t window = 0; window < marks->blocks->window_count; window++)
        note_if_ready(marks, window);
}

void gd_marks_return(struct gd_marks *marks, uint32_t window)
{
    marks->windows[window].visited.pinned = false;
}
