/* What grows without having more entries: a compact region, a buffer, and whatever is left. */
#include "leaks/mechanism.h"

static bool detect_any(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    suspect->amount = gd_unclaimed(inquiry, suspect->site);
    return inquiry->by_growth && suspect->site->class;
}

static bool detect_compact(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    return suspect->site->kind == GD_SITE_COMPACT && detect_any(inquiry, suspect);
}

static void explain_compact(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    GD_SAY(draft, "%s %s %s larger than before.", gd_counted(draft, site->now.heads, site),
           gd_where(draft, site), site->now.heads == 1 ? "is" : "are");
    GD_ADVISE(draft,
              "Nothing in a compact region is ever collected, and one pointer into it keeps it "
              "all. Do not add each new value with compactAdd: make a new region with compact.");
}

static bool detect_buffer(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    bool is_bytes = site->kind == GD_SITE_BYTES || gd_site_is(site, GD_KIND_STRING) ||
                    gd_site_is(site, GD_KIND_NUMBER);
    suspect->needs_series = gd_is_longer_text(site);
    return is_bytes && site->change.heads <= site->now.heads / 10 + 1 &&
           detect_any(inquiry, suspect);
}

static void explain_buffer(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    GD_SAY(draft, "%s %s %s %s.", gd_counted(draft, site->now.heads, site), gd_where(draft, site),
           site->now.heads == 1 ? "is" : "are", site->earlier ? "longer than before" : "new");
    GD_ADVISE(draft, "If something is added to it all the time, write out or drop the part that is "
                     "done with, or bound its length.");
    if (site->parent->kind == GD_SITE_RECORD && !site->type && !gd_declaration_above(draft, site))
        GD_ADVISE(draft, " If the field is an unpacked Text or ByteString, it may be a slice: the "
                         "program's types would tell.");
}

/* The outermost site that grew by more than any one site in it. */
static bool detect_other(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (site->kind == GD_SITE_RUNTIME || !detect_any(inquiry, suspect))
        return false;
    if (site->change.values > 1)
        return true;
    for (const struct gd_site *child = site->child; child; child = child->sibling)
        if (2 * gd_unclaimed(inquiry, child).growth > suspect->amount.growth)
            return false;
    return true;
}

static void explain_other(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    GD_SAY(draft, "%s%s %s", gd_counted(draft, site->now.values, site),
           gd_from(draft, site->example), gd_where(draft, site));
    if (site->change.values > 0)
        GD_SAY(draft, ": %s more than before, in no collection that gained entries.",
               GD_COUNT(site->change.values));
    else
        GD_SAY(draft, ": no more than before, but larger.");
    gd_say_payload(draft, "They hold");
    GD_ADVISE(draft,
              "A table of fixed size that is still filling does this, and then stops. Take a "
              "series of heaps to see whether it does.");
}

const struct gd_mechanism gd_compact = {"compact", .detect = detect_compact,
                                        .explain = explain_compact};
const struct gd_mechanism gd_buffer = {"buffer", .detect = detect_buffer,
                                       .explain = explain_buffer};
const struct gd_mechanism gd_other_growth = {"growth", .least_growth = 256 * GD_KIB,
                                             .detect = detect_other, .explain = explain_other};
