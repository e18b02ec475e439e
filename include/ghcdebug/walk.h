/* Visiting each live closure once, in bounded memory. */
#ifndef GHCDEBUG_WALK_H
#define GHCDEBUG_WALK_H

#include <ghcdebug/closure.h>

enum ghcdebug_walk_flag {
    GHCDEBUG_WALK_STATIC = 1,   /**< Report static closures too. They are always traversed. */
    GHCDEBUG_WALK_SAVED = 2,    /**< Start from the objects given to saveClosures alone. */
    GHCDEBUG_WALK_PARALLEL = 4, /**< Your callbacks may run on several threads at once. */
};

/** No walk has more workers, so an array of this length can hold state for each. */
#define GHCDEBUG_MAX_WORKERS 64

struct ghcdebug_walk_opts {
    uint64_t size;         /**< sizeof this struct. */
    uint64_t flags;        /**< ghcdebug_walk_flag bits. */
    const uint64_t *roots; /**< Start from these pointers alone. Default: all the roots. */
    uint64_t root_count;
};

/** Borrowed for one call. */
struct ghcdebug_visit {
    struct ghcdebug_closure closure;
    struct ghcdebug_reader *reader; /**< For reading this closure or any other. */
    uint64_t worker; /**< No two calls with one number overlap. 0 unless the walk is parallel. */
};

/** An error ends the walk, which returns it. GHCDEBUG_ERR_BAD_CLOSURE and GHCDEBUG_ERR_MISSING are
 * the exception: the walk goes on, and counts them among what it missed. */
typedef struct ghcdebug_error *ghcdebug_visit_fn(void *context, const struct ghcdebug_visit *visit);

/** Visits what the collector would keep, in no fixed order. Indirections are passed through, and a
 * compact region is one closure. If part of the heap cannot be decoded it visits the rest, and then
 * fails with the first such error. Without GHCDEBUG_WALK_PARALLEL, `visit` runs on this thread. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_walk(struct ghcdebug_heap *heap,
                                                  const struct ghcdebug_walk_opts *opts,
                                                  ghcdebug_visit_fn *visit, void *context);

#endif
