/* The dominator tree, laid out in preorder. Each node has a place, and all that it dominates fills
 * the places right after. Place 0 stands for the roots together. */
#ifndef GD_GRAPH_TREE_H
#define GD_GRAPH_TREE_H

#include "graph/graph.h"

struct gd_tree {
    struct gd_column *place_of; /* By node. The others are by place. */
    struct gd_column *node;
    struct gd_column *class; /* With GD_ELEMENT. */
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

struct gd_weight gd_tree_retained(struct ghcdebug_graph *graph, uint32_t place);

#endif
