/* Entries that two collections keep. Neither dominates them, and mending one alone frees nothing.
 */
#include "leaks/mechanism.h"

#define MOST_ASKED 32
#define LEAST_ENTRIES 16

/* How many pointers lead from one site to the entries of a suspect. */
struct crossing {
    struct gd_site *from, *to;
    int64_t count;
};

static bool is_of_thunks(const struct gd_suspect *suspect)
{
    return suspect->site->kind == GD_SITE_THUNK;
}

/* The entries are what has about as many values as the collection, and much of its weight. */
static void note_entries(const struct gd_site *site, const struct gd_suspect *suspect,
                         uint8_t index, uint8_t *suspect_of)
{
    for (const struct gd_site *child = site->child; child; child = child->sibling) {
        if (is_of_thunks(suspect)
                ? 2 * child->now.size < suspect->amount.size
                : child->now.heads < LEAST_ENTRIES || 4 * child->now.size < suspect->amount.size)
            continue;
        suspect_of[child->number] = index + 1;
        note_entries(child, suspect, index, suspect_of);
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
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "looking for second owners", node, graph->end));
        struct gd_site *from = gd_site_of(sites, node);
        if (!from->class)
            continue;
        struct gd_edges_of edges = gd_edges_of(graph, node);
        for (uint32_t target, pointer; gd_next_edge(&edges, &target, &pointer);) {
            struct gd_site *to = gd_site_of(sites, gd_graph_value(graph, target));
            if (suspect_of[to->number] && to != from && to->parent != from)
                cross(crossings, from, to);
        }
    }
    return NULL;
}

/* Many pointers to a few shared values make no owner, so the counts must be about equal. */
static void take_best(GHashTable *crossings, const uint8_t *suspect_of, GArray *suspects)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, crossings);
    for (struct crossing *crossing; g_hash_table_iter_next(&iterator, NULL, (void **)&crossing);) {
        struct gd_suspect *suspect =
            &g_array_index(suspects, struct gd_suspect, suspect_of[crossing->to->number] - 1);
        struct gd_site *owner = crossing->from;
        if (!is_of_thunks(suspect) && !gd_site_has_entries(owner) &&
            owner->now.heads >= LEAST_ENTRIES && gd_collection_above(owner))
            owner = gd_collection_above(owner);
        int64_t entries = crossing->to->now.heads, rank = crossing->to->now.size;
        if (2 * crossing->count < entries ||
            (is_of_thunks(suspect) ? !owner->is_lazy : crossing->count > 8 * entries) ||
            gd_site_is_within(owner, suspect->site) || rank < suspect->count ||
            (rank == suspect->count && owner->number > suspect->other->number))
            continue;
        suspect->other = owner;
        suspect->count = rank;
    }
}

/* The second owner grows too, but that is the same leak. */
static void join(GArray *suspects, guint index)
{
    struct gd_suspect *suspect = &g_array_index(suspects, struct gd_suspect, index);
    suspect->mechanism = &gd_two_owners;
    for (guint i = index + 1; i < suspects->len; i++) {
        const struct gd_suspect *second = &g_array_index(suspects, struct gd_suspect, i);
        if (second->site == suspect->other) {
            suspect->amount.size += second->amount.size;
            suspect->amount.growth += second->amount.growth;
            g_array_remove_index(suspects, i);
            return;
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
        if (suspect->mechanism->may_share) {
            note_entries(suspect->site, suspect, (uint8_t)i, suspect_of);
            any = true;
        }
    }
    if (any)
        GD_TRY(count_crossings(&inquiry->sites, suspect_of, crossings));
    take_best(crossings, suspect_of, suspects);
    for (guint i = 0; i < suspects->len; i++) {
        const struct gd_suspect *suspect = &g_array_index(suspects, struct gd_suspect, i);
        if (suspect->mechanism->may_share && suspect->other && !is_of_thunks(suspect))
            join(suspects, i);
    }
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
