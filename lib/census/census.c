/* A census as a value: entries by key, which merge and subtract. */
#include "census/census.h"

/* A corrupt heap can claim any sizes, so sums wrap and do not overflow. */
static int64_t add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void free_entry(gpointer data)
{
    struct ghcdebug_entry *entry = data;
    g_free((char *)entry->key);
    g_free((void *)entry->value);
    g_strfreev((char **)entry->parts);
    g_free(entry);
}

struct ghcdebug_census *ghcdebug_census_new(void)
{
    struct ghcdebug_census *census = g_new0(struct ghcdebug_census, 1);
    census->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_entry);
    census->summary = (struct ghcdebug_summary){.facts = &census->facts, .complete = true};
    gd_census_set_facts(census, &(struct ghcdebug_facts){0});
    return census;
}

void ghcdebug_census_free(struct ghcdebug_census *census)
{
    if (!census)
        return;
    g_clear_pointer(&census->sorted, g_ptr_array_unref);
    g_hash_table_destroy(census->by_key);
    g_free((char *)census->facts.program);
    g_free((char *)census->facts.origin);
    g_free((char *)census->summary.problem);
    g_free(census);
}

void gd_census_set_facts(struct ghcdebug_census *census, const struct ghcdebug_facts *facts)
{
    struct ghcdebug_facts before = census->facts;
    census->facts = *facts;
    census->facts.program = g_strdup(facts->program ? facts->program : "");
    census->facts.origin = g_strdup(facts->origin ? facts->origin : "");
    g_free((char *)before.program);
    g_free((char *)before.origin);
}

void gd_census_add_missed(struct ghcdebug_census *census, uint64_t missed, const char *problem)
{
    census->summary.missed += missed;
    census->summary.complete = !census->summary.missed;
    if (missed && !census->summary.problem)
        census->summary.problem = g_strdup(problem);
}

static struct ghcdebug_entry *add_key(struct ghcdebug_census *census,
                                      const struct ghcdebug_entry *like)
{
    char **parts = like->part_count ? g_new0(char *, like->part_count + 1) : NULL;
    for (uint64_t i = 0; i < like->part_count; i++)
        parts[i] = g_strdup(like->parts[i]);
    struct ghcdebug_entry *entry = g_new(struct ghcdebug_entry, 1);
    *entry = (struct ghcdebug_entry){.key = g_strdup(like->key),
                                     .parts = (const char *const *)parts,
                                     .part_count = like->part_count,
                                     .repeats = like->repeats};
    g_hash_table_insert(census->by_key, (char *)entry->key, entry);
    return entry;
}

void gd_census_put(struct ghcdebug_census *census, const struct ghcdebug_entry *more)
{
    struct ghcdebug_entry *entry = g_hash_table_lookup(census->by_key, more->key);
    if (!entry)
        entry = add_key(census, more);
    if (more->value && entry->value)
        census->merge(census->context, (void *)entry->value, more->value);
    else if (more->value)
        entry->value = memcpy(g_malloc(census->value_size), more->value, census->value_size);
    entry->stats = ghcdebug_stats_merge(entry->stats, more->stats);
    census->summary.total = ghcdebug_stats_merge(census->summary.total, more->stats);
    g_clear_pointer(&census->sorted, g_ptr_array_unref);
}

struct ghcdebug_stats ghcdebug_stats_of(uint64_t size)
{
    return (struct ghcdebug_stats){1, (int64_t)size, (int64_t)size};
}

struct ghcdebug_stats ghcdebug_stats_merge(struct ghcdebug_stats a, struct ghcdebug_stats b)
{
    return (struct ghcdebug_stats){(int64_t)((uint64_t)a.count + (uint64_t)b.count),
                                   (int64_t)((uint64_t)a.size + (uint64_t)b.size),
                                   MAX(a.max, b.max)};
}

void ghcdebug_census_add(struct ghcdebug_census *census, const char *key,
                         struct ghcdebug_stats stats)
{
    gd_census_put(census, &(struct ghcdebug_entry){.key = key, .stats = stats});
}

void ghcdebug_census_add_stats(struct ghcdebug_census *census, const char *key, int64_t count,
                               int64_t size, int64_t max)
{
    ghcdebug_census_add(census, key, (struct ghcdebug_stats){count, size, max});
}

struct ghcdebug_error *ghcdebug_census_merge(struct ghcdebug_census *into,
                                             const struct ghcdebug_census *from)
{
    if (into == from)
        return gd_error(GHCDEBUG_ERR_USAGE, "a census cannot be merged into itself");
    if (into->value_size && from->value_size &&
        (into->value_size != from->value_size || into->merge != from->merge))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "the two censuses have custom values of different kinds");
    if (!into->value_size) {
        into->value_size = from->value_size;
        into->merge = from->merge;
        into->context = from->context;
    }
    if (!ghcdebug_census_length(into) && !*into->facts.origin)
        gd_census_set_facts(into, &from->facts);
    gd_census_add_missed(into, from->summary.missed, from->summary.problem);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, from->by_key);
    for (gpointer entry; g_hash_table_iter_next(&entries, NULL, &entry);)
        gd_census_put(into, entry);
    return NULL;
}

static gboolean is_unchanged(gpointer key, gpointer value, gpointer context)
{
    (void)key;
    (void)context;
    const struct ghcdebug_entry *entry = value;
    return !entry->stats.count && !entry->stats.size;
}

void ghcdebug_census_subtract(struct ghcdebug_census *later, const struct ghcdebug_census *earlier)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, earlier->by_key);
    for (gpointer entry; g_hash_table_iter_next(&entries, NULL, &entry);) {
        struct ghcdebug_entry less = *(struct ghcdebug_entry *)entry;
        less.stats =
            (struct ghcdebug_stats){add(~less.stats.count, 1), add(~less.stats.size, 1), 0};
        less.value = NULL;
        gd_census_put(later, &less);
    }
    g_hash_table_foreach_remove(later->by_key, is_unchanged, NULL);
    g_clear_pointer(&later->sorted, g_ptr_array_unref);
    gd_census_add_missed(later, earlier->summary.missed, earlier->summary.problem);
}

const struct ghcdebug_summary *ghcdebug_census_summary(const struct ghcdebug_census *census)
{
    return &census->summary;
}

size_t ghcdebug_census_length(const struct ghcdebug_census *census)
{
    return g_hash_table_size(census->by_key);
}

static int compare_entries(gconstpointer a, gconstpointer b)
{
    const struct ghcdebug_entry *x = *(const struct ghcdebug_entry *const *)a,
                                *y = *(const struct ghcdebug_entry *const *)b;
    if (x->stats.size != y->stats.size)
        return x->stats.size > y->stats.size ? -1 : 1;
    return strcmp(x->key, y->key);
}

const struct ghcdebug_entry *ghcdebug_census_entry(const struct ghcdebug_census *census,
                                                   size_t index)
{
    if (!census->sorted) {
        GPtrArray *sorted = g_ptr_array_new();
        GHashTableIter entries;
        g_hash_table_iter_init(&entries, census->by_key);
        for (gpointer entry; g_hash_table_iter_next(&entries, NULL, &entry);)
            g_ptr_array_add(sorted, entry);
        g_ptr_array_sort(sorted, compare_entries);
        ((struct ghcdebug_census *)census)->sorted = sorted;
    }
    return index < census->sorted->len ? census->sorted->pdata[index] : NULL;
}

const struct ghcdebug_entry *ghcdebug_census_find(const struct ghcdebug_census *census,
                                                  const char *key)
{
    return g_hash_table_lookup(census->by_key, key);
}
