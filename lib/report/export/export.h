/* The parts of ghcdebug_heap_export. */
#ifndef GD_REPORT_EXPORT_EXPORT_H
#define GD_REPORT_EXPORT_EXPORT_H

#include "stacks/stacks.h"

#include <ghcdebug/dominators.h>
#include <ghcdebug/export.h>
#include <ghcdebug/leaks.h>

struct ghcdebug_export_baseline {
    uint64_t flags;
    char *facts; /* As JSON. */
    struct ghcdebug_census *census;
    struct ghcdebug_leaks *leaks;
    struct ghcdebug_baseline *paths;
};

/* What the files of one export share. */
struct gd_export {
    struct ghcdebug_heap *heap;
    enum ghcdebug_export_by by;
    mode_t mode;
    struct ghcdebug_graph *graph; /* NULL unless the stacks or a page need it. */
    struct ghcdebug_stacks *stacks;
    struct ghcdebug_dominators *dominators; /* NULL by cost centre. */
    GHashTable *entries;                    /* The dominator of each stack node that has one. */
    const struct ghcdebug_export_baseline *baseline; /* Or NULL. */
    char *problem;                                   /* Why the export is incomplete, or NULL. */
};

/* `compares` says that there will be a baseline. */
struct ghcdebug_error *gd_read_export_opts(const struct ghcdebug_export_opts *given, bool compares,
                                           struct ghcdebug_export_opts *opts);

/* Each adds every live closure to `stacks`. */
struct ghcdebug_error *gd_add_dominator_stacks(struct gd_export *export);
struct ghcdebug_error *gd_add_cost_centre_stacks(struct gd_export *export);

/* Adds the members "diff" and "earlier". `census` is of the export's heap. */
struct ghcdebug_error *gd_put_growth(GString *json, const struct gd_export *export,
                                     const struct ghcdebug_census *census);
struct ghcdebug_error *gd_write_report(const struct gd_export *export, const char *path);

#endif
