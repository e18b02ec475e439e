/* Why closures are alive: their routes from the roots, and their shortest paths closure by closure.
 */
#ifndef GHCDEBUG_RETAINERS_H
#define GHCDEBUG_RETAINERS_H

#include <ghcdebug/graph.h>
#include <ghcdebug/routes.h>

struct ghcdebug_retainers;
struct ghcdebug_baseline;

/** Alike closures in a row. Indirections, and static closures other than CAFs, are left out. */
struct ghcdebug_step {
    const char *key;  /**< As in a census; "IND_STATIC" for a CAF. */
    const char *name; /**< For people: "(:)", "CAF Main.table", "thread 4 (worker), running". */
    uint64_t address; /**< Of one of them. */
    uint64_t count;   /**< How many closures the paths pass through here. */
    uint64_t cycle;   /**< If not 0, this many steps from here on repeat in turn. */
    uint64_t others;  /**< Closures of other kinds here, in a loop too irregular to spell out. */
};

/** The closures that have one route. `root`, `text` and `steps` are their shortest path, and the
 * last step is theirs. If they have several, it is the one with most bytes. */
struct ghcdebug_path {
    const char *root; /**< What holds the first step, such as "stable pointer"; NULL if that step
                         is a thread or a CAF, and so says it itself. */
    const char *text; /**< The root and the steps in one line. */
    const struct ghcdebug_step *const *steps;
    uint64_t step_count;
    uint64_t count;
    uint64_t size;        /**< Their own bytes. */
    int64_t count_growth; /**< These two are since the baseline, or 0 without one. */
    int64_t growth;
    const struct ghcdebug_route *route; /**< NULL with GHCDEBUG_RETAINERS_RAW. */
};

enum ghcdebug_filter_kind {
    GHCDEBUG_FILTER_KEY = 1,     /**< A census key or its end: "Main.Rec", "Rec", "(:)". */
    GHCDEBUG_FILTER_MODULE = 2,  /**< Of the constructor, or of the code. */
    GHCDEBUG_FILTER_PACKAGE = 3, /**< With its version or without. */
    GHCDEBUG_FILTER_SIZE = 4,    /**< At least `number` bytes. */
    GHCDEBUG_FILTER_ADDRESS = 5, /**< The closure at `number`. */
};

/** A closure must match one filter of each kind that is given, and no inverted one. */
struct ghcdebug_filter {
    uint64_t kind; /**< A ghcdebug_filter_kind. */
    uint64_t inverted;
    const char *text; /**< It may hold the wildcards * and ?. */
    uint64_t number;
};

/** Called by rising address, for the heap closures that pass the filters. It may use the heap's
 * reader, but not the graph. */
typedef bool ghcdebug_select_fn(void *context, const struct ghcdebug_closure *closure);

enum ghcdebug_retainers_flag {
    GHCDEBUG_RETAINERS_RAW = 1, /**< Group by the shape of the shortest path, and not by route. */
};

struct ghcdebug_retainers_opts {
    uint64_t size; /**< sizeof this struct. */
    const struct ghcdebug_filter *filters;
    uint64_t filter_count;
    ghcdebug_select_fn *select; /**< Your own choice. Default: all that pass the filters. */
    void *context;              /**< For `select`. */
    uint64_t limit;             /**< Most paths. Default 10. */
    const struct ghcdebug_baseline *baseline; /**< List the paths that grew since, by growth. */
    uint64_t flags;                           /**< ghcdebug_retainers_flag bits. */
};

GHCDEBUG_API struct ghcdebug_error *
ghcdebug_graph_retainers(struct ghcdebug_graph *graph, const struct ghcdebug_retainers_opts *opts,
                         struct ghcdebug_retainers **out);
/** The route and the shortest path of one closure. The result has one path. The first call on a
 * graph chooses all routes; later ones take only the time to follow theirs. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_graph_path(struct ghcdebug_graph *graph,
                                                        uint64_t address,
                                                        struct ghcdebug_retainers **out);

/** All the closures that were chosen, those on paths past the limit included. */
GHCDEBUG_API struct ghcdebug_stats
ghcdebug_retainers_total(const struct ghcdebug_retainers *retainers);
GHCDEBUG_API size_t ghcdebug_retainers_length(const struct ghcdebug_retainers *retainers);
/** Largest first. NULL past the end. The result owns it, and outlives the graph. */
GHCDEBUG_API const struct ghcdebug_path *
ghcdebug_retainers_path(const struct ghcdebug_retainers *retainers, size_t index);
/** What `ghcdebug retainers --format json` prints. Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_retainers_json(const struct ghcdebug_retainers *retainers);
GHCDEBUG_API void ghcdebug_retainers_free(struct ghcdebug_retainers *retainers);

/** The sizes of a heap's paths, to compare a later heap with. It takes a few MiB at most, and
 * outlives the graph. Give the same filters, `select` and flags to both. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_graph_baseline(struct ghcdebug_graph *graph, const struct ghcdebug_retainers_opts *opts,
                        struct ghcdebug_baseline **out);
GHCDEBUG_API void ghcdebug_baseline_free(struct ghcdebug_baseline *baseline);

/** What `ghcdebug diff --format json` prints: `growth` is `after` less an earlier census, and
 * `grown` was listed with a baseline. Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_diff_json(const struct ghcdebug_census *growth,
                                      const struct ghcdebug_census *after,
                                      const struct ghcdebug_retainers *grown);

#endif
