/* A weak pointer's value and finalizer live as long as its key. On a key that never dies, they pile
 * up where no data points to them. */
#include "leaks/mechanism.h"

#define LEAST_PER_KEY 16
#define MANY_PER_KEY 500

static bool is_tied(const struct gd_site *site)
{
    return site->via == GD_VIA_WEAK || site->via == GD_VIA_FINALIZER;
}

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    struct gd_site *weaks = suspect->site, *key = weaks->parent;
    if (weaks->kind != GD_SITE_WEAK || !is_tied(weaks) ||
        weaks->now.heads < LEAST_PER_KEY * key->now.values)
        return false;
    for (struct gd_site *site = key->child; site; site = site->sibling) {
        if (!is_tied(site))
            continue;
        struct gd_suspect part = {.site = site, .crowd = weaks->now.heads};
        struct gd_amount amount = gd_crowd_amount(inquiry, &part);
        suspect->amount.size += amount.size;
        suspect->amount.growth += weaks->change.heads > 0 ? amount.growth : 0;
        suspect->other = suspect->other || site == weaks ? suspect->other : site;
    }
    suspect->site = key;
    suspect->crowd = suspect->count = weaks->now.heads;
    suspect->evidence =
        weaks->now.heads >= MANY_PER_KEY * key->now.values ? GD_LIKELY : GD_ONLY_GROWTH_TELLS;
    return true;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *key = draft->suspect->site, *kept = draft->suspect->other;
    GD_SAY(draft,
           "%s weak pointers have as their key %s %s. Their values and finalizers%s live as "
           "long as the key does.",
           GD_COUNT(draft->suspect->count), gd_counted(draft, key->now.heads, key),
           gd_where(draft, key), kept ? gd_from(draft, kept->example) : "");
    GD_ADVISE(draft,
              "Attach each finalizer to a key that dies with its work, or call finalize on the "
              "weak pointer when that work ends.");
}

static bool detect_due(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    suspect->amount = gd_unclaimed(inquiry, suspect->site);
    return suspect->site->kind == GD_SITE_DYING;
}

static void explain_due(struct gd_draft *draft)
{
    GD_SAY(draft, "The keys of weak pointers have died, but their finalizers have not yet run.");
    gd_say_payload(draft, "They keep");
    GD_ADVISE(draft, "The next major collection runs them. If that is too late, release each "
                     "resource when its work ends, with bracket.");
}

const struct gd_mechanism gd_due_finalizers = {"finalizers", .least_growth = GD_MIB,
                                               .detect = detect_due, .explain = explain_due};
const struct gd_mechanism gd_finalizers = {"finalizers", 128 * GD_KIB, .detect = detect,
                                           .explain = explain};
