/* A diagnosis: the few things in a heap that look most like a leak, in plain words. */
#ifndef GHCDEBUG_LEAKS_H
#define GHCDEBUG_LEAKS_H

#include <ghcdebug/retainers.h>

struct ghcdebug_leaks;

struct ghcdebug_finding {
    /** The mechanism: "thunk-chain", "lazy-value", "slice", "unread-channel" and so on. The manual
     * lists them, and a later release may add more. "container" is a collection with more entries
     * than it had, to which nothing more specific applies. */
    const char *kind;
    uint64_t size;                    /**< The bytes that it keeps alive, or that it wastes. */
    int64_t growth;                   /**< Since `earlier`, or 0 without it. */
    const char *summary;              /**< What it is, and who holds it. */
    const char *remedy;               /**< What usually cures it. */
    const struct ghcdebug_path *path; /**< To an example of what is kept. */
    const char *field; /**< The nearest field that holds it, "Session.sesToken"; or NULL. */
};

enum ghcdebug_leaks_flag {
    /** Carry on the series that `earlier` ends: growth is since its first heap, and only what goes
     * on growing is a finding. */
    GHCDEBUG_LEAKS_SERIES = 1,
};

struct ghcdebug_leaks_opts {
    uint64_t size;  /**< sizeof this struct. */
    uint64_t limit; /**< Most items in each list. Default 5. */
    /** Least size of a finding, or with `earlier` least growth. The default depends on the kind. */
    uint64_t min_size;
    /** The result for an earlier heap of the program: list only what grew, and rank by growth. */
    const struct ghcdebug_leaks *earlier;
    uint64_t flags; /**< ghcdebug_leaks_flag bits. */
};

/** The result outlives the graph, its heap and `earlier`. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_graph_leaks(struct ghcdebug_graph *graph,
                                                         const struct ghcdebug_leaks_opts *opts,
                                                         struct ghcdebug_leaks **out);

struct ghcdebug_leaks_overview {
    uint64_t size;       /**< The total of a census. */
    int64_t growth;      /**< Since `earlier`, or 0 without it. */
    const char *problem; /**< As that of a census. */
    const char *skipped; /**< What could not be looked for on this target, and why; or NULL. */
    bool complete;       /**< No closure was missed, here or in `earlier`. */
    uint64_t heaps;      /**< How many were compared, or 1. */
};

GHCDEBUG_API const struct ghcdebug_leaks_overview *
ghcdebug_leaks_summary(const struct ghcdebug_leaks *leaks);
/** The likeliest first. NULL past the end. */
GHCDEBUG_API const struct ghcdebug_finding *
ghcdebug_leaks_finding(const struct ghcdebug_leaks *leaks, size_t index);
/** With `earlier`, what has stopped growing: a warm-up, or a fault that wastes no more than it did.
 */
GHCDEBUG_API const struct ghcdebug_finding *
ghcdebug_leaks_settled(const struct ghcdebug_leaks *leaks, size_t index);
/** Data that is large, but shows no sign of a fault. */
GHCDEBUG_API const struct ghcdebug_finding *
ghcdebug_leaks_largest(const struct ghcdebug_leaks *leaks, size_t index);
/** What `ghcdebug leaks --format json` prints. Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_leaks_json(const struct ghcdebug_leaks *leaks);
GHCDEBUG_API void ghcdebug_leaks_free(struct ghcdebug_leaks *leaks);

#endif
