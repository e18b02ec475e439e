/* A channel keeps each item from its read end on. */
#include "leaks/mechanism.h"

#define LEAST_SPINE (16 * (int64_t)GD_KIB)

/* A queue that is being read has items in both of its lists. */
static bool is_being_read(const struct gd_sites *sites, const struct gd_site *site)
{
    int64_t whole = gd_owned_size(sites, site->example);
    int64_t larger_part = gd_owned_size(sites, gd_kin(sites, site->example, GD_KIN_CHILD));
    return !site->type->broadcast && whole - larger_part > whole / 100;
}

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (!gd_site_is(site, GD_KIND_CHANNEL))
        return false;
    suspect->crowd = site->now.parts;
    suspect->amount = gd_crowd_amount(inquiry, suspect);
    bool stands_out = 4 * gd_owned_size(&inquiry->sites, site->example) >= site->now.size;
    bool is_long = site->now.own >= LEAST_SPINE * (stands_out ? 1 : site->now.heads);
    if (is_long && !(site->type->traits & GD_TRAIT_BOUNDED) &&
        !is_being_read(&inquiry->sites, site))
        suspect->evidence = site->type->broadcast ? GD_LIKELY : GD_POSSIBLE;
    bool lengthens = stands_out ? site->change.own > 0
                                : gd_gain_per_head(site, site->now.own, site->change.own) > 0.1;
    if (!lengthens)
        suspect->amount.growth = 0;
    return true;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    const struct gd_type *type = site->type;
    int64_t length = gd_length_of(draft, site);
    if (site->now.heads == 1)
        GD_SAY(draft, "%s %s has %s unread items.", gd_counted(draft, 1, site),
               gd_where(draft, site), GD_COUNT(length ? length : site->now.parts));
    else
        GD_SAY(draft, "%s %s have unread items, %s in one of them.",
               gd_counted(draft, site->now.heads, site), gd_where(draft, site), GD_COUNT(length));
    gd_say_payload(draft, "They hold");
    if (type->broadcast && site->now.heads > 1)
        GD_ADVISE(draft, "A reader's duplicate keeps all that was written since it was last read. "
                         "Drop it when its reader ends, as with bracket.");
    else if (type->broadcast)
        GD_ADVISE(draft,
                  "Its read end keeps all that was written since it was last read. If only "
                  "its duplicates are read, make it a broadcast channel, which has no read "
                  "end: %s. If it is a reader's own, read it or drop it.",
                  type->broadcast);
    else if (type->traits & GD_TRAIT_BOUNDED)
        GD_ADVISE(draft,
                  "It is filling up to its bound. Make its reader faster, or the bound lower.");
    else
        GD_ADVISE(draft, "Its reader has stopped, or is slower than its writers. Read it, or use a "
                         "TBQueue, whose bound makes the writers wait.");
}

const struct gd_mechanism gd_unread_channel = {"unread-channel", 256 * GD_KIB, .detect = detect,
                                               .explain = explain};
