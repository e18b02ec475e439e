/* Weighted stacks of named frames, which is what a flame graph shows, and the files that other
 * viewers read them from. Use a collection from one thread at a time. */
#ifndef GHCDEBUG_STACKS_H
#define GHCDEBUG_STACKS_H

#include <ghcdebug/error.h>

struct ghcdebug_stacks;

/** What a stack's weight and count stand for. */
enum ghcdebug_stacks_kind {
    GHCDEBUG_STACKS_HEAP = 0, /**< Bytes, and closures. */
    GHCDEBUG_STACKS_TIME = 1, /**< Nanoseconds, and samples. */
};

enum ghcdebug_stacks_format {
    GHCDEBUG_STACKS_SPEEDSCOPE = 0, /**< "speedscope", .speedscope.json */
    GHCDEBUG_STACKS_PPROF = 1,      /**< "pprof", .pb.gz */
    GHCDEBUG_STACKS_FOLDED = 2,     /**< "folded", .folded: bytes of a heap, or samples of time. */
};

/** Frames with the same name and location are one. Both may hold any bytes. */
struct ghcdebug_stack_frame {
    const char *name;
    const char *location; /**< Such as "src/Main.hs:12:5-20", or NULL. */
};

struct ghcdebug_stack {
    const struct ghcdebug_stack_frame *frames; /**< Outermost first. */
    uint64_t depth;
    uint64_t weight; /**< Of this very stack, without the longer ones that begin with it. */
    uint64_t count;
};

/** `title`, such as the program's name, is copied. */
GHCDEBUG_API struct ghcdebug_stacks *ghcdebug_stacks_new(enum ghcdebug_stacks_kind kind,
                                                         const char *title);
/** Records when they were taken, since 1970, and over how long. Either may be 0. */
GHCDEBUG_API void ghcdebug_stacks_set_time(struct ghcdebug_stacks *stacks, int64_t timestamp_ns,
                                           uint64_t duration_ns);
/** Copies a stack. Equal stacks add up, so memory grows with the distinct ones alone. A stack with
 * no frames is counted under "(unknown)". */
GHCDEBUG_API void ghcdebug_stacks_add(struct ghcdebug_stacks *stacks,
                                      const struct ghcdebug_stack *stack);

/** Return false to stop. The stack is borrowed for the call, and its strings from the collection.
 */
typedef bool ghcdebug_stack_fn(void *context, const struct ghcdebug_stack *stack);
/** Lists each distinct stack that has a weight or a count, once. */
GHCDEBUG_API void ghcdebug_stacks_each(const struct ghcdebug_stacks *stacks,
                                       ghcdebug_stack_fn *each, void *context);

/** The format called `name`, or if that is NULL, the one for the extension of `path`. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_parse_stacks_format(const char *name, const char *path,
                                                                 enum ghcdebug_stacks_format *out);
/** Replaces the file whole or not at all. "-" is standard output. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_stacks_write(const struct ghcdebug_stacks *stacks,
                                                          enum ghcdebug_stacks_format format,
                                                          const char *path);
GHCDEBUG_API void ghcdebug_stacks_free(struct ghcdebug_stacks *stacks);

#endif
