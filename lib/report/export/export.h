/* The parts of ghcdebug_heap_export. */
#ifndef GD_REPORT_EXPORT_EXPORT_H
#define GD_REPORT_EXPORT_EXPORT_H

#include "stacks/stacks.h"

#include <ghcdebug/export.h>
#include <ghcdebug/graph.h>

/* What the files of one export share. */
struct gd_export {
    struct ghcdebug_heap *heap;
    enum ghcdebug_export_by by;
    mode_t mode;
    struct ghcdebug_graph *graph; /* NULL unless the stacks or a page need it. */
    struct ghcdebug_stacks *stacks;
    char *problem; /* Why the stacks are incomplete, or NULL. */
};

/* Each adds every live closure to `stacks`. */
struct ghcdebug_error *gd_add_dominator_stacks(struct gd_export *export);
struct ghcdebug_error *gd_add_cost_centre_stacks(struct gd_export *export);

struct ghcdebug_error *gd_write_report(const struct gd_export *export, const char *path);

#endif
