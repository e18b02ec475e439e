/* Thunks that each wait for the one before: an update that nothing ever looked at. */
#include "leaks/mechanism.h"

#define LEAST_LENGTH 8
#define SURE_LENGTH 100
#define MANY_CHAINS 64

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (site->kind != GD_SITE_THUNK)
        return false;
    struct gd_amount links = gd_count_links(site);
    if (links.size < site->now.heads + LEAST_LENGTH - 1)
        return false;
    int64_t length = gd_follow_chain(&inquiry->sites, site->example).thunks;
    bool lengthens =
        site->now.heads >= MANY_CHAINS && gd_gain_per_head(site, links.size, links.growth) > 0.1;
    bool is_typical = links.size >= 3 * site->now.heads || length >= SURE_LENGTH;
    /* A lazy algorithm, such as sort, leaves a short chain as the rest of its result. */
    if (length >= (site->via == GD_VIA_REST ? SURE_LENGTH : LEAST_LENGTH) && is_typical)
        suspect->evidence = length >= SURE_LENGTH ? GD_NEAR_CERTAIN : GD_LIKELY;
    suspect->crowd = links.size;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    if (links.growth <= site->change.heads)
        suspect->amount.growth = 0;
    return suspect->evidence || lengthens;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    struct gd_chain chain = gd_follow_chain(&draft->inquiry->sites, site->example);
    if (site->now.heads == 1)
        GD_SAY(draft, "A chain of %s thunks%s has built up %s.", GD_COUNT(chain.thunks),
               gd_from(draft, chain.last), gd_where(draft, site));
    else
        GD_SAY(draft, "%s chains of thunks%s, the largest of length %s, have built up %s.",
               GD_COUNT(site->now.heads), gd_from(draft, chain.last), GD_COUNT(chain.thunks),
               gd_where(draft, site));
    GD_SAY(draft, " Each thunk keeps the one before it.");
    /* atomicModifyIORef stores a selector of its function's result. */
    if (3 * chain.selectors >= chain.thunks && site->parent->class &&
        gd_site_is(site->parent, GD_KIND_CELL))
        GD_ADVISE(draft, "Each update stores one half of a lazy pair, as atomicModifyIORef does: "
                         "use atomicModifyIORef', or match the pair and write the half with $!.");
    else
        gd_advise_forcing(draft, site);
    draft->payload = site;
    draft->node = chain.last;
}

const struct gd_mechanism gd_thunk_chain = {"thunk-chain", 128 * GD_KIB, .detect = detect,
                                            .explain = explain};
