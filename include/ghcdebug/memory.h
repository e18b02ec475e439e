/* Why a program's resident size is larger than its live heap. The result outlives its heap. */
#ifndef GHCDEBUG_MEMORY_H
#define GHCDEBUG_MEMORY_H

#include <ghcdebug/retainers.h>

struct ghcdebug_memory;

enum ghcdebug_part {
    GHCDEBUG_PART_LIVE = 0,      /**< The total of a census. */
    GHCDEBUG_PART_GARBAGE = 1,   /**< Dead, and not yet collected. */
    GHCDEBUG_PART_NURSERY = 2,   /**< The allocation area, less what lives in it. */
    GHCDEBUG_PART_PINNED = 3,    /**< Lost around the live objects of pinned blocks. */
    GHCDEBUG_PART_MEGABLOCK = 4, /**< Free blocks in megablocks that are partly in use. */
    GHCDEBUG_PART_FREE = 5,      /**< Free megablocks that the runtime keeps. */
    GHCDEBUG_PART_OVERHEAD = 6,  /**< Block descriptors, and the unfilled ends of blocks. */
    GHCDEBUG_PART_RETURNED = 7,  /**< Given back to the kernel, which has not yet taken it. */
    GHCDEBUG_PART_NOT_RESIDENT =
        8,                     /**< Negative: of the above, what is untouched or swapped out. */
    GHCDEBUG_PART_OUTSIDE = 9, /**< Outside the Haskell heap: malloc, code, C stacks. */
    /** Exists only for a target that cannot tell those two parts apart, which are then unknown. */
    GHCDEBUG_PART_RETURNED_OR_OUTSIDE = 10,
};

struct ghcdebug_memory_portion {
    const char *name;    /**< "live", "pinned-fragmentation", ... */
    const char *meaning; /**< A few words for people. */
    int64_t size;
    bool known; /**< If not, the target does not tell it, and `size` is 0. */
};

/** Bucket i counts what is more than i tenths full of live data, and at most i + 1; bucket 0 also
 * what is empty. */
#define GHCDEBUG_BUCKETS 10

struct ghcdebug_memory_overview {
    uint64_t total; /**< The sum of the parts: the resident size, or else the heap's size. */
    bool total_is_rss;
    bool complete; /**< No closure was missed. One that was counts as garbage. */
    uint64_t pinned_blocks[GHCDEBUG_BUCKETS]; /**< The 4 KiB blocks that pinned objects keep. */
    uint64_t megablocks[GHCDEBUG_BUCKETS];    /**< Those that are in use. */
    /** Pinned blocks that are kept by live objects which fill at most a quarter of them. */
    uint64_t sparse_blocks;
    uint64_t sparse_survivors; /**< Those objects. */
    uint64_t sparse_lost;      /**< The bytes of those blocks that are not live. */
};

enum ghcdebug_memory_flag {
    /** Also find who holds the survivors. That detaches the heap and builds its graph. */
    GHCDEBUG_MEMORY_KEEPERS = 1,
};

struct ghcdebug_memory_opts {
    uint64_t size;  /**< sizeof this struct. */
    uint64_t flags; /**< ghcdebug_memory_flag bits. */
};

GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_memory(struct ghcdebug_heap *heap,
                                                         const struct ghcdebug_memory_opts *opts,
                                                         struct ghcdebug_memory **out);
GHCDEBUG_API const struct ghcdebug_memory_overview *
ghcdebug_memory_summary(const struct ghcdebug_memory *memory);
/** `index` is a ghcdebug_part. NULL past the last. */
GHCDEBUG_API const struct ghcdebug_memory_portion *
ghcdebug_memory_part(const struct ghcdebug_memory *memory, size_t index);
/** Who holds the survivors. NULL unless it was asked for and at least 256 KiB are lost. */
GHCDEBUG_API const struct ghcdebug_retainers *
ghcdebug_memory_keepers(const struct ghcdebug_memory *memory);
/** Whether the address lies in one of the `sparse_blocks`. Safe from any thread. */
GHCDEBUG_API bool ghcdebug_memory_is_sparse(const struct ghcdebug_memory *memory, uint64_t address);
/** As `ghcdebug memory` writes it. Release it with ghcdebug_free. */
GHCDEBUG_API char *ghcdebug_memory_json(const struct ghcdebug_memory *memory);
GHCDEBUG_API void ghcdebug_memory_free(struct ghcdebug_memory *memory);

#endif
