/* Retained sizes. A closure dominates those that would be freed if it were gone.
 *
 * The first of these calls on a graph computes its dominators, which takes about as long as
 * building it did. Later calls cost only as much as the part that they look at. */
#ifndef GHCDEBUG_DOMINATORS_H
#define GHCDEBUG_DOMINATORS_H

#include <ghcdebug/graph.h>

struct ghcdebug_dominators;

/** The closure at `address` and all that it dominates. `max` is left 0. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_graph_retained(struct ghcdebug_graph *graph, uint64_t address, struct ghcdebug_stats *out);
/** The nearest closure that dominates it, passing over indirections and static closures other than
 * CAFs; or 0 if none does. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_graph_dominator(struct ghcdebug_graph *graph,
                                                             uint64_t address, uint64_t *out);

enum ghcdebug_dominators_flag {
    GHCDEBUG_DOMINATORS_UNGROUPED = 1, /**< Do not merge alike siblings into one entry. */
    GHCDEBUG_DOMINATORS_UNFOLDED = 2,  /**< Do not fold spines. */
    GHCDEBUG_DOMINATORS_RAW = 4, /**< Know no containers or fields, and go by closures alone. */
};

#define GHCDEBUG_MAX_DOMINATOR_DEPTH 100

struct ghcdebug_dominators_opts {
    uint64_t size;     /**< sizeof this struct. */
    uint64_t flags;    /**< ghcdebug_dominators_flag bits. */
    uint64_t address;  /**< The closure at the top. Default: the whole heap. */
    uint64_t depth;    /**< Levels below the top. Default and most: GHCDEBUG_MAX_DOMINATOR_DEPTH. */
    uint64_t limit;    /**< Most children of one entry. Default 1,000. */
    uint64_t min_size; /**< Least retained bytes of an entry. Default: 1/10,000 of the top's. */
};

/** Alike siblings (its heads), with the spines below them folded in: the inside of a
 * container, the inner nodes of a tree, a chain of thunks. A sibling that is much larger than the
 * others stands alone.
 *
 * `retained` is `size`, plus the `retained` of the children, plus `omitted`. The same holds for
 * the counts, except that a CAF is one in `count` and none in `retained_count`. */
struct ghcdebug_dominator {
    const char *key;  /**< Of the heads, as in a census; "IND_STATIC" for a CAF, "" for the heap. */
    const char *name; /**< For people: "(:)", "CAF Main.table", "thread 4 (worker), running". */
    uint64_t address; /**< Of the largest head, or 0 for the heap. */
    uint64_t heads;
    uint64_t count; /**< The heads and their spines. */
    uint64_t size;  /**< The bytes of those alone. */
    uint64_t retained, retained_count;
    uint64_t omitted, omitted_count; /**< Retained below it, in children that are not listed. */
    const struct ghcdebug_dominator *const *children; /**< Largest first. */
    uint64_t child_count;
    const char *title; /**< In Haskell's terms, with no figures: "envCache: Map". */
    const char *text;  /**< With them: "envCache: Map of 5,000", "value: Main.Claims x 5,000". */
    const char *type;  /**< "Map", for a library's value; otherwise NULL. */
    /** How its owner leads to it, and its length. See ghcdebug_route_step. */
    const char *via, *field;
    int64_t elements;
    bool at_least;
    bool shared; /**< Its owner is not all that keeps it alive, and so is not the entry above. */
};

/** To expand a tree on demand, ask for depth 1, ungrouped, at the `address` of an entry. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_graph_dominators(struct ghcdebug_graph *graph, const struct ghcdebug_dominators_opts *opts,
                          struct ghcdebug_dominators **out);
/** The result owns its entries and their strings, and outlives the graph. */
GHCDEBUG_API const struct ghcdebug_dominator *
ghcdebug_dominators_top(const struct ghcdebug_dominators *dominators);
/** What `ghcdebug dominators --format json` prints. Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_dominators_json(const struct ghcdebug_dominators *dominators);
GHCDEBUG_API void ghcdebug_dominators_free(struct ghcdebug_dominators *dominators);

#endif
