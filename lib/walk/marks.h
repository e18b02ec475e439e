/* Two bitmaps for each window, with a bit per word: the closures visited, and those pending. They
 * share a fixed pool of frames, and the ones not used lately wait in a temporary file. The caller
 * serialises all calls but gd_marks_probably_known. */
#ifndef GD_WALK_MARKS_H
#define GD_WALK_MARKS_H

#include "base/file.h"
#include "heap/parts.h"
#include "walk/walk.h"

/* The words of a bitmap that cover one block. */
#define GD_MARKS_PER_BLOCK (GD_LIVE_WORDS / GD_BLOCKS_PER_MEGABLOCK)

struct gd_bitmap {
    uint64_t *_Atomic bits; /* NULL unless it has a frame. */
    bool on_disk;
    bool pinned;
    bool used_lately;
};

struct gd_window_marks {
    struct gd_bitmap visited, pending;
};

/* What is pending in one window. Only the bits of the listed blocks are set to anything. */
struct gd_pending {
    uint64_t blocks[GD_BLOCK_SET_WORDS];
    uint64_t bits[GD_LIVE_WORDS];
};

struct gd_marks {
    const struct gd_blocks *blocks;
    struct gd_window_marks *windows;
    uint64_t (*pending_blocks)[GD_BLOCK_SET_WORDS]; /* Of each window. */
    uint64_t *has_pending;                          /* A bit per window. */
    bool puts_off_pinned; /* While set, what is pending in pinned blocks is not to be taken. */
    uint64_t (*frames)[GD_LIVE_WORDS];
    struct gd_bitmap **owners; /* Of each frame, or NULL. */
    uint32_t *free_frames;     /* These hold only zeros. */
    size_t frame_count, free_count, clock_hand;
    struct gd_temp file;
    atomic_bool paging; /* Some bitmap has had to make room. */
};

struct ghcdebug_error *gd_marks_init(struct gd_marks *marks, const struct gd_blocks *blocks,
                                     uint64_t bytes, const char *tmpdir);
void gd_marks_clear(struct gd_marks *marks);

/* Marks addresses as pending. Each must be in a window. If `fresh` is not NULL, it counts those
 * that were neither visited nor pending. */
struct ghcdebug_error *gd_marks_add_pending(struct gd_marks *marks, const uint64_t *addresses,
                                            size_t count, size_t *fresh);
/* Moves a window's pending bits to `pending`, and pins its visited bitmap, which is then the
 * caller's alone to write until gd_marks_return. */
struct ghcdebug_error *gd_marks_take(struct gd_marks *marks, uint32_t window,
                                     struct gd_pending *pending, uint64_t **visited);
/* Makes all that was put off pending. */
void gd_marks_take_up_pinned(struct gd_marks *marks);
void gd_marks_return(struct gd_marks *marks, uint32_t window);
/* NULL if nothing in the window was visited. Valid until the next call. */
struct ghcdebug_error *gd_marks_visited(struct gd_marks *marks, uint32_t window,
                                        const uint64_t **visited);

/* Whether an address in this window is visited or pending, as far as memory tells. Only a hint. */
bool gd_marks_probably_known(const struct gd_marks *marks, uint32_t window, uint64_t address);

static inline uint64_t gd_word_in_window(uint64_t address)
{
    return address % GD_MEGABLOCK / GD_WORD;
}

#endif
