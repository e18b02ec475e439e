/* The parts of a heap, for the files of this layer and for the walk's inner loop.
 * Locks are taken in this order: infos, statics, source. */
#ifndef GD_HEAP_PARTS_H
#define GD_HEAP_PARTS_H

#include "base/queue.h"
#include "heap/heap.h"
#include "rts/block.h"
#include "source/mirror.h"

#include <glib.h>
#include <stdatomic.h>

/* blocks.c: the block table, and the windows that it gives. */

/* The words of a set of one window's blocks. */
#define GD_BLOCK_SET_WORDS (GD_BLOCKS_PER_MEGABLOCK / 64)

struct gd_window {
    uint64_t address;
    uint64_t in_use[GD_BLOCK_SET_WORDS];
    uint64_t compact[GD_BLOCK_SET_WORDS];
    uint64_t pinned[GD_BLOCK_SET_WORDS];
};

struct gd_blocks {
    struct gd_window *windows;
    uint32_t window_count;
    uint64_t low, span;   /* The addresses from the first window to the end of the last. */
    uint32_t *by_address; /* For each megablock of the span, its window plus one. */
    uint64_t bytes_in_use;
    GArray *compact_groups;
    struct gd_queue *table;
    struct ghcdebug_error *table_failure; /* Only a caller that lists the table needs to know. */
};

struct ghcdebug_error *gd_blocks_load(struct gd_blocks *blocks, struct gd_source *source);
void gd_blocks_clear(struct gd_blocks *blocks);

static inline uint32_t gd_blocks_window(const struct gd_blocks *blocks, uint64_t address)
{
    uint64_t offset = address - blocks->low;
    return offset < blocks->span ? blocks->by_address[offset >> GD_MEGABLOCK_SHIFT] - 1
                                 : GD_NO_WINDOW;
}

static inline uint64_t gd_block_in_window(uint64_t address)
{
    return address % GD_MEGABLOCK / GD_BLOCK;
}

static inline bool gd_is_pinned(const struct gd_blocks *blocks, uint32_t window, uint64_t address)
{
    uint64_t block = gd_block_in_window(address);
    return blocks->windows[window].pinned[block / 64] >> (block % 64) & 1;
}

/* fetch.c: bytes from the source, or from a copy of it once that is the faster way. */

struct gd_fetch {
    struct gd_mirror *mirror;
    atomic_bool uses_mirror;
    atomic_bool *is_mirrored; /* By window. */
    bool released;
    bool keep_statics;             /* Static pages go into the mirror as they are read. */
    _Atomic uint64_t wasted_ns;    /* On reads that a copy would have saved. */
    _Atomic uint64_t useful_bytes; /* Of the other reads. */
};

/* Reads from the source itself. After its release no bytes exist. */
struct ghcdebug_error *gd_fetch_from_source(struct ghcdebug_heap *heap, struct gd_read *reads,
                                            size_t count);
/* Reads from one window. `wasteful` marks a read that is small or a repeat. */
struct ghcdebug_error *gd_fetch(struct ghcdebug_heap *heap, struct gd_read *reads, size_t count,
                                bool wasteful);
/* One read for each run of blocks in use, into the same place of the MiB at `into`. */
#define GD_MOST_WINDOW_READS (GD_BLOCKS_PER_MEGABLOCK / 2)
size_t gd_window_reads(const struct gd_window *window, uint8_t *into, struct gd_read *reads);
bool gd_fetch_is_cheap(const struct ghcdebug_heap *heap);
bool gd_fetch_is_remote(const struct ghcdebug_heap *heap);
/* Copies all blocks in use to the mirror, through a buffer of this many windows. */
struct ghcdebug_error *gd_mirror_heap(struct ghcdebug_heap *heap, size_t batch);
/* Copies the program's image to the mirror. */
struct ghcdebug_error *gd_mirror_modules(struct ghcdebug_heap *heap);
/* The error for bytes that a read did not get. */
struct ghcdebug_error *gd_unreadable(const struct ghcdebug_heap *heap,
                                     uint64_t address) GD_ERROR_MAKER;

/* cache.c: whole windows, shared by all threads. */

enum gd_block_state {
    GD_BLOCK_ABSENT = 0,
    GD_BLOCK_PLAIN = 1,
    GD_BLOCK_COMPACT = 2
};

/* Room for one window. */
struct gd_pane {
    uint8_t *bytes;
    uint64_t address;
    /* A gd_block_state each. One more stays absent, for a closure that runs off the end. */
    uint8_t blocks[GD_BLOCKS_PER_MEGABLOCK + 1];
    uint32_t window;
    unsigned pins;
    bool loading;
    uint64_t last_use;
};

/* Reads into a pane those of a window's blocks in use that are `wanted`, or all if that is NULL. */
struct ghcdebug_error *gd_pane_fill(struct ghcdebug_heap *heap, struct gd_pane *pane,
                                    uint32_t window, const uint64_t *wanted, bool wasteful);

struct gd_cache;
struct ghcdebug_error *gd_cache_new(struct ghcdebug_heap *heap, unsigned panes,
                                    struct gd_cache **out);
void gd_cache_free(struct gd_cache *cache);
/* While set, windows are loaded without their pinned blocks. No pane may be in use at the call. */
void gd_cache_leave_out_pinned(struct gd_cache *cache, bool leave_out);
/* Pins a window, loading it if need be. `*out` is NULL if every pane is pinned. */
struct ghcdebug_error *gd_cache_pin(struct gd_cache *cache, uint32_t window, struct gd_pane **out);
/* Likewise, but `*out` is NULL too if reading `size` bytes alone is the better bet. */
struct ghcdebug_error *gd_cache_pin_if_worthwhile(struct gd_cache *cache, uint32_t window,
                                                  size_t size, struct gd_pane **out);
/* NULL is allowed. */
void gd_cache_unpin(struct gd_cache *cache, struct gd_pane *pane);
/* Both are hints, which another thread may overtake. The second gives GD_NO_WINDOW for an empty
 * pane. */
bool gd_cache_has(const struct gd_cache *cache, uint32_t window);
uint32_t gd_cache_window_at(const struct gd_cache *cache, unsigned pane);

/* statics.c: memory outside the heap. */

struct gd_statics;
struct gd_statics *gd_statics_new(struct ghcdebug_heap *heap);
void gd_statics_free(struct gd_statics *statics);
/* Makes every later read go to the source again. */
void gd_statics_forget(struct gd_statics *statics);

/* infos.c */

struct gd_infos {
    GMutex lock;
    GHashTable *by_pointer;
    GPtrArray *by_index;
};
void gd_infos_init(struct gd_infos *infos);
void gd_infos_clear(struct gd_infos *infos);

/* roots.c */

struct ghcdebug_error *gd_roots_load(struct ghcdebug_heap *heap);

struct ghcdebug_heap {
    struct gd_source *source;
    GMutex source_lock;
    struct gd_blocks blocks;
    struct gd_fetch fetch;
    struct gd_cache *cache;
    struct gd_statics *statics;
    struct gd_infos infos;
    struct gd_queue *roots;
    struct gd_names *names;
    struct gd_attachment records;
    struct gd_attachment walked; /* The result of the walk that detached it, until the next walk. */
    struct ghcdebug_reader *reader;
    /* How the memory limit is shared out. */
    unsigned cache_panes, workers;
    uint64_t walk_bytes;
    bool withholds_contents;
    bool *open_in_target; /* Cleared on closing. May be NULL. */
};

/* Lets the program go. Only what is in the mirror can be read afterwards. */
struct ghcdebug_error *gd_heap_release(struct ghcdebug_heap *heap);

#endif
