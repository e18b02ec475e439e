/* Gathers the suspects, ranks them, and has the first few explained. */
#include "leaks/suspect.h"

#define DEFAULT_LIMIT 5
#define LEAST_FLOOR (64 * GD_KIB)
#define FLOOR_SHARE 5000
#define MOST_SUSPECTS 1000
#define MOST_DUPLICATES 2000

/* A large container is often meant to be so, and a long chain of thunks hardly ever. So one heap
 * ranks by size times `weight`, and the surer kinds are told from a smaller size on. */
static const struct {
    const char *kind;
    uint64_t weight;
    uint64_t least;
} traits[] = {
    [GD_LEAK_THUNK_CHAIN] = {"thunk-chain", 16, 128 * GD_KIB},
    [GD_LEAK_STREAM] = {"caf", 16, 256 * GD_KIB},
    [GD_LEAK_TABLE] = {"caf", 2, 2 * GD_MIB},
    [GD_LEAK_CONTAINER] = {"container", 2, 2 * GD_MIB},
    [GD_LEAK_PINNED] = {"pinned", 16, GD_MIB},
    [GD_LEAK_STACK] = {"stack", 16, 256 * GD_KIB},
    [GD_LEAK_THREADS] = {"threads", 16, 256 * GD_KIB},
    [GD_LEAK_DUPLICATES] = {"duplicates", 4, GD_MIB},
    [GD_LEAK_SOME_DUPLICATES] = {"duplicates", 1, 2 * GD_MIB},
};

struct ghcdebug_leaks {
    struct ghcdebug_leaks_overview summary;
    GArray *findings;
    GArray *suspects; /* Largest first, for a later heap to be compared with. */
    struct ghcdebug_retainers *store;
};

static int compare_sizes(const void *left, const void *right)
{
    const struct gd_suspect *a = left, *b = right;
    return (a->size < b->size) - (a->size > b->size);
}

static int64_t score(const struct gd_suspect *suspect)
{
    return suspect->growth ? suspect->growth
                           : (int64_t)(suspect->size * traits[suspect->leak].weight);
}

static int compare_scores(const void *left, const void *right)
{
    return (score(left) < score(right)) - (score(left) > score(right));
}

static bool is_worth_telling(const struct gd_suspect *suspect,
                             const struct ghcdebug_leaks_opts *opts)
{
    uint64_t least = opts->min_size ? opts->min_size : traits[suspect->leak].least;
    if (!opts->earlier)
        return suspect->size >= least;
    if (suspect->matched && !opts->min_size)
        least = MAX(LEAST_FLOOR, suspect->size / 100);
    return suspect->growth >= (int64_t)MIN(least, INT64_MAX);
}

/* These walk the heap, with the share of a memory limit that the graph otherwise has. */
static struct ghcdebug_error *look_around(struct gd_inquiry *inquiry, struct ghcdebug_leaks *leaks)
{
    struct ghcdebug_heap *heap = inquiry->graph->heap;
    if (inquiry->graph->env->memory_limit_given)
        gd_store_vacate(inquiry->graph->store);
    uint64_t lacks = ghcdebug_heap_facts(heap)->lacks;
    struct ghcdebug_duplicates_opts opts = {.size = sizeof opts, .top = MOST_DUPLICATES};
    GD_TRY(ghcdebug_heap_threads(heap, &inquiry->threads));
    GD_TRY(ghcdebug_heap_memory(heap, NULL, &inquiry->memory));
    if (lacks & GHCDEBUG_LACKS_PAYLOADS)
        leaks->summary.skipped = "duplicates, since the heap is redacted";
    else
        GD_TRY(ghcdebug_heap_duplicates(heap, &opts, &inquiry->duplicates));
    return NULL;
}

static void summarise(struct ghcdebug_leaks *leaks, const struct ghcdebug_summary *census,
                      const struct ghcdebug_leaks *earlier)
{
    const char *problem = census->problem || !earlier ? census->problem : earlier->summary.problem;
    leaks->summary.size = (uint64_t)census->total.size;
    leaks->summary.heaps = earlier ? 2 : 1;
    leaks->summary.growth = earlier ? census->total.size - (int64_t)earlier->summary.size : 0;
    leaks->summary.complete = census->complete && (!earlier || earlier->summary.complete);
    leaks->summary.problem = problem ? g_string_chunk_insert(leaks->store->strings, problem) : NULL;
}

static struct ghcdebug_error *tell(struct gd_inquiry *inquiry,
                                   const struct ghcdebug_leaks_opts *opts,
                                   struct ghcdebug_leaks *leaks)
{
    g_autoptr(GArray) ranked = g_array_copy(inquiry->suspects);
    if (opts->earlier)
        gd_match_suspects(ranked, opts->earlier->suspects);
    g_array_sort(ranked, compare_scores);
    uint64_t limit = opts->limit ? opts->limit : DEFAULT_LIMIT;
    for (guint i = 0; i < ranked->len && leaks->findings->len < limit; i++) {
        const struct gd_suspect *suspect = &g_array_index(ranked, struct gd_suspect, i);
        if (!is_worth_telling(suspect, opts))
            continue;
        struct ghcdebug_finding finding = {
            .kind = traits[suspect->leak].kind, .size = suspect->size, .growth = suspect->growth};
        GD_TRY(gd_explain(inquiry, suspect, leaks->store, &finding));
        g_array_append_val(leaks->findings, finding);
    }
    return gd_store_error(inquiry->graph->store);
}

static struct ghcdebug_error *inquire(struct gd_inquiry *inquiry,
                                      const struct ghcdebug_leaks_opts *opts,
                                      struct ghcdebug_leaks *leaks)
{
    GD_TRY(look_around(inquiry, leaks));
    summarise(leaks, ghcdebug_graph_summary(inquiry->graph), opts->earlier);
    inquiry->floor = MAX(LEAST_FLOOR, leaks->summary.size / FLOOR_SHARE);
    if (opts->min_size)
        inquiry->floor = MIN(inquiry->floor, MAX(opts->min_size, 2));
    GD_TRY(gd_detect_tree(inquiry));
    GD_TRY(gd_detect_pinned(inquiry));
    gd_detect_duplicates(inquiry);
    g_array_sort(inquiry->suspects, compare_sizes);
    g_array_set_size(inquiry->suspects, MIN(inquiry->suspects->len, MOST_SUSPECTS));
    return tell(inquiry, opts, leaks);
}

struct ghcdebug_error *ghcdebug_graph_leaks(struct ghcdebug_graph *graph,
                                            const struct ghcdebug_leaks_opts *given,
                                            struct ghcdebug_leaks **out)
{
    struct ghcdebug_leaks_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    struct ghcdebug_leaks *leaks = g_new0(struct ghcdebug_leaks, 1);
    leaks->findings = g_array_new(false, false, sizeof(struct ghcdebug_finding));
    leaks->suspects = g_array_new(false, false, sizeof(struct gd_suspect));
    leaks->store = gd_retainers_new();
    struct gd_inquiry inquiry = {.graph = graph, .suspects = leaks->suspects};
    struct ghcdebug_error *err = inquire(&inquiry, &opts, leaks);
    ghcdebug_retainers_free(inquiry.survivors);
    ghcdebug_dominators_free(inquiry.tree);
    ghcdebug_duplicates_free(inquiry.duplicates);
    ghcdebug_memory_free(inquiry.memory);
    ghcdebug_threads_free(inquiry.threads);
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

const struct ghcdebug_finding *ghcdebug_leaks_finding(const struct ghcdebug_leaks *leaks,
                                                      size_t index)
{
    if (index >= leaks->findings->len)
        return NULL;
    return &g_array_index(leaks->findings, struct ghcdebug_finding, index);
}

void ghcdebug_leaks_free(struct ghcdebug_leaks *leaks)
{
    if (!leaks)
        return;
    g_array_unref(leaks->findings);
    g_array_unref(leaks->suspects);
    ghcdebug_retainers_free(leaks->store);
    g_free(leaks);
}
