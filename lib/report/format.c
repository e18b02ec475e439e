/* What the formats share. */
#include "report/format.h"

/* hp2ps stops at names of 5,000 bytes. */
#define LONGEST_KEY 1000
#define SURE_SERIES (GD_MOST_SERIES / 2)

struct ghcdebug_census *gd_census_escaped(const struct ghcdebug_census *census,
                                          enum ghcdebug_syntax syntax)
{
    struct ghcdebug_census *escaped = ghcdebug_census_new();
    g_autoptr(GString) key = g_string_new(NULL);
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(census, i)); i++) {
        gd_append_escaped(g_string_truncate(key, 0), entry->key, syntax);
        if (key->len > LONGEST_KEY) {
            const char *cut = g_utf8_prev_char(key->str + LONGEST_KEY - 2);
            g_string_append(g_string_truncate(key, (gsize)(cut - key->str)), "...");
        }
        ghcdebug_census_add(escaped, key->str, entry->stats);
    }
    return escaped;
}

/* Chooses a key, if there is room. */
static void choose(GHashTable *chosen, const char *key)
{
    if (g_hash_table_size(chosen) < GD_MOST_SERIES && strcmp(key, GD_OTHER_SERIES) != 0)
        g_hash_table_add(chosen, (char *)key);
}

struct ghcdebug_census *gd_follow_series(const struct ghcdebug_census *series,
                                         const struct ghcdebug_census *census)
{
    struct ghcdebug_census *escaped = gd_census_escaped(census, GHCDEBUG_SYNTAX_TERMINAL);
    struct ghcdebug_census *next = ghcdebug_census_new();
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; i < SURE_SERIES && (entry = ghcdebug_census_entry(escaped, i)); i++)
        choose(chosen, entry->key);
    for (size_t i = 0; series && (entry = ghcdebug_census_entry(series, i)); i++)
        choose(chosen, entry->key);

    for (size_t i = 0; (entry = ghcdebug_census_entry(escaped, i)); i++) {
        bool own = g_hash_table_remove(chosen, entry->key);
        ghcdebug_census_add(next, own ? entry->key : GD_OTHER_SERIES, entry->stats);
    }
    g_hash_table_add(chosen, GD_OTHER_SERIES);
    GHashTableIter absent;
    g_hash_table_iter_init(&absent, chosen);
    for (void *key; g_hash_table_iter_next(&absent, &key, NULL);)
        ghcdebug_census_add(next, key, (struct ghcdebug_stats){0});
    ghcdebug_census_free(escaped);
    return next;
}
