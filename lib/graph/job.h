/* Work in numbered parts, shared among threads. */
#ifndef GD_GRAPH_JOB_H
#define GD_GRAPH_JOB_H

#include "graph/graph.h"

/* `worker` is from 0 to just before the job's `workers`, and 0 is the caller's thread. */
typedef struct ghcdebug_error *gd_part_fn(void *context, unsigned worker, uint32_t part);

struct gd_job {
    const char *phase;
    uint32_t parts;
    unsigned workers;
    void *context;
    gd_part_fn *work; /* Side by side. */
    /* Then by the same worker, in the order of the parts and one at a time. So it may use the
     * store, and the result cannot depend on the number of threads. It may be NULL. */
    gd_part_fn *finish;
};

struct ghcdebug_error *gd_job_run(struct ghcdebug_graph *graph, const struct gd_job *job);

/* How many workers may use these columns at once: one, unless all are flat. */
unsigned gd_workers_for(const struct ghcdebug_graph *graph, struct gd_column *const *columns,
                        size_t count);

typedef void gd_range_fn(void *context, uint32_t from, uint32_t to);
/* Gives the focus to the columns, which must be all that `each` uses, and calls that for the nodes
 * or places from 1 on, in ranges that begin at multiples of 64. */
struct ghcdebug_error *gd_each_range(struct ghcdebug_graph *graph, const char *phase,
                                     gd_range_fn *each, void *context,
                                     struct gd_column *const *columns, size_t count);

typedef struct ghcdebug_error *gd_task_fn(void *context);
/* Does two things, side by side if there is a thread and no memory limit, and else in this order.
 * `reading` runs on the caller's thread. It may use a reader of its own, the classes, gd_visit_live
 * and the columns named, but none of the rest of the graph, which is for `searching`. */
struct ghcdebug_error *gd_side_by_side(struct ghcdebug_graph *graph, gd_task_fn *reading,
                                       gd_task_fn *searching, void *context,
                                       struct gd_column *const *columns, size_t count);

#endif
