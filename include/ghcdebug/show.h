/* Values as Haskell would print them, without forcing anything. */
#ifndef GHCDEBUG_SHOW_H
#define GHCDEBUG_SHOW_H

#include <ghcdebug/closure.h>

#define GHCDEBUG_MAX_SHOW_DEPTH 500
#define GHCDEBUG_MAX_SHOW_LENGTH (16 << 20)

enum ghcdebug_show_flag {
    /** For a value that stands beside what ghcdebug_describe_value calls it: `1 2`, not `Rec 1 2`.
     */
    GHCDEBUG_SHOW_UNNAMED = 1,
};

struct ghcdebug_show_opts {
    uint64_t size;  /**< sizeof this struct. */
    uint64_t depth; /**< Levels of nesting, up to 500. Default 8. */
    uint64_t
        width; /**< Elements of a list, map or array; ten times as many characters. Default 20. */
    uint64_t length; /**< Bytes of text, after which comes "...". Default 2,000. */
    uint64_t flags;  /**< ghcdebug_show_flag bits. */
};

/** One line, such as `Rec 1 "two" [Just 3.0,<thunk Main.go>,...]`. What is not a value, or cannot
 * be read, stands in <>. Refused on a redacted heap. Release the result with free(). */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_show(struct ghcdebug_reader *reader, uint64_t pointer,
                                                  const struct ghcdebug_show_opts *opts,
                                                  char **out);
/** Several values, as `ghcdebug show --format json` prints them. Release it with ghcdebug_free. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_show_json(struct ghcdebug_reader *reader,
                                                       const uint64_t *pointers, size_t count,
                                                       const struct ghcdebug_show_opts *opts,
                                                       char **out);

/** Finds up to `capacity` live closures whose key, constructor or description matches `pattern`, in
 * which * and ? are wildcards: the largest, and of those the lowest in memory. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_examples(struct ghcdebug_heap *heap,
                                                           const char *pattern, uint64_t *addresses,
                                                           size_t capacity, size_t *count);

#endif
