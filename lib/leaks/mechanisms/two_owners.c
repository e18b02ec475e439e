/* Entries that two collections keep. Neither dominates them, and mending one alone frees nothing.
 */
#include "leaks/mechanism.h"

#define MOST_ASKED 32
#define LEAST_ENTRIES 16
#define MOST_POINTERS_EACH 8

/* How many pointers lead from one site to the entries of a suspect. */
struct crossing {
    struct gd_site *from, *to;
    int64_t count;
};

/* What a second owner would point to: a collection's entries, or the bulk of what thunks keep. */
static void note_targets(const struct gd_site *site, const struct gd_suspect *suspect,
                         uint8_t number, uint8_t *suspect_of)
{
    bool of_thunks = suspect->site->kind == GD_SITE_THUNK;
    for (const struct gd_site *child = site->child; child; child = child->sibling) {
        if (child->now.size < suspect->amount.size / (of_thunks ? 2 : 4) ||
            (!of_thunks && child->now.heads < LEAST_ENTRIES))
            continue;
        suspect_of[child->number] = number;
        note_targets(child, suspect, number, suspect_of);
    }
}

static void cross(GHashTable *crossings, struct gd_site *from, struct gd_site *to)
{
    void *key = (void *)((uint64_t)from->number << 32 | to->number);
    struct crossing *crossing = g_hash_table_lookup(crossings, key);
    if (!crossing) {
        crossing = g_memdup2(&(struct crossing){from, to, 0}, sizeof *crossing);
        g_hash_table_insert(crossings, key, crossing);
    }
    crossing->count++;
}

static struct ghcdebug_error *count_crossings(struct gd_sites *sites, const uint8_t *suspect_of,
                                              GHashTable *crossings)
{
    struct ghcdebug_graph *graph = sites->graph;
    GD_FOCUS(sites->site_of, graph->class_of, graph->first_edge, graph->edges);
    for (uint32_t node = 1, edge = 0; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "looking for second owners", node, graph->end));
        for (uint32_t end = gd_get(graph->first_edge, node + 1); edge < end; edge++) {
            uint32_t target = gd_graph_value(graph, gd_get(graph->edges, edge));
            if (!suspect_of[gd_get_small(sites->site_of, target)])
                continue;
            struct gd_site *from = gd_site_of(sites, node), *to = gd_site_of(sites, target);
            if (from->class && to != from && to->parent != from)
                cross(crossings, from, to);
        }
    }
    return NULL;
}

/* NULL unless the pointers keep at least half of their targets. Many pointers to a few shared
 * values make no owner of entries, so there the counts must be about equal. */
static struct gd_site *owner_of(const struct crossing *crossing, const struct gd_site *suspect)
{
    struct gd_site *from = crossing->from;
    int64_t targets = crossing->to->now.heads;
    if (2 * crossing->count < targets || gd_site_is_within(from, suspect) ||
        from->kind == GD_SITE_RUNTIME || from->kind == GD_SITE_WEAK)
        return NULL;
    if (suspect->kind == GD_SITE_THUNK)
        return from->is_lazy ? from : NULL;
    if (crossing->count > MOST_POINTERS_EACH * targets)
        return NULL;
    struct gd_site *collection = gd_site_has_entries(from) ? from : gd_collection_above(from);
    if (collection)
        return gd_site_is_within(suspect, collection) ? NULL : collection;
    return suspect->kind == GD_SITE_THREAD ? NULL : from;
}

/* A suspect's `count` is the size of the targets that its `other` points to. */
static void take_best(GHashTable *crossings, const uint8_t *suspect_of, GArray *suspects)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, crossings);
    for (struct crossing *crossing; g_hash_table_iter_next(&iterator, NULL, (void **)&crossing);) {
        struct gd_suspect *suspect =
            &g_array_index(suspects, struct gd_suspect, suspect_of[crossing->to->number] - 1);
        struct gd_site *owner = owner_of(crossing, suspect->site);
        int64_t size = crossing->to->now.size;
        if (owner && (!suspect->other || size > suspect->count ||
                      (size == suspect->count && owner->number < suspect->other->number))) {
            suspect->other = owner;
            suspect->count = size;
        }
    }
}

/* The second owner is a suspect too, but of the same leak. */
static void join(GArray *suspects, guint index)
{
    struct gd_suspect *suspect = &g_array_index(suspects, struct gd_suspect, index);
    if (suspect->mechanism == &gd_container || suspect->mechanism == &gd_new_container)
        suspect->mechanism = &gd_two_owners;
    for (guint i = 0; i < suspects->len; i++) {
        struct gd_suspect *second = &g_array_index(suspects, struct gd_suspect, i);
        if (second->site == suspect->other && second->mechanism->may_share && second->amount.size) {
            suspect->amount.size += second->amount.size;
            suspect->amount.growth += second->amount.growth;
            second->amount = (struct gd_amount){0};
        }
    }
}

struct ghcdebug_error *gd_find_second_owners(struct gd_inquiry *inquiry, GArray *suspects)
{
    g_autofree uint8_t *suspect_of = g_new0(uint8_t, inquiry->sites.all->len);
    g_autoptr(GHashTable) crossings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool any = false;
    for (guint i = 0; i < MIN(suspects->len, MOST_ASKED); i++) {
        const struct gd_suspect *suspect = &g_array_index(suspects, struct gd_suspect, i);
        any |= suspect->mechanism->may_share;
        if (suspect->mechanism->may_share && suspect->site->kind == GD_SITE_THREAD)
            suspect_of[suspect->site->number] = (uint8_t)(i + 1);
        else if (suspect->mechanism->may_share)
            note_targets(suspect->site, suspect, (uint8_t)(i + 1), suspect_of);
    }
    if (any)
        GD_TRY(count_crossings(&inquiry->sites, suspect_of, crossings));
    take_best(crossings, suspect_of, suspects);
    for (guint i = 0; i < suspects->len; i++) {
        const struct gd_suspect *suspect = &g_array_index(suspects, struct gd_suspect, i);
        if (suspect->mechanism->may_share && suspect->other && suspect->amount.size &&
            suspect->site->kind != GD_SITE_THUNK)
            join(suspects, i);
    }
    for (guint i = suspects->len; i-- > 0;)
        if (!g_array_index(suspects, struct gd_suspect, i).amount.size)
            g_array_remove_index(suspects, i);
    return NULL;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *second = draft->suspect->other;
    GD_SAY(draft, "More and more entries have two owners: ");
    gd_say_collection(draft, draft->suspect->site);
    GD_SAY(draft, ", and ");
    if (second->kind == GD_SITE_THREAD)
        GD_SAY(draft, "the stacks of %s", gd_counted(draft, second->now.heads, second));
    else
        gd_say_collection(draft, second);
    GD_SAY(draft, ".");
    gd_say_payload(draft, "They hold");
    GD_ADVISE(draft,
              "Remove each entry from both when its work ends. Mending one alone frees nothing.");
}

const struct gd_mechanism gd_two_owners = {"two-owners", .explain = explain};
