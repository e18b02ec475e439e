/* The dominator tree, laid out in preorder. Each node has a place, and all that it dominates fills
 * the places right after. Place 0 stands for the roots together. */
#ifndef GD_GRAPH_TREE_H
#define GD_GRAPH_TREE_H

#include "graph/graph.h"

#define GD_PLACES_PER_SUM 16

struct gd_tree {
    struct gd_column *place_of; /* By node. The others are by place. */
    struct gd_column *node;
    struct gd_column *class; /* This and `link` are small. */
    struct gd_column *link;  /* NULL until it is asked for. */
    struct gd_column *below; /* How many places it dominates, beside its own. */
    struct gd_column *sums;  /* Every few places: the bytes and the closures before there. */
};

struct gd_weight {
    uint64_t size, count;
};

/* Numbers the nodes depth first from 1, and gives the immediate dominator of each number, which is
 * a smaller number, or 0. Both columns come zeroed. */
struct ghcdebug_error *gd_dominate(struct ghcdebug_graph *graph, struct gd_column *number_of,
                                   struct gd_column *dominator);

/* Builds `graph->tree`, unless it is there. */
struct ghcdebug_error *gd_tree_require(struct ghcdebug_graph *graph);
/* Adds `link` to a tree that is there. */
struct ghcdebug_error *gd_tree_require_links(struct ghcdebug_graph *graph);
/* As gd_tree_require, and gives the place for a caller's pointer. */
struct ghcdebug_error *gd_tree_find(struct ghcdebug_graph *graph, uint64_t address,
                                    uint32_t *place);
void gd_tree_free(struct gd_tree *tree);

/* The place after all that this one dominates. */
static inline uint32_t gd_tree_after(const struct gd_tree *tree, uint32_t place)
{
    return place + gd_get(tree->below, place) + 1;
}

static inline const struct gd_class *gd_class_at(const struct ghcdebug_graph *graph, uint32_t place)
{
    return gd_class(graph, gd_get_small(graph->tree->class, place));
}

static inline struct gd_weight gd_tree_add(const struct ghcdebug_graph *graph,
                                           const struct gd_tree *tree, struct gd_weight sum,
                                           uint32_t from, uint32_t to)
{
    for (uint32_t place = from; place < to; place++) {
        uint64_t weight = gd_class(graph, gd_get_small(tree->class, place))->weight;
        sum.size += weight;
        sum.count += weight != 0;
    }
    return sum;
}

struct gd_weight gd_tree_sum_before(const struct ghcdebug_graph *graph, uint32_t place);

static inline struct gd_weight gd_tree_retained(const struct ghcdebug_graph *graph, uint32_t place)
{
    uint32_t after = gd_tree_after(graph->tree, place);
    if (after - place <= GD_PLACES_PER_SUM)
        return gd_tree_add(graph, graph->tree, (struct gd_weight){0}, place, after);
    struct gd_weight low = gd_tree_sum_before(graph, place),
                     high = gd_tree_sum_before(graph, after);
    return (struct gd_weight){high.size - low.size, high.count - low.count};
}

#endif
