/* The three parts of a graph that are stashed. Saving one seals its columns. */
#ifndef GD_GRAPH_RESTORE_H
#define GD_GRAPH_RESTORE_H

#include "graph/stash.h"
#include "graph/tree.h"

void gd_graph_save(struct ghcdebug_graph *graph);
/* In this order. After a failure the graph can only be freed. */
bool gd_graph_restore_index(struct gd_stash *stash);
bool gd_graph_restore_columns(struct gd_stash *stash);

/* `owner`, `link` and the links. A failure leaves none of them. */
void gd_owners_save(struct ghcdebug_graph *graph);
bool gd_owners_restore(struct ghcdebug_graph *graph);

/* `below` and `place_of`. A failure leaves neither. */
void gd_tree_save(struct ghcdebug_graph *graph, const struct gd_tree *tree);
bool gd_tree_restore(struct ghcdebug_graph *graph, struct gd_tree *tree);

#endif
