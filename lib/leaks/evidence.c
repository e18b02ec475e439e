/* Measures that several mechanisms go by. */
#include "leaks/mechanism.h"

#define LEAST_CROWD 8
#define FEW 2
#define CROWD_PER_BYSTANDER 32
#define MOST_GAP 64
#define MANY_STRINGS 64

struct gd_amount gd_unclaimed(const struct gd_inquiry *inquiry, const struct gd_site *site)
{
    struct gd_amount inside = inquiry->claims[site->number].inside;
    return (struct gd_amount){site->now.size - inside.size, site->change.size - inside.growth};
}

/* The first round of a chain through data has sites of its own, each with few values. */
static bool carries_chain(const struct gd_site *site)
{
    return site->in_cycle || (gd_site_is_code(site) && site->child && site->child->in_cycle);
}

struct gd_amount gd_count_links(const struct gd_site *site)
{
    struct gd_amount links = {0};
    if (gd_site_is_code(site))
        links = (struct gd_amount){site->now.values, site->change.values};
    for (const struct gd_site *child = site->child; child; child = child->sibling) {
        struct gd_amount more =
            carries_chain(child) ? gd_count_links(child) : (struct gd_amount){0};
        links.size += more.size;
        links.growth += more.growth;
    }
    return links;
}

bool gd_is_bystander(const struct gd_site *site, int64_t crowd)
{
    int64_t values = site->now.heads;
    return crowd >= LEAST_CROWD && !(gd_site_is_code(site->parent) && carries_chain(site)) &&
           (values <= FEW ||
            (values < CROWD_PER_BYSTANDER && values * CROWD_PER_BYSTANDER < crowd));
}

static void subtract_bystanders(const struct gd_inquiry *inquiry, const struct gd_site *site,
                                int64_t crowd, struct gd_amount *amount)
{
    for (const struct gd_site *child = site->child; child; child = child->sibling) {
        if (gd_is_bystander(child, crowd)) {
            struct gd_amount apart = gd_unclaimed(inquiry, child);
            amount->size -= apart.size;
            amount->growth -= apart.growth;
        } else {
            subtract_bystanders(inquiry, child, crowd, amount);
        }
    }
}

struct gd_amount gd_crowd_amount(const struct gd_inquiry *inquiry, const struct gd_suspect *suspect)
{
    struct gd_amount amount = gd_unclaimed(inquiry, suspect->site);
    subtract_bystanders(inquiry, suspect->site, suspect->crowd, &amount);
    return amount;
}

double gd_gain_per_head(const struct gd_site *site, int64_t now, int64_t change)
{
    int64_t heads_then = site->now.heads - site->change.heads;
    if (heads_then <= 0 || now <= 0)
        return 0;
    double gain =
        1 - (double)(now - change) / (double)heads_then * (double)site->now.heads / (double)now;
    return CLAMP(gain, 0, 1);
}

bool gd_is_longer_text(const struct gd_site *site)
{
    bool is_string =
        site->type == &gd_type_list && (!site->child || site->child->type == &gd_type_char);
    return (is_string || gd_site_is(site, GD_KIND_STRING)) && site->now.heads >= MANY_STRINGS &&
           2 * site->change.own < site->now.own;
}

struct gd_site *gd_collection_above(const struct gd_site *site)
{
    struct gd_site *above = site->parent;
    while (above && !gd_site_has_entries(above))
        above = above->kind == GD_SITE_FUNCTION ? NULL : above->parent;
    return above;
}

const struct gd_site *gd_caf_above(const struct gd_site *site)
{
    for (; site && site->kind != GD_SITE_CAF; site = site->parent)
        if (site->is_mutable)
            return NULL;
    return site;
}

/* A running vote peaks at the last link of the commonest kind, before the data at the end. */
struct gd_chain gd_follow_chain(const struct gd_sites *sites, uint32_t head)
{
    struct gd_chain chain = {.last = head};
    const struct gd_class *leader = NULL;
    int64_t gap = 0, votes = 0, most_votes = 0;
    for (uint32_t node = head, steps = 0;
         node && gap < MOST_GAP && gd_may_go_on(sites->graph, "following a chain", steps++);
         node = gd_kin(sites, node, GD_KIN_CHILD)) {
        const struct gd_class *class = gd_class_of(sites->graph, node);
        bool is_function = gd_class_family(class) == GHCDEBUG_FAMILY_FUNCTION;
        if (!is_function && !gd_class_is_thunk(class)) {
            gap++;
            continue;
        }
        chain.functions += is_function;
        chain.thunks += !is_function;
        chain.data += gap;
        gap = 0;
        if (gd_class_is(class, GHCDEBUG_THUNK_SELECTOR)) {
            chain.selectors++;
            continue;
        }
        leader = votes ? leader : class;
        votes += class == leader ? 1 : -1;
        chain.last = class == leader && votes >= most_votes ? node : chain.last;
        most_votes = MAX(most_votes, votes);
    }
    return chain;
}
