/* Chooses nodes by a caller's filters and predicate. */
#ifndef GD_GRAPH_FILTERS_H
#define GD_GRAPH_FILTERS_H

#include "graph/graph.h"

#include <ghcdebug/retainers.h>

struct gd_choice {
    struct ghcdebug_graph *graph;
    const struct ghcdebug_retainers_opts *opts;
    bool *classes;         /* Which pass the filters that are not on addresses. */
    GHashTable *addresses; /* Whether a node is wanted, for those that are named. */
    bool named_only;
    bool by_class; /* Nothing else plays a part. */
};

/* Deinit it also after a failure. */
struct ghcdebug_error *gd_choice_init(struct gd_choice *choice, struct ghcdebug_graph *graph,
                                      const struct ghcdebug_retainers_opts *opts);
/* For a node of one of its `classes`. */
bool gd_choice_has(const struct gd_choice *choice, uint32_t node);
void gd_choice_deinit(struct gd_choice *choice);

#endif
