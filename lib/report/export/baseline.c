/* What a page needs of an earlier heap, and its account of what grew since. */
#include "base/json.h"
#include "heap/heap.h"
#include "report/export/export.h"
#include "report/export/page.h"

static struct ghcdebug_error *measure(struct ghcdebug_heap *heap, struct ghcdebug_graph **graph,
                                      struct ghcdebug_export_baseline *baseline)
{
    struct ghcdebug_leaks_opts opts = {.size = sizeof opts, .flags = GHCDEBUG_LEAKS_SERIES};
    GD_TRY(ghcdebug_heap_detach(heap));
    GD_TRY(ghcdebug_heap_census(heap, NULL, &baseline->census));
    GD_TRY(ghcdebug_heap_graph(heap, graph));
    GD_TRY(ghcdebug_graph_leaks(*graph, &opts, &baseline->leaks));
    return ghcdebug_graph_baseline(*graph, NULL, &baseline->paths);
}

struct ghcdebug_error *ghcdebug_heap_export_baseline(struct ghcdebug_heap *heap,
                                                     const struct ghcdebug_export_opts *opts,
                                                     struct ghcdebug_export_baseline **out)
{
    struct ghcdebug_export_opts checked;
    GD_TRY(gd_read_export_opts(opts, true, &checked));
    struct ghcdebug_export_baseline *baseline = g_new0(struct ghcdebug_export_baseline, 1);
    baseline->flags = checked.flags;
    GString *facts = gd_json_begin();
    gd_append_facts(facts, ghcdebug_heap_facts(heap));
    baseline->facts = gd_json_end(facts);
    struct ghcdebug_graph *graph = NULL;
    gd_heap_withhold_contents(heap, !(checked.flags & GHCDEBUG_EXPORT_CONTENTS));
    struct ghcdebug_error *err = measure(heap, &graph, baseline);
    gd_heap_withhold_contents(heap, false);
    g_clear_pointer(&graph, ghcdebug_graph_free);
    if (err)
        ghcdebug_export_baseline_free(baseline);
    else
        *out = baseline;
    return err;
}

void ghcdebug_export_baseline_free(struct ghcdebug_export_baseline *baseline)
{
    if (!baseline)
        return;
    ghcdebug_census_free(baseline->census);
    ghcdebug_leaks_free(baseline->leaks);
    ghcdebug_baseline_free(baseline->paths);
    g_free(baseline->facts);
    g_free(baseline);
}

struct ghcdebug_error *gd_put_growth(GString *json, const struct gd_export *export,
                                     const struct ghcdebug_census *census)
{
    struct ghcdebug_retainers_opts opts = {.size = sizeof opts,
                                           .baseline = export->baseline->paths};
    struct ghcdebug_retainers *grown;
    GD_TRY(ghcdebug_graph_retainers(export->graph, &opts, &grown));
    struct ghcdebug_census *growth = ghcdebug_census_new();
    struct ghcdebug_error *err = ghcdebug_census_merge(growth, census);
    if (!err) {
        ghcdebug_census_subtract(growth, export->baseline->census);
        g_autofree char *diff = ghcdebug_diff_json(growth, census, grown);
        gd_json_raw(json, "diff", diff);
        gd_json_raw(json, "earlier", export->baseline->facts);
    }
    ghcdebug_census_free(growth);
    ghcdebug_retainers_free(grown);
    return err;
}
