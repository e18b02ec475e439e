/* The graph as its builders and its questions share it. */
#ifndef GD_GRAPH_GRAPH_H
#define GD_GRAPH_GRAPH_H

#include "graph/classes.h"
#include "graph/index.h"

#include <ghcdebug/graph.h>

enum gd_node_flag {
    GD_FLAG_ROOT = 1,
    GD_FLAG_TIED = 2,      /* A weak pointer whose key holds it, its value and its finalizer. */
    GD_FLAG_FINALIZER = 4, /* A root only because its key has died. */
    GD_FLAG_IN_DATA = 8,   /* Data points to it, perhaps through indirections. */
};
#define GD_FLAGS_PER_WORD 8

#define GD_AHEAD UINT64_C(8)

/* The fields of one weak pointer in `ties`. */
enum gd_tie {
    GD_TIE_WEAK,
    GD_TIE_FINALIZER,
    GD_TIE_VALUE,
    GD_TIE_KEY,
    GD_TIE_LINK, /* First the next tie of the same key; then where its edges are. */
    GD_TIE_WORDS
};
#define GD_TIE_EDGES 3
/* Plus a gd_tie, in place of the number of a pointer. */
#define GD_TIE_POINTER (UINT32_MAX - GD_TIE_EDGES)

struct ghcdebug_graph {
    struct ghcdebug_heap *heap;
    struct ghcdebug_reader *reader;
    const struct gd_env *env;
    struct ghcdebug_summary summary;
    struct ghcdebug_error *problem;
    struct gd_store *store;
    struct gd_index *index;
    struct gd_classes classes;
    GHashTable *cafs; /* By the node that is its value: the name of a CAF. */
    uint32_t end;     /* Nodes run from 1 to just before this. */

    struct gd_column *class_of;   /* By node. Small. */
    struct gd_column *flags;      /* gd_node_flag bits by node. */
    struct gd_column *first_edge; /* By node, and one more. */
    struct gd_column *edges;      /* Target nodes. See gd_next_edge. */
    struct gd_column *roots;
    struct gd_column *ties;
    struct gd_column *parent; /* By node. A root has itself, as 0 means not yet reached. */
    struct gd_column *owner;  /* Likewise. */
    struct gd_column *link;   /* By node. Small. See links.h. */
    struct gd_links *links;
    GHashTable *lengths;      /* By node: those of some long containers. */
    struct gd_beside *beside; /* While a helper has the graph. */
    struct gd_tree *tree;     /* NULL until it is asked for. */
};

/* The steps of building, in their order. */
struct ghcdebug_error *gd_graph_flag_roots(struct ghcdebug_graph *graph);
struct ghcdebug_error *gd_graph_scan(struct ghcdebug_graph *graph);
struct ghcdebug_error *gd_graph_reach(struct ghcdebug_graph *graph);

uint32_t gd_pass_indirections(struct ghcdebug_graph *graph, uint32_t node);
/* The node for a caller's pointer, through any indirections in the heap. */
struct ghcdebug_error *gd_graph_find(struct ghcdebug_graph *graph, uint64_t pointer,
                                     uint32_t *node);
/* The name of the CAF that the node is the value of, or NULL. */
const char *gd_graph_caf_name(const struct ghcdebug_graph *graph, uint32_t node);
/* The nearest node before it on its path that results show, or GD_NO_NODE. */
uint32_t gd_visible_parent(struct ghcdebug_graph *graph, uint32_t node);
/* The description of this very closure, perhaps with its CAF. Kept in `strings`. */
struct ghcdebug_error *gd_graph_name(struct ghcdebug_graph *graph, uint32_t node, bool with_caf,
                                     GStringChunk *strings, const char **out);

struct ghcdebug_error *gd_graph_progress(struct ghcdebug_graph *graph, const char *phase,
                                         uint64_t done, uint64_t total);

/* For each turn of a long loop: reports progress, and fails on cancellation or a full disk. */
static inline struct ghcdebug_error *gd_checkpoint(struct ghcdebug_graph *graph, const char *phase,
                                                   uint64_t done, uint64_t total)
{
    return __builtin_expect((done + 1) % 65536 != 0, 1)
               ? NULL
               : gd_graph_progress(graph, phase, done, total);
}

/* The same for a loop that just stops. What stopped it lasts, so a later gd_graph_progress tells.
 */
static inline bool gd_may_go_on(struct ghcdebug_graph *graph, const char *phase, uint64_t done)
{
    struct ghcdebug_error *err = gd_checkpoint(graph, phase, done, 0);
    return !err || gd_succeeded(err);
}

static inline const struct gd_class *gd_class(const struct ghcdebug_graph *graph, uint32_t number)
{
    return &g_array_index(graph->classes.all, struct gd_class, number);
}

static inline const struct gd_class *gd_class_of(const struct ghcdebug_graph *graph, uint32_t node)
{
    return gd_class(graph, gd_get_small(graph->class_of, node));
}

static inline const struct gd_label *gd_label(const struct ghcdebug_graph *graph, uint32_t number)
{
    return &g_array_index(graph->classes.labels, struct gd_label, number);
}

/* For `parent` and `owner`. */
static inline uint32_t gd_before(struct gd_column *column, uint32_t node)
{
    uint32_t before = gd_get(column, node);
    return before == node ? GD_NO_NODE : before;
}

/* The node before it on its shortest path, or GD_NO_NODE for a root. */
static inline uint32_t gd_parent(const struct ghcdebug_graph *graph, uint32_t node)
{
    return gd_before(graph->parent, node);
}

/* Passes through indirections in the heap. GD_NO_NODE if they lead out of the graph. */
static inline uint32_t gd_graph_value(struct ghcdebug_graph *graph, uint32_t node)
{
    return gd_class_of(graph, node)->is_indirection ? gd_pass_indirections(graph, node) : node;
}

/* A node's own edges come first, and then those of the weak pointers whose key it is. Where edges
 * are positional, GD_NO_NODE keeps the place of a pointer out of the graph, unless nothing follows.
 * Elsewhere it stands between the two sorts. */
struct gd_edges_of {
    struct gd_column *edges;
    uint32_t first, at, end, ties;
    bool is_positional;
};

static inline struct gd_edges_of gd_edges_of(const struct ghcdebug_graph *graph, uint32_t node)
{
    const struct gd_class *class = gd_class_of(graph, node);
    uint32_t first = gd_get(graph->first_edge, node), end = gd_get(graph->first_edge, node + 1);
    uint32_t ties = class->is_positional ? first + MIN(class->pointers, end - first) : end;
    return (struct gd_edges_of){graph->edges, first, first, end, ties, class->is_positional};
}

/* `pointer` is which of the node's it is, if they are positional, or else 0; or see GD_TIE_POINTER.
 */
static inline bool gd_next_edge(struct gd_edges_of *of, uint32_t *target, uint32_t *pointer)
{
    while (of->at < of->end) {
        uint32_t edge = of->at++;
        *target = gd_get(of->edges, edge);
        if (edge >= of->ties)
            *pointer = GD_TIE_POINTER + (edge - of->ties) % GD_TIE_EDGES;
        else if (of->is_positional)
            *pointer = edge - of->first;
        else if (*target)
            *pointer = 0;
        else
            of->ties = of->at;
        if (*target)
            return true;
    }
    return false;
}

static inline unsigned gd_flags(const struct ghcdebug_graph *graph, uint32_t node)
{
    return gd_get(graph->flags, node / GD_FLAGS_PER_WORD) >> node % GD_FLAGS_PER_WORD * 4 & 15;
}

static inline void gd_set_flags(struct ghcdebug_graph *graph, uint32_t node, unsigned flags)
{
    *gd_at(graph->flags, node / GD_FLAGS_PER_WORD) |= flags << node % GD_FLAGS_PER_WORD * 4;
}

static inline void gd_clear_flags(struct ghcdebug_graph *graph, uint32_t node, unsigned flags)
{
    *gd_at(graph->flags, node / GD_FLAGS_PER_WORD) &= ~(flags << node % GD_FLAGS_PER_WORD * 4);
}

/* For a search by rounds, whose nodes lie anywhere: asks for their edges ahead of their turn. */
GD_PREFETCHER void gd_prefetch_edges(const struct ghcdebug_graph *graph,
                                     const struct gd_rounds *rounds)
{
    gd_prefetch(graph->first_edge, gd_rounds_peek(rounds, 2 * GD_AHEAD));
    if (graph->first_edge->flat)
        gd_prefetch(graph->edges, graph->first_edge->flat[gd_rounds_peek(rounds, GD_AHEAD)]);
}

#endif
