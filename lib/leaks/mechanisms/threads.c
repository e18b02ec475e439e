/* Threads that never end, and threads that have ended but whose ThreadId is still kept. */
#include "leaks/mechanism.h"

#include "heap/names/thread_text.h"
#include "heap/reader.h"
#include "leaks/frames.h"

#define LEAST_MORE 8
#define MANY_LIVE 1000
#define MANY_FINISHED 100
#define MOST_NAMES 3

static bool detect_live(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (site->kind != GD_SITE_THREAD || site->parent->kind != GD_SITE_TOP)
        return false;
    suspect->crowd = site->now.heads;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    suspect->evidence = site->now.heads >= MANY_LIVE ? GD_POSSIBLE : GD_ONLY_GROWTH_TELLS;
    if (site->change.heads < LEAST_MORE)
        suspect->amount.growth = 0;
    return true;
}

struct naming {
    struct gd_draft *draft;
    const char *last;
    int told;
};

static bool say_frame(void *context, const struct ghcdebug_frame *frame)
{
    struct naming *naming = context;
    const char *code = gd_code_of_info(naming->draft, frame->info);
    if (code && g_strcmp0(code, naming->last) != 0)
        GD_SAY(naming->draft, "%s%s", naming->told++ ? ", called from " : " in ", code);
    naming->last = code ? code : naming->last;
    return naming->told < MOST_NAMES;
}

/* Tells of an MVar only if it is not the thread's own, and so is one that others could fill. */
static void say_obstacle(struct gd_draft *draft, const struct gd_thread *thread)
{
    const struct gd_sites *sites = &draft->inquiry->sites;
    uint32_t node = gd_index_node(sites->graph->index, thread->blocked_on);
    const struct gd_site *site = gd_site_of(sites, node);
    if (!gd_site_is(site, GD_KIND_CELL) || gd_site_is_within(site, draft->suspect->site))
        return;
    GD_SAY(draft, " It waits for an MVar %s.", gd_where(draft, site));
    draft->held = site;
}

static void explain_live(struct gd_draft *draft)
{
    struct ghcdebug_graph *graph = draft->inquiry->graph;
    const struct gd_site *site = draft->suspect->site;
    struct gd_thread thread = {0};
    gd_draft_try(draft, gd_decode_thread(gd_reader_access(graph->reader),
                                         gd_index_address(graph->index, site->example), &thread));
    GD_SAY(draft, "%s threads are alike", GD_COUNT(site->now.heads));
    if (draft->inquiry->by_growth)
        GD_SAY(draft, ", %s more than before", GD_COUNT(site->change.heads));
    GD_SAY(draft, ". One is %s, %s", gd_thread_name(draft, site->example),
           gd_thread_state(&thread));
    gd_draft_try(draft,
                 gd_each_frame(graph, site->example, say_frame, &(struct naming){.draft = draft}));
    GD_SAY(draft, ".");
    say_obstacle(draft, &thread);
    gd_say_payload(draft, "Their stacks hold");
    if (draft->suspect->other) {
        GD_SAY(draft, " Their ThreadIds are in ");
        gd_say_collection(draft, draft->held = draft->suspect->other);
        GD_SAY(draft, ", which keeps the runtime from ending those that are blocked for good.");
    }
    GD_ADVISE(draft, "End each thread with the work that it serves: use withAsync, or bracket with "
                     "killThread, or put a timeout on what it waits for.");
}

/* A thread that has not finished is a root, so one that data owns has. The leak is its entry. */
static bool detect_finished(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    struct gd_site *threads = suspect->site, *table = gd_collection_above(threads);
    if (threads->kind != GD_SITE_THREAD || threads->parent->kind == GD_SITE_TOP || !table ||
        table->now.parts > 4 * threads->now.heads || table->now.heads > threads->now.heads / 2 ||
        table->type->traits & GD_TRAIT_TIMERS)
        return false;
    suspect->site = table;
    suspect->other = threads;
    suspect->crowd = threads->now.heads;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    suspect->evidence = threads->now.heads >= MANY_FINISHED ? GD_LIKELY : GD_ONLY_GROWTH_TELLS;
    if (threads->change.heads < LEAST_MORE)
        suspect->amount.growth = 0;
    return true;
}

static void explain_finished(struct gd_draft *draft)
{
    const struct gd_site *table = draft->suspect->site, *threads = draft->suspect->other;
    GD_SAY(draft, "%s threads have finished, but their entries are still in %s %s.",
           GD_COUNT(threads->now.heads), gd_counted(draft, table->now.heads, table),
           gd_where(draft, table));
    GD_ADVISE(draft, "A ThreadId or an Async keeps its thread, with its stack and its result. Have "
                     "each thread remove its entry when it ends, with finally or forkFinally.");
    draft->payload = threads;
}

const struct gd_mechanism gd_threads = {"threads", 256 * GD_KIB, .may_share = true,
                                        .detect = detect_live, .explain = explain_live};
const struct gd_mechanism gd_finished_threads = {
    "finished-threads", 128 * GD_KIB, .detect = detect_finished, .explain = explain_finished};
