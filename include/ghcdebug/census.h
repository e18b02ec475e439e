/* A census adds up the live closures by key. It owns its keys, and outlives its heap. */
#ifndef GHCDEBUG_CENSUS_H
#define GHCDEBUG_CENSUS_H

#include <ghcdebug/heap.h>
#include <ghcdebug/walk.h>

struct ghcdebug_census;
struct ghcdebug_target;

/** All zero is the identity. Count and size are negative only after a subtraction. */
struct ghcdebug_stats {
    int64_t count;
    int64_t size; /**< Bytes. */
    int64_t max;  /**< The size of the largest closure. */
};

/** The stats of one closure. */
GHCDEBUG_API struct ghcdebug_stats ghcdebug_stats_of(uint64_t size);
/** A corrupt heap can claim any sizes, so sums wrap and do not overflow. */
GHCDEBUG_API struct ghcdebug_stats ghcdebug_stats_merge(struct ghcdebug_stats a,
                                                        struct ghcdebug_stats b);

enum ghcdebug_by {
    GHCDEBUG_BY_CLOSURE_TYPE = 0, /**< As +RTS -hT. */
    GHCDEBUG_BY_TWO_LEVEL = 1,    /**< key[child,child] */
    GHCDEBUG_BY_MODULE = 2,
    GHCDEBUG_BY_PACKAGE = 3,
    GHCDEBUG_BY_INFO_TABLE = 4,
    GHCDEBUG_BY_SOURCE = 5,
    GHCDEBUG_BY_COST_CENTRE = 6, /**< Needs a program built with -prof. */
    GHCDEBUG_BY_TYPE = 7,        /**< Needs -finfo-table-map or -prof. */
};

/** Reads the argument of `--by`, such as "two-level". */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_parse_by(const char *text, enum ghcdebug_by *out);

/** What a classifier fills in. Borrowed for one call. */
struct ghcdebug_class {
    const char *key; /**< Leave it NULL to skip the closure. It is copied when you return. */
    void *value;     /**< `value_size` zeroed bytes. */
    char *buffer;    /**< Room to build a key in. */
    size_t buffer_size;
};

/** Errors are treated as those of a ghcdebug_visit_fn. */
typedef struct ghcdebug_error *
ghcdebug_classify_fn(void *context, const struct ghcdebug_visit *visit, struct ghcdebug_class *out);
/** Must be associative and commutative. Values are plain bytes, which the library copies. */
typedef void ghcdebug_merge_fn(void *context, void *into, const void *from);

struct ghcdebug_census_opts {
    uint64_t size;         /**< sizeof this struct. */
    uint64_t flags;        /**< ghcdebug_walk_flag bits. */
    const uint64_t *roots; /**< Start from these pointers alone. Default: all the roots. */
    uint64_t root_count;
    uint64_t by;                    /**< A ghcdebug_by. */
    ghcdebug_classify_fn *classify; /**< Your own keys, in place of `by`. */
    ghcdebug_merge_fn *merge;       /**< Needed with `value_size`. */
    uint64_t value_size;            /**< Of a value of your own beside each key's stats. */
    void *context;                  /**< For `classify` and `merge`. It must outlive the census. */
};

/** Succeeds even if part of the heap could not be decoded: check `complete` in the summary. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_census(struct ghcdebug_heap *heap,
                                                         const struct ghcdebug_census_opts *opts,
                                                         struct ghcdebug_census **out);
/** Freezes the target, takes a census and lets go. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_target_census(struct ghcdebug_target *target,
                                                           const struct ghcdebug_census_opts *opts,
                                                           struct ghcdebug_census **out);

struct ghcdebug_summary {
    const struct ghcdebug_facts *facts; /**< Of the heap that it was taken from. */
    struct ghcdebug_stats total;
    uint64_t missed;     /**< How many closures could not be decoded, or followed to their end. */
    const char *problem; /**< What went wrong with the first of them, and where; or NULL. */
    bool complete;       /**< Nothing was missed. */
};

struct ghcdebug_entry {
    const char *key;
    struct ghcdebug_stats stats;
    const void *value; /**< The merged value of a custom census, or NULL. */
    /** A two-level key taken apart: the closure's key, then its children's. Otherwise empty. */
    const char *const *parts;
    uint64_t part_count;
    uint64_t repeats; /**< For an array whose elements all have the key parts[1], its length. */
};

/** These results are valid until the census is changed or freed. */
GHCDEBUG_API const struct ghcdebug_summary *
ghcdebug_census_summary(const struct ghcdebug_census *census);
GHCDEBUG_API size_t ghcdebug_census_length(const struct ghcdebug_census *census);
/** Entries are sorted by size, largest first, and then by key. NULL past the end. */
GHCDEBUG_API const struct ghcdebug_entry *
ghcdebug_census_entry(const struct ghcdebug_census *census, size_t index);
/** NULL if it has no such key. */
GHCDEBUG_API const struct ghcdebug_entry *ghcdebug_census_find(const struct ghcdebug_census *census,
                                                               const char *key);

/** What `census --format json` prints. Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_census_json(const struct ghcdebug_census *census);

/** An empty census, the identity of ghcdebug_census_merge(). */
GHCDEBUG_API struct ghcdebug_census *ghcdebug_census_new(void);
GHCDEBUG_API void ghcdebug_census_add(struct ghcdebug_census *census, const char *key,
                                      struct ghcdebug_stats stats);
/** The same, for a language that cannot pass a struct. */
GHCDEBUG_API void ghcdebug_census_add_stats(struct ghcdebug_census *census, const char *key,
                                            int64_t count, int64_t size, int64_t max);
/** Fails if the two have custom values of different kinds. An empty `into` takes over the facts. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_census_merge(struct ghcdebug_census *into,
                                                          const struct ghcdebug_census *from);
/** Leaves the growth since `earlier`, without the keys that did not change. Each max and custom
 * value stays that of `later`. */
GHCDEBUG_API void ghcdebug_census_subtract(struct ghcdebug_census *later,
                                           const struct ghcdebug_census *earlier);
GHCDEBUG_API void ghcdebug_census_free(struct ghcdebug_census *census);

#endif
