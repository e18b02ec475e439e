#include "report/export/export.h"

#include "base/file.h"
#include "heap/heap.h"
#include "report/format.h"

/* NULL for one that gd_read_export_opts refuses. */
static const struct gd_format *format_of(const struct ghcdebug_export_opts *opts, const char *path)
{
    const struct gd_format *format;
    ghcdebug_error_free(gd_choose_format(GHCDEBUG_FORMAT_EXPORT, opts->format, path, &format));
    return format;
}

struct ghcdebug_error *gd_read_export_opts(const struct ghcdebug_export_opts *given, bool compares,
                                           struct ghcdebug_export_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->by > GHCDEBUG_EXPORT_BY_COST_CENTRE ||
        opts->flags & ~(uint64_t)GHCDEBUG_EXPORT_CONTENTS)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown kind of export; upgrade libghcdebug");
    if (!opts->paths || !*opts->paths)
        return gd_error(GHCDEBUG_ERR_USAGE, "no file to write; name one with `paths`");
    if (opts->baseline && opts->baseline->flags != opts->flags)
        return gd_error(GHCDEBUG_ERR_USAGE, "the baseline was taken with other `flags`");
    for (const char *const *path = opts->paths; *path; path++) {
        const struct gd_format *format;
        GD_TRY(gd_choose_format(GHCDEBUG_FORMAT_EXPORT, opts->format, *path, &format));
        if ((compares || opts->baseline) && !format->write_export)
            return gd_error(GHCDEBUG_ERR_USAGE,
                            "only a page can compare two heaps, and '%s' would be %s; write an "
                            ".html file, or give one heap",
                            *path, format->name);
        GD_TRY(ghcdebug_output_check(*path));
    }
    return NULL;
}

struct ghcdebug_error *ghcdebug_export_check(const struct ghcdebug_export_opts *opts)
{
    struct ghcdebug_export_opts checked;
    return gd_read_export_opts(opts, false, &checked);
}

struct ghcdebug_error *ghcdebug_export_baseline_check(const struct ghcdebug_export_opts *opts)
{
    struct ghcdebug_export_opts checked;
    return gd_read_export_opts(opts, true, &checked);
}

static struct ghcdebug_error *make_stacks(struct gd_export *export,
                                          const struct ghcdebug_export_opts *opts)
{
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(export->heap);
    bool by_dominator = export->by == GHCDEBUG_EXPORT_BY_DOMINATOR, needs_graph = by_dominator;
    if (!by_dominator && !(facts->way & GHCDEBUG_WAY_PROFILED))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`GHCDEBUG_EXPORT_BY_COST_CENTRE` needs a program built with -prof; "
                        "`GHCDEBUG_EXPORT_BY_DOMINATOR` works on any build");
    export->stacks = ghcdebug_stacks_new(GHCDEBUG_STACKS_HEAP, facts->program);
    ghcdebug_stacks_set_time(export->stacks, facts->timestamp_ns, 0);
    for (const char *const *path = opts->paths; *path; path++)
        needs_graph = needs_graph || format_of(opts, *path)->write_export;
    if (needs_graph) {
        GD_TRY(ghcdebug_heap_detach(export->heap));
        GD_TRY(ghcdebug_heap_graph(export->heap, &export->graph));
    }
    return by_dominator ? gd_add_dominator_stacks(export) : gd_add_cost_centre_stacks(export);
}

static struct ghcdebug_error *write_files(struct gd_export *export,
                                          const struct ghcdebug_export_opts *opts)
{
    const struct ghcdebug_summary *earlier =
        export->baseline ? ghcdebug_census_summary(export->baseline->census) : NULL;
    if (earlier && !earlier->complete && !export->problem)
        export->problem =
            g_strconcat("in the earlier heap, ",
                        earlier->problem ? earlier->problem : "closures were missed", NULL);
    if (export->problem) {
        g_autofree char *title = export->stacks->title;
        export->stacks->title = g_strconcat(title, " (incomplete)", NULL);
    }
    for (const char *const *path = opts->paths; *path; path++) {
        const struct gd_format *format = format_of(opts, *path);
        GD_TRY(format->write_export ? format->write_export(export, *path)
                                    : gd_write_stacks(export->stacks, format, *path, export->mode));
    }
    if (export->problem)
        return gd_error(GHCDEBUG_ERR_BAD_CLOSURE, "the export is written, but incomplete: %s",
                        export->problem);
    return NULL;
}

struct ghcdebug_error *ghcdebug_heap_export(struct ghcdebug_heap *heap,
                                            const struct ghcdebug_export_opts *opts)
{
    struct ghcdebug_export_opts checked;
    GD_TRY(gd_read_export_opts(opts, false, &checked));
    bool contents = checked.flags & GHCDEBUG_EXPORT_CONTENTS;
    struct gd_export export = {.heap = heap,
                               .by = (enum ghcdebug_export_by)checked.by,
                               .entries = g_hash_table_new(NULL, NULL),
                               .baseline = checked.baseline,
                               .mode = contents ? GD_PRIVATE : GD_SHARED};
    gd_heap_withhold_contents(heap, !contents);
    struct ghcdebug_error *err = make_stacks(&export, &checked);
    if (!err)
        err = write_files(&export, &checked);
    gd_heap_withhold_contents(heap, false);
    g_clear_pointer(&export.graph, ghcdebug_graph_free);
    g_clear_pointer(&export.dominators, ghcdebug_dominators_free);
    g_hash_table_unref(export.entries);
    ghcdebug_stacks_free(export.stacks);
    g_free(export.problem);
    return err;
}
