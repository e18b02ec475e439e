#include "report/export/history.h"

#include "base/json.h"
#include "base/text.h"

#include <math.h>

#define RECENT_POINTS 200 /* The latest, none of which is dropped. */
#define LARGEST_KEYS 40   /* What a point keeps when it is cut. */
#define CELL_BUDGET 200000
#define CELLS_PER_KEY 4 /* A name takes about as much room as this many sizes. */

struct key {
    char *name, *json;
    uint32_t index;
    uint32_t uses;
};

struct point {
    struct gd_point figures;
    uint32_t *keys;
    size_t key_count;
    char *json;        /* Without its brackets. */
    size_t cut_length; /* Of the part of `json` that lists the LARGEST_KEYS. */
};

struct gd_history {
    GPtrArray *points;
    GPtrArray *keys; /* By index, with NULL for those in `free_indices`. */
    GArray *free_indices;
    GHashTable *keys_by_name;
    size_t cells;
};

struct gd_history *gd_history_new(void)
{
    struct gd_history *history = g_new0(struct gd_history, 1);
    history->points = g_ptr_array_new();
    history->keys = g_ptr_array_new();
    history->free_indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    history->keys_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return history;
}

static struct key *new_key(struct gd_history *history, const char *name)
{
    struct key *key = g_new0(struct key, 1);
    key->name = g_strdup(name);
    key->json = ghcdebug_escape(name, GHCDEBUG_SYNTAX_JSON);
    GArray *unused = history->free_indices;
    if (unused->len) {
        key->index = g_array_index(unused, uint32_t, unused->len - 1);
        g_array_set_size(unused, unused->len - 1);
        history->keys->pdata[key->index] = key;
    } else {
        key->index = history->keys->len;
        g_ptr_array_add(history->keys, key);
    }
    g_hash_table_insert(history->keys_by_name, key->name, key);
    history->cells += CELLS_PER_KEY;
    return key;
}

static uint32_t use_key(struct gd_history *history, const char *name)
{
    struct key *key = g_hash_table_lookup(history->keys_by_name, name);
    if (!key)
        key = new_key(history, name);
    key->uses++;
    history->cells++;
    return key->index;
}

static void release_key(struct gd_history *history, uint32_t index)
{
    struct key *key = history->keys->pdata[index];
    history->cells--;
    if (--key->uses)
        return;
    history->cells -= CELLS_PER_KEY;
    history->keys->pdata[index] = NULL;
    g_array_append_val(history->free_indices, index);
    g_hash_table_remove(history->keys_by_name, key->name);
    g_free(key->name);
    free(key->json);
    g_free(key);
}

static void cut_point(struct gd_history *history, struct point *point)
{
    while (point->key_count > LARGEST_KEYS)
        release_key(history, point->keys[--point->key_count]);
    point->keys = g_renew(uint32_t, point->keys, LARGEST_KEYS);
    point->json = g_realloc(point->json, point->cut_length + 1);
    point->json[point->cut_length] = '\0';
}

static void free_point(struct gd_history *history, struct point *point)
{
    for (size_t i = 0; i < point->key_count; i++)
        release_key(history, point->keys[i]);
    g_free(point->keys);
    g_free(point->json);
    g_free(point);
}

static const struct gd_point *figures_at(const GPtrArray *points, guint index)
{
    return &((const struct point *)points->pdata[index])->figures;
}

/* The point that would be missed least: it leaves the shortest gap, where a spike or a dip makes a
 * gap count for more. It is not the first, the highest, or one of the `spared` last. */
static guint least_telling(const GPtrArray *points, guint spared)
{
    guint highest = 0, best = 0;
    for (guint i = 1; i < points->len; i++)
        if (figures_at(points, i)->total > figures_at(points, highest)->total)
            highest = i;
    double peak = (double)figures_at(points, highest)->total + 1, least = INFINITY;
    for (guint i = 1; i + spared < points->len; i++) {
        const struct gd_point *before = figures_at(points, i - 1);
        const struct gd_point *after = figures_at(points, i + 1);
        double total = (double)figures_at(points, i)->total;
        double above = total - (double)MAX(before->total, after->total);
        double below = (double)MIN(before->total, after->total) - total;
        double loss = (after->time - before->time) * (1 + 30 * fmax(0, fmax(above, below)) / peak);
        if (i != highest && (!best || loss < least)) {
            least = loss;
            best = i;
        }
    }
    return best;
}

static void keep_within_bounds(struct gd_history *history)
{
    GPtrArray *points = history->points;
    if (points->len > GD_HISTORY_POINTS)
        free_point(history, g_ptr_array_steal_index(points, least_telling(points, RECENT_POINTS)));
    if (history->cells <= CELL_BUDGET)
        return;
    g_autoptr(GPtrArray) uncut = g_ptr_array_new();
    for (guint i = 0; i < points->len; i++)
        if (((const struct point *)points->pdata[i])->key_count > LARGEST_KEYS)
            g_ptr_array_add(uncut, points->pdata[i]);
    /* Three may have to stay: the first, the highest and the last. */
    while (history->cells > CELL_BUDGET && uncut->len > 3)
        cut_point(history, g_ptr_array_steal_index(uncut, least_telling(uncut, 1)));
}

void gd_history_add(struct gd_history *history, const struct gd_point *figures,
                    const struct gd_key_size *sizes, size_t count)
{
    struct point *point = g_new(struct point, 1);
    *point = (struct point){*figures, g_new(uint32_t, count), count, NULL, 0};
    g_autoptr(GString) json = g_string_new(NULL);
    gd_json_decimal(json, NULL, figures->time, 3);
    const uint64_t columns[] = {figures->total, figures->rss, figures->run, figures->missed};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        GD_JSON(json, NULL, columns[i]);
    for (size_t i = 0; i < count; i++) {
        point->keys[i] = use_key(history, sizes[i].key);
        GD_JSON(json, NULL, point->keys[i]);
        GD_JSON(json, NULL, sizes[i].size);
        if (i < LARGEST_KEYS)
            point->cut_length = json->len;
    }
    point->json = g_strdup(json->str);
    g_ptr_array_add(history->points, point);
    keep_within_bounds(history);
}

void gd_history_append(const struct gd_history *history, GString *out)
{
    GD_JSON_ARRAY (out, "keys")
        for (guint i = 0; i < history->keys->len; i++) {
            const struct key *key = history->keys->pdata[i];
            gd_json_raw(out, NULL, key ? key->json : "\"\"");
        }
    GD_JSON_ARRAY (out, "points")
        for (guint i = 0; i < history->points->len; i++)
            GD_JSON_ARRAY (out, NULL)
                gd_json_raw(out, NULL, ((const struct point *)history->points->pdata[i])->json);
}

void gd_history_free(struct gd_history *history)
{
    for (guint i = 0; i < history->points->len; i++)
        free_point(history, history->points->pdata[i]);
    g_ptr_array_unref(history->points);
    g_ptr_array_unref(history->keys);
    g_array_unref(history->free_indices);
    g_hash_table_unref(history->keys_by_name);
    g_free(history);
}
