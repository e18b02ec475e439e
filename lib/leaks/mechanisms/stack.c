/* A loop whose own call is not its last action leaves a frame for each turn. */
#include "leaks/mechanism.h"

#include "leaks/frames.h"

#include <ghcdebug/names.h>

#define LEAST_FRAMES 200
#define MANY_FRAMES 5000

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (site->kind != GD_SITE_THREAD || site->now.frames < LEAST_FRAMES * site->now.heads)
        return false;
    suspect->crowd = site->now.frames;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    suspect->evidence = site->now.frames >= MANY_FRAMES * site->now.heads ? GD_LIKELY : GD_POSSIBLE;
    if (site->change.frames <= 0)
        suspect->amount.growth = 0;
    return true;
}

struct tally {
    struct ghcdebug_frame example;
    int64_t count;
};

static bool count_frame(void *tallies, const struct ghcdebug_frame *frame)
{
    struct tally *tally = g_hash_table_lookup(tallies, frame->info);
    if (!tally) {
        tally = g_memdup2(&(struct tally){*frame, 0}, sizeof *tally);
        g_hash_table_insert(tallies, (void *)frame->info, tally);
    }
    /* The newest and the oldest may be no part of the loop. */
    if (++tally->count == LEAST_FRAMES / 8)
        tally->example = *frame;
    return true;
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->example.address > b->example.address) - (a->example.address < b->example.address);
}

/* The runtime's own frames are known by the handler or the thunk that they point to. */
static const char *code_of_frame(struct gd_draft *draft, const struct ghcdebug_frame *frame)
{
    struct ghcdebug_graph *graph = draft->inquiry->graph;
    const char *code = gd_code_of_info(draft, frame->info);
    uint64_t target = 0;
    if (code || !gd_draft_try(
                    draft, ghcdebug_frame_edges(graph->reader, frame, gd_take_first_edge, &target)))
        return code;
    return gd_code_at(draft, target);
}

/* GHC's names for an instance and its methods begin so. */
static bool is_in_instance(struct gd_draft *draft, const struct ghcdebug_frame *frame)
{
    const struct ghcdebug_name *name = NULL;
    gd_draft_try(draft,
                 ghcdebug_heap_name(draft->inquiry->graph->heap, frame->info->pointer, &name));
    return name && name->label && !(name->flags & GHCDEBUG_NAME_GUESS) &&
           (g_str_has_prefix(name->label, "$fApplicative") ||
            g_str_has_prefix(name->label, "$fMonad") || g_str_has_prefix(name->label, "$fFunctor"));
}

static void advise(struct gd_draft *draft, bool has_handlers, bool has_updates, bool is_method)
{
    if (has_handlers)
        GD_ADVISE(draft,
                  "The loop calls itself inside catch, bracket or finally, so each turn leaves "
                  "a handler. Let only one turn's work be inside, and loop outside: forever "
                  "(try step).");
    else if (has_updates)
        GD_ADVISE(draft, "The thread is evaluating a long chain of thunks. Evaluate as you go: use "
                         "foldl' for foldl or foldr, and keep accumulators strict.");
    else if (is_method)
        GD_ADVISE(draft,
                  "The frames are those of a class method. Loops such as forever and mapM_ use *>, "
                  "whose default is no tail call: define it with >>= in your monad, or write the "
                  "loop in IO. If the monad is WriterT, use Control.Monad.Trans.Writer.CPS.");
    else
        GD_ADVISE(draft, "Something is left to do after the loop's own call. Make that call its "
                         "last action: pass a strict accumulator, and use mapM_ for mapM. In "
                         "WriterT no call is the last: use Control.Monad.Trans.Writer.CPS.");
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    gd_draft_try(draft, gd_each_frame(draft->inquiry->graph, site->example, count_frame, tallies));
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(tallies), compare_tallies);
    int64_t depth = 0, turns = sorted ? ((struct tally *)sorted->data)->count : 0;
    bool has_handlers = false, has_updates = false, is_method = false;
    const char *code = NULL;
    for (GList *item = sorted; item; item = item->next) {
        const struct tally *tally = item->data;
        depth += tally->count;
        if (4 * tally->count < turns)
            continue;
        has_handlers |= tally->example.info->type == GHCDEBUG_CATCH_FRAME;
        has_updates |= tally->example.info->type == GHCDEBUG_UPDATE_FRAME;
        is_method |= is_in_instance(draft, &tally->example);
        code = code ? code : code_of_frame(draft, &tally->example);
    }
    GD_SAY(draft, "The stack of %s is %s frames deep: %s recurs %s times.",
           gd_thread_name(draft, site->example), GD_COUNT(depth), code ? code : "a function",
           GD_COUNT(turns));
    if (site->now.heads > 1)
        GD_SAY(draft, " It is the largest of %s such stacks.", GD_COUNT(site->now.heads));
    gd_say_payload(draft, "The frames hold");
    advise(draft, has_handlers, has_updates, is_method);
    if (draft->payload == site)
        draft->node = gd_kin(&draft->inquiry->sites, site->example, GD_KIN_CHILD);
}

const struct gd_mechanism gd_stack = {"stack", 256 * GD_KIB, .detect = detect, .explain = explain};
