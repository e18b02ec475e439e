/* Stored functions whose free variables are far larger than a callback needs. */
#include "leaks/mechanism.h"

#define MANY 32
#define LEAST_KEPT_EACH (2 * (int64_t)GD_KIB)

/* A function over mutable state is an object, and that state is meant to be there. */
static bool has_state(const struct gd_site *site)
{
    for (; site; site = site->child)
        if (gd_site_is(site, GD_KIND_CELL) || gd_site_is(site, GD_KIND_CHANNEL))
            return true;
    return false;
}

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site, *table = gd_collection_above(site);
    if (site->kind != GD_SITE_FUNCTION || site->now.heads < MANY || !table || has_state(site))
        return false;
    suspect->evidence = GD_POSSIBLE;
    suspect->crowd = site->now.heads;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    /* Callbacks that are never removed are their table's fault, whatever they capture. */
    if (10 * table->change.own * site->now.heads > table->now.own * site->change.heads)
        suspect->amount.growth = 0;
    return suspect->amount.size / site->now.heads >= LEAST_KEPT_EACH;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    GD_SAY(draft, "%s functions%s, %s, each capture %s that no data refers to.",
           GD_COUNT(site->now.heads), gd_from(draft, site->example), gd_where(draft, site),
           GD_SIZE(draft->suspect->amount.size / site->now.heads));
    gd_say_payload(draft, "That includes");
    GD_ADVISE(draft, "A function keeps all of each variable that it mentions. Bind the parts that "
                     "it needs with bang patterns outside the function, and mention only those.");
}

const struct gd_mechanism gd_capture = {"capture", GD_MIB, .detect = detect, .explain = explain};
