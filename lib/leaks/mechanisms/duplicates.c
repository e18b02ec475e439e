/* A collection that is mostly copies of a few values. */
#include "leaks/mechanism.h"

static struct gd_site *site_of_duplicate(struct gd_inquiry *inquiry,
                                         const struct ghcdebug_duplicate *duplicate)
{
    return gd_site_of(&inquiry->sites, gd_index_node(inquiry->graph->index, duplicate->address));
}

/* Only one copy of each value is known by address, and it stands for them all. */
static struct ghcdebug_error *measure(struct gd_inquiry *inquiry)
{
    const struct ghcdebug_duplicate *duplicate;
    for (size_t i = 0;
         inquiry->duplicates && (duplicate = ghcdebug_duplicates_entry(inquiry->duplicates, i));
         i++)
        site_of_duplicate(inquiry, duplicate)->now.copies += (int64_t)duplicate->wasted;
    return NULL;
}

static void add_copies(const struct gd_inquiry *inquiry, const struct gd_site *site,
                       struct gd_amount *sum)
{
    if (inquiry->claims[site->number].is_covered)
        return;
    sum->size += MIN(site->now.copies, site->now.size);
    sum->growth += MIN(site->change.copies, site->change.size);
    for (const struct gd_site *child = site->child; child; child = child->sibling)
        add_copies(inquiry, child, sum);
}

/* A collection that gains entries would still leak with its values shared. */
static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (!gd_site_has_entries(site))
        return false;
    add_copies(inquiry, site, &suspect->amount);
    suspect->evidence = GD_POSSIBLE;
    if (100 * site->change.own > site->now.own)
        suspect->amount.growth = 0;
    return 3 * suspect->amount.size >= 2 * gd_unclaimed(inquiry, site).size;
}

static void explain(struct gd_draft *draft)
{
    struct gd_inquiry *inquiry = draft->inquiry;
    const struct gd_site *site = draft->suspect->site;
    const struct ghcdebug_duplicate *worst = NULL, *duplicate;
    int64_t values = 0;
    for (size_t i = 0; (duplicate = ghcdebug_duplicates_entry(inquiry->duplicates, i)); i++) {
        const struct gd_site *at = site_of_duplicate(inquiry, duplicate);
        if (gd_site_is_within(at, site) && !values++) {
            worst = duplicate;
            draft->payload = draft->held = at;
        }
    }
    GD_SAY(draft, "%s %s %s mostly of equal values.", gd_counted(draft, site->now.heads, site),
           gd_where(draft, site), site->now.heads == 1 ? "consists" : "consist");
    if (worst) {
        GD_SAY(draft, " %s copies of %s waste %s", GD_COUNT(worst->count), worst->value,
               GD_SIZE(worst->wasted));
        GD_SAY(draft, values > 1 ? ", and copies of %s more values the rest." : ".",
               GD_COUNT(values - 1));
        draft->node = gd_index_node(inquiry->graph->index, worst->address);
    }
    GD_ADVISE(draft, "Share equal values: look each up in a table of those already seen, and keep "
                     "the one that is there.");
}

const struct gd_mechanism gd_duplicates = {"duplicates", GD_MIB, .measure = measure,
                                           .detect = detect, .explain = explain};
