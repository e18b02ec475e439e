/* A site is one position in the program's data, with all the values that stand there: "the Sessions
 * that are values of the Map in Env.envSessions". The sites form a small tree that follows each
 * closure's owner, so that every closure belongs to one site. A structure that recurs folds back
 * into the site where it began. Mechanisms read this tree, and the graph only for an example. */
#ifndef GD_LEAKS_SITES_H
#define GD_LEAKS_SITES_H

#include "graph/links.h"

enum gd_site_kind {
    GD_SITE_TOP,
    GD_SITE_OUTSIDE, /* The process's memory outside the Haskell heap. It has no closures. */
    GD_SITE_STABLE,  /* This and the next two stand for roots, which are their children. */
    GD_SITE_DYING,   /* What waits for its finalizer to run. */
    GD_SITE_ROOTS,
    GD_SITE_THREAD, /* With its stack. One that has not finished is a child of the top. */
    GD_SITE_CAF,
    GD_SITE_RECORD,  /* A constructor of the program's own. */
    GD_SITE_PLAIN,   /* One of a library that tells nothing, such as Just or a pair. */
    GD_SITE_LIBRARY, /* A value of `type`, with its inside. */
    GD_SITE_THUNK,
    GD_SITE_FUNCTION,
    GD_SITE_BYTES,
    GD_SITE_WEAK,
    GD_SITE_COMPACT,
    GD_SITE_RUNTIME, /* Static code and data, and the runtime's queues. */
};

#define GD_MEASURES 13

union gd_tally {
    struct {
        int64_t size;     /* Bytes, with those of the sites below. */
        int64_t own;      /* Bytes of its own closures. */
        int64_t closures; /* How many those are. */
        int64_t heads;    /* Values that the site above points to. */
        int64_t values;   /* Those, and the ones that folded back. */
        int64_t parts;    /* Values that its own point to and own. */
        int64_t frames;   /* On its threads' stacks. */
        int64_t slices;   /* Those whose buffer is far longer than what is used of it. */
        int64_t sliced;   /* The bytes that they use. */
        int64_t slack;    /* The unused bytes of those buffers. */
        int64_t lost;     /* Its share of the bytes lost in nearly empty pinned blocks. */
        int64_t foreign;  /* ForeignPtrs to memory that came from C. */
        int64_t copies;   /* Bytes of values that are equal to another. */
    };
    int64_t measures[GD_MEASURES];
};

/* Hashes that are the same in every heap. Thunks play no part in them, as they come and go. */
struct gd_position {
    uint64_t whole; /* From the root. */
    uint64_t local; /* From the nearest record or code. */
    uint64_t near;  /* The same, but any code is as good as another. */
};

struct gd_site {
    enum gd_site_kind kind;
    const struct gd_class *class; /* Of its first value. NULL if it has no closures. */
    const struct gd_type *type;
    enum gd_via via;  /* From the site above. */
    uint32_t pointer; /* Of the constructor above. */
    bool is_lazy;     /* It is a thunk, or only thunks keep it. */
    bool is_mutable;  /* Its values have cells or arrays that can be written to. */
    bool recurs;      /* A site below it folded back into it. */
    bool in_cycle;    /* It is on the way from such a site to the one that folded back. */
    uint64_t what;    /* A hash of its kind, and its type or constructor. */
    struct gd_position position;

    uint32_t number, depth;
    struct gd_site *parent;
    struct gd_site *child, *sibling; /* The largest first. */
    uint32_t example;                /* The node of its largest head. */
    uint32_t buffer;                 /* That of one of its `slices`. */

    union gd_tally now;
    union gd_tally change; /* Since the first of the heaps that are compared. */
    int64_t lumped;        /* Bytes below it for which there was no site left. */
    const struct gd_past_site *earlier;

    /* While the tree is made: the nodes that are still to be visited, and their words. */
    uint32_t waiting;
    uint64_t waiting_words;
};

enum gd_kin {
    GD_KIN_WORDS, /* Of all that it owns, itself included. */
    GD_KIN_CHILD, /* The largest that it owns directly. */
    GD_KIN_NEXT,  /* First its sibling, then the next that waits at its site. */
    GD_KINS
};

struct gd_sites {
    struct ghcdebug_graph *graph;
    GPtrArray *all; /* By number, in which a parent comes before its children. Up to GD_SITE_ROOTS,
                     * the number is the kind. */
    struct gd_column *site_of; /* By node. Small. 0 if it was lumped. */
    struct gd_column *family;  /* For each node, the words of gd_kin side by side. */
};

/* Clear it also after a failure. */
struct ghcdebug_error *gd_sites_init(struct gd_sites *sites, struct ghcdebug_graph *graph);
void gd_sites_clear(struct gd_sites *sites);
/* All of them, the largest first, in an array of your own. */
GPtrArray *gd_sites_by_size(const struct gd_sites *sites);

static inline struct gd_site *gd_site_at(const struct gd_sites *sites, uint32_t number)
{
    return sites->all->pdata[number];
}

static inline struct gd_site *gd_site_of(const struct gd_sites *sites, uint32_t node)
{
    return gd_site_at(sites, gd_get_small(sites->site_of, node));
}

static inline uint32_t gd_kin(const struct gd_sites *sites, uint32_t node, enum gd_kin kin)
{
    return gd_get(sites->family, (uint64_t)node * GD_KINS + kin);
}

static inline int64_t gd_owned_size(const struct gd_sites *sites, uint32_t node)
{
    return (int64_t)gd_kin(sites, node, GD_KIN_WORDS) * (int64_t)GD_WORD;
}

static inline bool gd_site_is(const struct gd_site *site, enum gd_kind kind)
{
    return site->type && site->type->kind == kind;
}

static inline bool gd_site_has_entries(const struct gd_site *site)
{
    return gd_site_is(site, GD_KIND_CONTAINER) || gd_site_is(site, GD_KIND_CHANNEL);
}

static inline bool gd_site_is_code(const struct gd_site *site)
{
    return site->kind == GD_SITE_THUNK || site->kind == GD_SITE_FUNCTION;
}

static inline bool gd_site_is_within(const struct gd_site *site, const struct gd_site *outer)
{
    while (site->depth > outer->depth)
        site = site->parent;
    return site == outer;
}

#endif
