/* The runtime's own counters and limits, which can be read while it runs. They are in the same
 * places in every series. */
#ifndef GD_RTS_LIVE_COUNTERS_H
#define GD_RTS_LIVE_COUNTERS_H

#include "rts/live/runtime.h"

/* The start of a generation. */
struct gd_generation_counters {
    uint32_t number;
    uint64_t blocks, block_count, words;
    uint64_t large_objects, large_blocks, large_words, new_large_words;
    uint64_t compacts, compact_blocks, imports, import_blocks;
    uint64_t most_blocks, threads, weak_list, to;
    uint32_t collections;
};

/* In bytes: +RTS -M or 0, and +RTS -A. */
struct gd_heap_flags {
    uint64_t max_heap, nursery;
};

/* Zeros if they cannot be found. */
struct gd_heap_flags gd_find_heap_flags(const struct gd_runtime *runtime, struct gd_memory *memory);

#endif
