/* A stable pointer is a root until it is freed, and so is the function behind a FunPtr. */
#include "leaks/mechanism.h"

#define LEAST_MORE 8
#define MANY 1000

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (site->parent->kind != GD_SITE_STABLE)
        return false;
    suspect->crowd = site->now.heads;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    suspect->evidence = site->now.heads >= MANY ? GD_LIKELY : GD_ONLY_GROWTH_TELLS;
    if (site->change.heads < LEAST_MORE)
        suspect->amount.growth = 0;
    return true;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    GD_SAY(draft, "Stable pointers that were never freed keep %s%s alive.",
           gd_counted(draft, site->now.heads, site), gd_from(draft, site->example));
    if (site->kind == GD_SITE_RECORD)
        draft->payload = site;
    gd_say_payload(draft, "Those hold");
    if (gd_site_is_code(site))
        GD_ADVISE(draft,
                  "A FunPtr from a \"wrapper\" import keeps its function, and some code outside "
                  "the heap. Call "
                  "freeHaskellFunPtr, or for a StablePtr freeStablePtr, when C is done with it.");
    else
        GD_ADVISE(draft,
                  "Call freeStablePtr, or hs_free_stable_ptr from C, when C is done with each.");
}

const struct gd_mechanism gd_stable_pointers = {"stable-pointers", 128 * GD_KIB, .detect = detect,
                                                .explain = explain};
