/* The timer manager keeps each timeout, and all that its callback captures, until it fires. */
#include "leaks/mechanism.h"

#define MANY 1000

static int64_t live_threads(const struct gd_sites *sites)
{
    int64_t count = 0;
    for (const struct gd_site *site = gd_site_at(sites, GD_SITE_TOP)->child; site;
         site = site->sibling)
        count += site->kind == GD_SITE_THREAD ? site->now.heads : 0;
    return count;
}

/* Each thread in threadDelay or timeout has a timer of its own, and then the threads are the leak.
 */
static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (!site->type || !(site->type->traits & GD_TRAIT_TIMERS))
        return false;
    suspect->crowd = site->now.parts;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    suspect->evidence = site->now.closures >= MANY ? GD_LIKELY : GD_ONLY_GROWTH_TELLS;
    if (site->now.closures > 2 * live_threads(&inquiry->sites))
        return true;
    inquiry->claims[site->number].is_covered = true;
    return false;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site, *callbacks = site->child;
    GD_SAY(draft, "%s timeouts are pending in the timer manager",
           GD_COUNT(gd_length_of(draft, site)));
    const char *code = callbacks ? gd_code_of(draft, callbacks->example) : NULL;
    GD_SAY(draft, "%s.", code ? gd_words(draft, ", with callbacks from %s", code) : "");
    if (draft->payload != callbacks)
        gd_say_payload(draft, "They keep");
    GD_ADVISE(draft,
              "A timeout lives until it fires. Cancel it with unregisterTimeout when its work "
              "ends. One from registerDelay cannot be cancelled: use System.Timeout.timeout "
              "in its place.");
    draft->held = NULL;
}

const struct gd_mechanism gd_timers = {"timers", 128 * GD_KIB, .detect = detect,
                                       .explain = explain};
