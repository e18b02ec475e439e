/* A collection with more entries than it had. One heap cannot tell that from a table that is meant
 * to be large, so there it is only listed among the largest. */
#include "leaks/mechanism.h"

#define LEAST_ENTRIES 8

/* A list or tree of the program's own constructors. */
static bool is_structure(const struct gd_site *site)
{
    return !gd_site_is_code(site) && site->kind >= GD_SITE_RECORD &&
           site->kind != GD_SITE_RUNTIME && site->now.values >= site->now.heads + LEAST_ENTRIES;
}

static bool is_collection(const struct gd_site *site)
{
    return gd_site_has_entries(site) || is_structure(site);
}

static bool is_mutable_array(const struct gd_site *site)
{
    return gd_site_is(site, GD_KIND_CONTAINER) && site->is_mutable;
}

/* Where there are many, as of the lists in a map, only what each has gained is theirs: the rest is
 * the doing of the collection that has more of them. An array gains by filling its cells. */
static bool detect_grown(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (!inquiry->by_growth || !is_collection(site))
        return false;
    double gain = gd_gain_per_head(site, site->now.own, site->change.own);
    if (is_mutable_array(site))
        gain = MAX(gain, gd_gain_per_head(site, site->now.parts, site->change.parts));
    suspect->amount = gd_unclaimed(inquiry, site);
    suspect->needs_series = gd_is_longer_text(site);
    int64_t gained = (int64_t)(gain * (double)suspect->amount.size);
    if (!site->change.heads)
        return 4 * gained >= suspect->amount.growth;
    suspect->amount.growth = MIN(suspect->amount.growth, gained);
    return gain > 0.1;
}

/* The outermost collection whose bytes are spread over its entries. */
static bool detect_large(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site, *largest = site->child;
    suspect->amount = gd_unclaimed(inquiry, site);
    if (!is_collection(site))
        return false;
    return !largest || largest->now.heads >= 2 * site->now.heads ||
           4 * gd_unclaimed(inquiry, largest).size < 3 * suspect->amount.size;
}

/* An empty collection takes no heap, so one that was empty has nothing to be compared with. */
static bool detect_new(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    return inquiry->by_growth && site->change.heads == site->now.heads &&
           detect_large(inquiry, suspect);
}

/* The first round of a structure has sites of its own, above those that recur. */
static void say_structure(struct gd_draft *draft, const struct gd_site *site)
{
    const struct gd_site *node =
        site->kind == GD_SITE_RECORD ? site : gd_payload_of(draft->inquiry, site, 0);
    const struct gd_site *first = site;
    for (const struct gd_site *above = site->parent; above; above = above->parent)
        first = above->what == node->what ? above : first;
    GD_SAY(draft, "a structure of %s",
           gd_counted(draft, node->now.values + (first != site) * first->now.values, node));
    if (first != site)
        GD_SAY(draft, ", linked by %s,", gd_field_above(draft, site));
    GD_SAY(draft, " %s", gd_where(draft, first));
    draft->told = node;
    if (draft->payload == node)
        draft->payload = gd_payload_of(draft->inquiry, node, 0);
}

void gd_say_collection(struct gd_draft *draft, const struct gd_site *site)
{
    if (is_structure(site)) {
        say_structure(draft, site);
        return;
    }
    int64_t length = gd_site_has_entries(site) ? gd_length_of(draft, site) : 0;
    GD_SAY(draft, "%s", gd_counted(draft, site->now.heads, site));
    if (length)
        GD_SAY(draft, site->now.heads == 1 ? " of %s entries" : ", the largest of %s entries,",
               GD_COUNT(length));
    GD_SAY(draft, " %s", gd_where(draft, site));
}

/* One whose key has died is a constructor of the runtime's. */
static bool has_weak_pointers(const struct gd_site *site)
{
    const struct gd_site *inner = site->child ? site->child->child : NULL;
    return inner && inner->via == GD_VIA_CONTENTS && gd_site_is(site->child, GD_KIND_WRAPPER) &&
           (inner->kind == GD_SITE_WEAK || inner->kind == GD_SITE_RUNTIME);
}

static void advise(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    if (is_mutable_array(site))
        GD_ADVISE(draft,
                  "A cell keeps its value until it is overwritten, even past the length in use. "
                  "Clear each cell that you pop or free, and bound what is in use.");
    else if (is_structure(site))
        GD_ADVISE(draft, "Each node keeps those that it points to. Take out the nodes whose work "
                         "has ended, or bound their number.");
    else if (site->child && site->child->kind == GD_SITE_FUNCTION)
        GD_ADVISE(draft, "Remove each callback when its subscriber ends, as with bracket.");
    else if (has_weak_pointers(site))
        GD_ADVISE(draft, "A weak pointer's entry stays after its key has died. Have its finalizer "
                         "remove the entry.");
    else
        GD_ADVISE(draft, "Remove entries when their work ends, or give it a bound or an expiry.");
}

static void explain_grown(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    gd_say_collection(draft, site);
    GD_SAY(draft, " %s more entries than before.",
           site->now.heads == 1 || is_structure(site) ? "has" : "have");
    gd_say_payload(draft, "They hold");
    advise(draft);
}

static bool detect_largest(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    bool is_bytes = site->kind == GD_SITE_BYTES || site->kind == GD_SITE_COMPACT ||
                    gd_site_is(site, GD_KIND_STRING);
    if (site->kind != GD_SITE_THREAD)
        return detect_large(inquiry, suspect) || is_bytes;
    suspect->crowd = site->now.heads;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    return site->now.heads >= LEAST_ENTRIES;
}

static void explain_largest(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    if (is_collection(site))
        gd_say_collection(draft, site);
    else if (site->kind == GD_SITE_THREAD)
        GD_SAY(draft, "%s threads that are alike", GD_COUNT(site->now.heads));
    else
        GD_SAY(draft, "%s %s", gd_counted(draft, site->now.heads, site), gd_where(draft, site));
    GD_SAY(draft, ".");
    gd_say_payload(draft, "It holds");
    if (draft->suspect->other)
        GD_SAY(draft, " They have a second owner %s.", gd_where(draft, draft->suspect->other));
    GD_ADVISE(draft, "Size alone is no fault. To see whether it grows, compare two heaps.");
}

const struct gd_mechanism gd_container = {"container", .inner_first = true, .may_share = true,
                                          .detect = detect_grown, .explain = explain_grown};
const struct gd_mechanism gd_new_container = {"container", .may_share = true, .detect = detect_new,
                                              .explain = explain_grown};
const struct gd_mechanism gd_largest = {"container", GD_MIB, .may_share = true,
                                        .detect = detect_largest, .explain = explain_largest};
