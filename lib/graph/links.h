/* A link says how a node hangs from the one before it, in Haskell's terms: as a record's field, a
 * container's key, the container's own inside and so on. Alike links are one, known by number. */
#ifndef GD_GRAPH_LINKS_H
#define GD_GRAPH_LINKS_H

#include "graph/graph.h"

enum gd_via {
    GD_VIA_NOTHING, /* It begins a route. */
    GD_VIA_INSIDE,  /* More of the same library value, or of the same stack. */
    GD_VIA_FIELD,
    GD_VIA_KEY,
    GD_VIA_VALUE,
    GD_VIA_ELEMENT,
    GD_VIA_CONTENTS, /* Of a cell, a wrapper or a CAF. */
    GD_VIA_BUFFER,
    GD_VIA_REST,    /* A container's part that is not evaluated. Up to here, all is data. */
    GD_VIA_CAPTURE, /* A free variable or an argument of a thunk or function. */
    GD_VIA_STACK,
    GD_VIA_CODE, /* Through an SRT. */
    GD_VIA_WEAK, /* From a key to its weak pointer or that one's value. */
    GD_VIA_FINALIZER,
    GD_VIA_RUNTIME,
};

struct gd_link {
    struct gd_inside inside; /* Its `type` is that of the library value that the node is part of. */
    uint32_t label;          /* The node's, unless it has such a type. */
    uint32_t from;           /* The label of the record or CAF before it, or 0. */
    uint32_t pointer;        /* Which of that record's. */
    enum gd_via via;
    /* What follows is worked out from the above. */
    uint32_t
        step; /* The link for all that differ only in which constructor of a type they reach. */
    uint32_t number;
    uint64_t hash; /* The same in every heap. */
};

#define GD_RECENT_LINKS 4096

#define GD_NO_LINK UINT32_MAX

/* See gd_link_follow. With GD_NO_LINK, it asks how a route begins at `to_class`. */
struct gd_link_question {
    uint32_t link, class, pointer, to_class;
};

struct gd_links {
    GPtrArray *all;
    GHashTable *known;
    GArray *questions; /* Those that made new links, in their order. */
    struct gd_recent_link {
        struct gd_link_question question;
        uint32_t answer;
    } recent[GD_RECENT_LINKS];
};

struct gd_links *gd_links_new(void);
void gd_links_free(struct gd_links *links);

/* Numbers run from 0 to just before this. A link stays where it is until the graph is freed. */
uint32_t gd_links_end(const struct ghcdebug_graph *graph);
static inline const struct gd_link *gd_link(const struct ghcdebug_graph *graph, uint32_t number)
{
    return graph->links->all->pdata[number];
}

uint32_t gd_link_start(struct ghcdebug_graph *graph, uint32_t node);
GD_SLOW_WAY uint32_t gd_link_answer(struct ghcdebug_graph *graph, struct gd_link_question question);

/* For the edge `pointer`, as gd_next_edge gives it, from a node with the link and the class given,
 * to a node of `to_class`. */
static inline uint32_t gd_link_follow(struct ghcdebug_graph *graph, uint32_t link, uint32_t class,
                                      uint32_t pointer, uint32_t to_class)
{
    struct gd_link_question question = {link, class, pointer, to_class};
    uint32_t hash =
        link * 0x9e3779b1 + class * 0x85ebca6b + pointer * 0xc2b2ae35 + to_class * 0x27d4eb2f;
    struct gd_recent_link *recent = &graph->links->recent[(hash >> 16) % GD_RECENT_LINKS];
    const struct gd_link_question *asked = &recent->question;
    if (G_UNLIKELY(asked->link != link || asked->class != class || asked->pointer != pointer ||
                   asked->to_class != to_class || !recent->answer))
        *recent = (struct gd_recent_link){question, gd_link_answer(graph, question)};
    return recent->answer;
}

/* Of what the node is, whatever holds it. */
uint64_t gd_link_value_hash(const struct ghcdebug_graph *graph, const struct gd_link *link);

/* Gives each node but the indirections its `owner` and its `link`, unless they are there. */
struct ghcdebug_error *gd_owners_require(struct ghcdebug_graph *graph);

/* The node before it on its route, or GD_NO_NODE if it begins one. */
static inline uint32_t gd_owner(const struct ghcdebug_graph *graph, uint32_t node)
{
    return gd_before(graph->owner, node);
}

static inline const struct gd_link *gd_link_of(const struct ghcdebug_graph *graph, uint32_t node)
{
    return gd_link(graph, gd_get_small(graph->link, node));
}

#endif
