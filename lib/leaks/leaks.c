/* Looks at a heap, has the suspects ranked, and the first few explained. */
#include "graph/job.h"
#include "inspect/with_graph.h"
#include "leaks/mechanism.h"
#include "leaks/past.h"

#define DEFAULT_LIMIT 5
#define MOST_DUPLICATES 2000

enum list {
    FINDINGS,
    SETTLED,
    LARGEST,
    LISTS
};

struct ghcdebug_leaks {
    struct ghcdebug_leaks_overview summary;
    GArray *lists[LISTS]; /* struct ghcdebug_finding */
    struct gd_past *past;
    struct ghcdebug_retainers *store;
};

/* Under a memory limit it needs some of the share that the graph otherwise has. */
static struct ghcdebug_error *find_duplicates(void *context)
{
    struct gd_inquiry *inquiry = context;
    struct ghcdebug_graph *graph = inquiry->graph;
    if (ghcdebug_heap_facts(graph->heap)->lacks & GHCDEBUG_LACKS_PAYLOADS)
        return NULL;
    if (graph->env->memory_limit_given)
        gd_store_vacate(graph->store);
    struct ghcdebug_duplicates_opts opts = {.size = sizeof opts, .top = MOST_DUPLICATES};
    return gd_heap_duplicates(graph->heap, graph, inquiry->large, &opts, &inquiry->duplicates);
}

static struct ghcdebug_error *find_sites(void *context)
{
    struct gd_inquiry *inquiry = context;
    struct ghcdebug_graph *graph = inquiry->graph;
    GD_FOCUS(gd_index_column(graph->index), graph->class_of);
    GD_TRY(gd_heap_memory(graph->heap, graph, NULL, &inquiry->memory));
    return gd_sites_init(&inquiry->sites, graph);
}

static struct ghcdebug_error *look_around(struct gd_inquiry *inquiry, struct ghcdebug_leaks *leaks)
{
    struct ghcdebug_graph *graph = inquiry->graph;
    GD_TRY(gd_find_large_values(graph, &inquiry->large));
    GD_TRY(gd_side_by_side(
        graph, find_duplicates, find_sites, inquiry,
        GD_COLUMNS(gd_index_column(graph->index), graph->class_of, inquiry->large)));
    if (!inquiry->duplicates)
        leaks->summary.skipped = "slices and duplicates, since the heap is redacted";
    return gd_measure(inquiry);
}

static const char *keep(struct ghcdebug_leaks *leaks, const char *text)
{
    return text ? g_string_chunk_insert_const(leaks->store->strings, text) : NULL;
}

static void summarise(struct ghcdebug_leaks *leaks, const struct ghcdebug_summary *census,
                      const struct ghcdebug_leaks *earlier, bool is_series)
{
    struct ghcdebug_leaks_overview *summary = &leaks->summary;
    summary->size = (uint64_t)census->total.size;
    summary->complete = census->complete && (!earlier || earlier->summary.complete);
    summary->problem =
        keep(leaks, census->problem || !earlier ? census->problem : earlier->summary.problem);
    summary->heaps = !earlier ? 1 : is_series ? earlier->summary.heaps + 1 : 2;
    if (earlier)
        summary->growth = census->total.size - (int64_t)earlier->summary.size +
                          (is_series ? earlier->summary.growth : 0);
}

static struct ghcdebug_error *find_path(struct gd_draft *draft, struct ghcdebug_retainers *store,
                                        const struct ghcdebug_path **out)
{
    static const char outside[] = "outside the Haskell heap";
    static const struct ghcdebug_route_step step = {"root", outside, outside, .count = 1,
                                                    .elements = -1};
    static const struct ghcdebug_route_step *const steps[] = {&step};
    static const struct ghcdebug_route route = {.text = outside, .steps = steps, .step_count = 1};
    static const struct ghcdebug_path nowhere = {.root = outside, .text = outside, .route = &route};
    struct ghcdebug_graph *graph = draft->inquiry->graph;
    uint32_t node = draft->node ? draft->node : draft->payload->example;
    struct ghcdebug_path *path;
    *out = &nowhere;
    if (!node)
        return NULL;
    GD_TRY(gd_graph_add_path(graph, node, store, &path));
    path->count = (uint64_t)draft->payload->now.values;
    path->size = (uint64_t)draft->payload->now.own;
    *out = path;
    return NULL;
}

static struct ghcdebug_error *explain(struct gd_inquiry *inquiry, const struct gd_suspect *suspect,
                                      struct ghcdebug_leaks *leaks, enum list list)
{
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(GString) remedy = g_string_new(NULL);
    g_autoptr(GStringChunk) words = g_string_chunk_new(1024);
    struct gd_draft draft = {.inquiry = inquiry,
                             .suspect = suspect,
                             .summary = summary,
                             .remedy = remedy,
                             .payload = gd_payload_of(inquiry, suspect->site, suspect->crowd),
                             .held = suspect->site,
                             .told = suspect->site,
                             .words = words};
    suspect->mechanism->explain(&draft);
    if (list == SETTLED && !suspect->evidence)
        g_string_assign(remedy, "Its growth may be warm-up or noise. A longer series would tell.");
    *summary->str = g_ascii_toupper(*summary->str);
    struct ghcdebug_finding finding = {.kind = suspect->mechanism->kind,
                                       .size = (uint64_t)suspect->amount.size,
                                       .growth = suspect->amount.growth,
                                       .summary = keep(leaks, summary->str),
                                       .remedy = keep(leaks, remedy->str),
                                       .field = keep(leaks, gd_field_above(&draft, draft.held))};
    GD_TRY(draft.err);
    GD_TRY(find_path(&draft, leaks->store, &finding.path));
    g_array_append_val(leaks->lists[list], finding);
    return NULL;
}

static bool overlaps(const GArray *suspects, const struct gd_suspect *suspect)
{
    for (guint i = 0; i < suspects->len; i++) {
        const struct gd_suspect *other = &g_array_index(suspects, struct gd_suspect, i);
        if (gd_site_is_within(suspect->site, other->site) &&
            (other->site == suspect->site || !other->mechanism->is_extra))
            return true;
    }
    return false;
}

/* With several heaps, only what goes on growing is a finding. A warm-up has settled, and so has a
 * fault that one heap shows but that does not grow. */
static struct ghcdebug_error *sort_out(struct gd_inquiry *inquiry, struct ghcdebug_leaks *leaks,
                                       GArray **lists)
{
    if (leaks->summary.heaps == 1)
        return gd_rank_suspects(inquiry, false, lists[FINDINGS]);
    g_autoptr(GArray) faults = g_array_new(false, false, sizeof(struct gd_suspect));
    g_autoptr(GArray) grown = g_array_new(false, false, sizeof(struct gd_suspect));
    GD_TRY(gd_rank_suspects(inquiry, false, faults));
    GD_TRY(gd_rank_suspects(inquiry, true, grown));
    for (guint i = 0; i < grown->len; i++) {
        const struct gd_suspect *suspect = &g_array_index(grown, struct gd_suspect, i);
        if (inquiry->is_series ? gd_past_is_steady(leaks->past, suspect->site)
                               : !suspect->needs_series)
            g_array_append_val(lists[FINDINGS], *suspect);
        else if (suspect->evidence || !gd_is_noise(suspect))
            g_array_append_val(lists[SETTLED], *suspect);
    }
    for (guint i = 0; i < faults->len; i++) {
        const struct gd_suspect *suspect = &g_array_index(faults, struct gd_suspect, i);
        if (overlaps(grown, suspect))
            continue;
        gd_claim(inquiry, suspect);
        g_array_append_val(lists[SETTLED], *suspect);
    }
    return NULL;
}

static struct ghcdebug_error *tell(struct gd_inquiry *inquiry, uint64_t limit,
                                   struct ghcdebug_leaks *leaks, GArray **lists)
{
    GD_TRY(sort_out(inquiry, leaks, lists));
    GD_TRY(gd_rank_largest(inquiry, lists[LARGEST]));
    for (enum list list = 0; list < LISTS; list++) {
        inquiry->by_growth = list == FINDINGS && leaks->summary.heaps > 1;
        for (guint i = 0; i < MIN(lists[list]->len, limit); i++)
            GD_TRY(
                explain(inquiry, &g_array_index(lists[list], struct gd_suspect, i), leaks, list));
    }
    return gd_graph_progress(inquiry->graph, "weighing the evidence", 0, 0);
}

static struct ghcdebug_error *inquire(struct gd_inquiry *inquiry,
                                      const struct ghcdebug_leaks_opts *opts,
                                      struct ghcdebug_leaks *leaks, GArray **lists)
{
    const struct gd_past *earlier = opts->earlier ? opts->earlier->past : NULL;
    bool is_series = opts->flags & GHCDEBUG_LEAKS_SERIES;
    GD_TRY(look_around(inquiry, leaks));
    summarise(leaks, ghcdebug_graph_summary(inquiry->graph), opts->earlier, is_series);
    inquiry->is_series = leaks->summary.heaps > 2;
    if (earlier)
        gd_past_compare(&inquiry->sites, earlier, is_series);
    leaks->past = gd_past_new(&inquiry->sites, earlier, is_series);
    return tell(inquiry, opts->limit ? opts->limit : DEFAULT_LIMIT, leaks, lists);
}

struct ghcdebug_error *ghcdebug_graph_leaks(struct ghcdebug_graph *graph,
                                            const struct ghcdebug_leaks_opts *given,
                                            struct ghcdebug_leaks **out)
{
    struct ghcdebug_leaks_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    struct ghcdebug_leaks *leaks = g_new0(struct ghcdebug_leaks, 1);
    GArray *suspects[LISTS];
    for (enum list list = 0; list < LISTS; list++) {
        leaks->lists[list] = g_array_new(false, false, sizeof(struct ghcdebug_finding));
        suspects[list] = g_array_new(false, false, sizeof(struct gd_suspect));
    }
    leaks->store = gd_retainers_new();
    struct gd_inquiry inquiry = {.graph = graph,
                                 .min_size = (int64_t)MIN(opts.min_size, INT64_MAX)};
    struct ghcdebug_error *err = inquire(&inquiry, &opts, leaks, suspects);
    for (enum list list = 0; list < LISTS; list++)
        g_array_unref(suspects[list]);
    g_free(inquiry.claims);
    gd_column_clear(&inquiry.large);
    gd_sites_clear(&inquiry.sites);
    ghcdebug_duplicates_free(inquiry.duplicates);
    ghcdebug_memory_free(inquiry.memory);
    if (err)
        ghcdebug_leaks_free(leaks);
    else
        *out = leaks;
    return err;
}

const struct ghcdebug_leaks_overview *ghcdebug_leaks_summary(const struct ghcdebug_leaks *leaks)
{
    return &leaks->summary;
}

static const struct ghcdebug_finding *item_of(const GArray *list, size_t index)
{
    return index < list->len ? &g_array_index(list, struct ghcdebug_finding, index) : NULL;
}

const struct ghcdebug_finding *ghcdebug_leaks_finding(const struct ghcdebug_leaks *leaks,
                                                      size_t index)
{
    return item_of(leaks->lists[FINDINGS], index);
}

const struct ghcdebug_finding *ghcdebug_leaks_settled(const struct ghcdebug_leaks *leaks,
                                                      size_t index)
{
    return item_of(leaks->lists[SETTLED], index);
}

const struct ghcdebug_finding *ghcdebug_leaks_largest(const struct ghcdebug_leaks *leaks,
                                                      size_t index)
{
    return item_of(leaks->lists[LARGEST], index);
}

void ghcdebug_leaks_free(struct ghcdebug_leaks *leaks)
{
    if (!leaks)
        return;
    for (enum list list = 0; list < LISTS; list++)
        g_array_unref(leaks->lists[list]);
    gd_past_free(leaks->past);
    ghcdebug_retainers_free(leaks->store);
    g_free(leaks);
}
