/* Equal values that could be one. The result outlives its heap. */
#ifndef GHCDEBUG_DUPLICATES_H
#define GHCDEBUG_DUPLICATES_H

#include <ghcdebug/heap.h>

struct ghcdebug_duplicates;

struct ghcdebug_duplicate {
    const char *kind;  /**< "string" (or Text), "bytes" (or ByteString) or "value". */
    const char *key;   /**< Of its first closure, as in a census. */
    const char *value; /**< As ghcdebug_show prints it, cut short. */
    uint64_t count;    /**< Copies. */
    uint64_t size;     /**< Bytes of one copy. */
    uint64_t wasted;   /**< Bytes of all copies but one. */
    uint64_t address;  /**< Of the copy that is lowest in memory. */
};

struct ghcdebug_duplicates_overview {
    uint64_t live;   /**< The total of a census. */
    uint64_t values; /**< How many have more than one copy, listed or not. */
    uint64_t wasted; /**< By all of those. */
    bool complete;   /**< No closure was missed. */
};

#define GHCDEBUG_MAX_DUPLICATES_TOP 10000

struct ghcdebug_duplicates_opts {
    uint64_t size; /**< sizeof this struct. */
    uint64_t top;  /**< How many to list, up to 10,000. Default 20. */
};

/** Works within the memory limit, with temporary files. Refused on a redacted heap. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_heap_duplicates(struct ghcdebug_heap *heap, const struct ghcdebug_duplicates_opts *opts,
                         struct ghcdebug_duplicates **out);
GHCDEBUG_API const struct ghcdebug_duplicates_overview *
ghcdebug_duplicates_summary(const struct ghcdebug_duplicates *duplicates);
/** Most wasted first. NULL past the end. */
GHCDEBUG_API const struct ghcdebug_duplicate *
ghcdebug_duplicates_entry(const struct ghcdebug_duplicates *duplicates, size_t index);
/** As `ghcdebug duplicates --format json` prints it. Release it with ghcdebug_free. */
GHCDEBUG_API char *ghcdebug_duplicates_json(const struct ghcdebug_duplicates *duplicates);
GHCDEBUG_API void ghcdebug_duplicates_free(struct ghcdebug_duplicates *duplicates);

#endif
