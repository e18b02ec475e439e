/* A lazy stream that something holds from its start keeps all of itself that was ever consumed. So
 * does any top-level value, which is a CAF. */
#include "leaks/mechanism.h"

#define LEAST_CELLS 64
#define MANY_CELLS 10000
#define MOST_CELLS_AHEAD 100000
#define MOST_STREAMS 4
#define LEAST_DEPTH 1000
#define NEAR_THE_END 8

static bool is_unevaluated(const struct gd_class *class)
{
    return gd_class_is_thunk(class) || gd_class_is(class, GHCDEBUG_BLACKHOLE);
}

/* How many cells of one kind follow each other by their last pointers, if what comes then is yet to
 * be computed; or else 0. A consumer further down may own some of them. */
static int64_t unfinished_length(struct ghcdebug_graph *graph, const struct gd_site *site)
{
    uint32_t node = site->example;
    const struct gd_class *cell = gd_class_of(graph, node), *class = cell;
    int64_t length = 0, most = site->now.closures + MOST_CELLS_AHEAD;
    if (gd_class_family(cell) != GHCDEBUG_FAMILY_CONSTRUCTOR || !cell->info->pointers)
        return 0;
    for (; class->info == cell->info && length < most; length++) {
        if (!gd_may_go_on(graph, "following a stream", (uint64_t)length))
            return 0;
        uint32_t edge = gd_get(graph->first_edge, node) + cell->info->pointers - 1;
        if (edge >= gd_get(graph->first_edge, node + 1))
            return 0;
        node = gd_graph_value(graph, gd_get(graph->edges, edge));
        class = gd_class_of(graph, node);
    }
    return is_unevaluated(class) ? length : 0;
}

/* The same for a stream of mixed constructors and functions, as a pipe is: the depth of its
 * heaviest way, if something near the end of that is yet to be computed. */
static int64_t unfinished_depth(const struct gd_sites *sites, const struct gd_site *site)
{
    uint32_t latest[NEAR_THE_END] = {0};
    int64_t depth = 0;
    for (uint32_t node = site->example; node; node = gd_kin(sites, node, GD_KIN_CHILD)) {
        if (gd_site_of(sites, node)->type ||
            !gd_may_go_on(sites->graph, "following a stream", (uint64_t)depth))
            break;
        latest[depth++ % NEAR_THE_END] = node;
    }
    for (int i = 0; i < MIN(depth, NEAR_THE_END); i++) {
        struct gd_edges_of edges = gd_edges_of(sites->graph, latest[i]);
        for (uint32_t target, pointer; gd_next_edge(&edges, &target, &pointer);)
            if (is_unevaluated(gd_class_of(sites->graph, gd_graph_value(sites->graph, target))))
                return depth;
    }
    return 0;
}

static bool detect_stream(struct gd_inquiry *inquiry, struct gd_suspect *suspect, int64_t least)
{
    const struct gd_site *site = suspect->site;
    if (!site->class || site->now.heads > MOST_STREAMS || site->now.closures < least)
        return false;
    suspect->crowd = suspect->count = unfinished_length(inquiry->graph, site);
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    return suspect->count >= least;
}

static bool detect_caf_stream(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    suspect->evidence = GD_LIKELY;
    if (!gd_caf_above(site))
        return false;
    if (detect_stream(inquiry, suspect, LEAST_CELLS))
        return true;
    if (site->parent->kind != GD_SITE_CAF)
        return false;
    suspect->count = unfinished_depth(&inquiry->sites, site);
    suspect->amount = gd_unclaimed(inquiry, site);
    suspect->crowd = 0;
    return suspect->count >= LEAST_DEPTH;
}

static bool detect_held_stream(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    bool applies = detect_stream(inquiry, suspect, LEAST_CELLS);
    suspect->evidence = suspect->count >= MANY_CELLS ? GD_POSSIBLE : GD_ONLY_GROWTH_TELLS;
    return applies;
}

static bool detect_caf_table(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (site->parent->kind != GD_SITE_CAF)
        return false;
    suspect->amount = gd_unclaimed(inquiry, site);
    const struct gd_site *payload = gd_payload_of(inquiry, site, 0);
    for (const struct gd_site *deeper; (deeper = gd_payload_of(inquiry, payload, 0)) != payload;)
        payload = deeper;
    return gd_caf_above(payload);
}

static void explain_caf(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    GD_SAY(draft, "%s keeps all of itself that was ever evaluated",
           gd_noun(draft, gd_caf_above(site)));
    if (draft->suspect->count)
        GD_SAY(draft, ": %s cells of a stream that is still being unrolled",
               GD_COUNT(draft->suspect->count));
    else if (site->kind == GD_SITE_RECORD && site->now.values > 1)
        GD_SAY(draft, ": %s", gd_counted(draft, site->now.values, site));
    GD_SAY(draft, ".");
    gd_say_payload(draft, "It holds");
    GD_ADVISE(draft,
              "A top-level value lives as long as any code that can use it. Make it a function "
              "of an argument, and compile with -fno-full-laziness so that it stays one.");
}

static void explain_held_stream(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    GD_SAY(draft,
           "A lazy %s is held from its start, %s, while it is being consumed. That keeps all "
           "%s cells so far.",
           gd_noun(draft, site), gd_where(draft, site), GD_COUNT(draft->suspect->count));
    gd_say_payload(draft, "They hold");
    GD_ADVISE(draft, "Something will use it again later, such as a second pass or an exception "
                     "handler. Compute what that needs first or in the same pass, or build the "
                     "stream anew for each use and compile with -fno-full-laziness.");
}

const struct gd_mechanism gd_caf_stream = {"caf", 256 * GD_KIB, .detect = detect_caf_stream,
                                           .explain = explain_caf};
const struct gd_mechanism gd_caf_table = {"caf", .detect = detect_caf_table,
                                          .explain = explain_caf};
const struct gd_mechanism gd_held_stream = {"stream", 512 * GD_KIB, .detect = detect_held_stream,
                                            .explain = explain_held_stream};
