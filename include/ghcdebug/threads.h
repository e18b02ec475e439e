/* The Haskell threads that have not finished, alike ones grouped. The result outlives its heap. */
#ifndef GHCDEBUG_THREADS_H
#define GHCDEBUG_THREADS_H

#include <ghcdebug/heap.h>

struct ghcdebug_threads;

/** Frames that follow each other on a stack, and how often they do so in a row. */
struct ghcdebug_frame_run {
    const char *const *frames; /**< Descriptions, newest first. Several for mutual recursion. */
    uint64_t frame_count;
    uint64_t repeats;
    uint64_t size; /**< Bytes of the whole run. */
};

/** Threads are alike if they have one state, the same runs of frames however often each repeats,
 * and labels that differ at most in their numbers. */
struct ghcdebug_thread_group {
    const char *state; /**< "runnable", "blocked on an MVar", ... */
    uint64_t count;
    uint64_t stack_size; /**< Bytes of all their stack chunks, as a census counts STACK. */
    uint64_t stack_used; /**< The part of that which frames fill. */
    const uint64_t *ids; /**< The lowest thread ids, up to 8, rising. */
    uint64_t id_count;

    /* The rest is of the thread with the most on its stack, and of those the lowest id. */
    uint64_t id;
    uint64_t address;  /**< Its TSO. */
    const char *label; /**< Or NULL. The heap holds labels since GHC 9.6. */
    uint64_t depth;    /**< Its number of frames. */
    /** Newest first. Past 64 runs, one without frames stands for `repeats` frames left out. */
    const struct ghcdebug_frame_run *const *runs;
    uint64_t run_count;
    /** The frame that fills most of its stack, wherever it stands; or NULL. */
    const char *commonest;
    uint64_t commonest_count;
    uint64_t commonest_size;
};

struct ghcdebug_threads_overview {
    uint64_t count;
    uint64_t stack_size;
    uint64_t stack_used;
    bool complete; /**< Every thread and stack could be read to its end. */
};

GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_threads(struct ghcdebug_heap *heap,
                                                          struct ghcdebug_threads **out);
GHCDEBUG_API const struct ghcdebug_threads_overview *
ghcdebug_threads_summary(const struct ghcdebug_threads *threads);
/** By `stack_size`, largest first, and then by lowest id. NULL past the end. */
GHCDEBUG_API const struct ghcdebug_thread_group *
ghcdebug_threads_group(const struct ghcdebug_threads *threads, size_t index);
/** The first `top` groups, or with 0 all. Release it with ghcdebug_free. */
GHCDEBUG_API char *ghcdebug_threads_json(const struct ghcdebug_threads *threads, uint64_t top);
GHCDEBUG_API void ghcdebug_threads_free(struct ghcdebug_threads *threads);

#endif
