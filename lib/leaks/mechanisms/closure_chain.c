/* Functions that each capture the one before: an action, builder or continuation that is extended
 * for every item. They are values already, so strictness is no cure. */
#include "leaks/mechanism.h"

#define LEAST_LENGTH 64
#define SURE_LENGTH 1000

/* A parser's continuations look the same, but only its thread has them. */
static bool is_in_hand(const struct gd_site *site)
{
    while (gd_site_is_code(site))
        site = site->parent;
    return site->kind == GD_SITE_THREAD;
}

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (!gd_site_is_code(site) || gd_count_links(site).size < site->now.heads + LEAST_LENGTH / 4)
        return false;
    struct gd_chain chain = gd_follow_chain(&inquiry->sites, site->example);
    /* Thunks whose results are data take their functions with them when they are evaluated. */
    bool is_lazy_data =
        site->is_lazy && 2 * chain.data >= chain.thunks && 2 * chain.thunks >= chain.functions;
    if (chain.functions < LEAST_LENGTH || 3 * chain.functions < chain.thunks || is_lazy_data)
        return false;
    bool is_sure = chain.functions >= SURE_LENGTH && !is_in_hand(site);
    suspect->evidence = is_sure ? GD_NEAR_CERTAIN : GD_POSSIBLE;
    suspect->crowd = gd_count_links(site).size;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    return true;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    struct gd_chain chain = gd_follow_chain(&draft->inquiry->sites, site->example);
    GD_SAY(draft, "A chain of %s functions%s has built up %s. Each captures the one before it.",
           GD_COUNT(chain.functions), gd_from(draft, chain.last), gd_where(draft, site));
    if (site->now.heads > 1)
        GD_SAY(draft, " It is the largest of %s.", GD_COUNT(site->now.heads));
    if (is_in_hand(site) && !draft->inquiry->by_growth)
        GD_SAY(draft, " It may be work in progress, as a parser's continuations are.");
    GD_ADVISE(draft, "An action or function that is extended with >>, . or <> for each item keeps "
                     "every earlier one, and evaluating it frees nothing. Run each step when it is "
                     "due, or keep the pending steps in a Map and delete those that are done.");
    draft->payload = site;
    draft->node = chain.last;
}

const struct gd_mechanism gd_closure_chain = {"closure-chain", 128 * GD_KIB, .detect = detect,
                                              .explain = explain};
