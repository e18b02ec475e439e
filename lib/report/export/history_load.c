/* Reads back what gd_history_append wrote. SQLite parses the JSON. */
#include "report/export/history.h"

#include <math.h>
#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* A row for each element of the array at `path`, or for the one value there. Bad JSON has none. */
static sqlite3_stmt *elements(sqlite3 *db, const void *json, const char *path)
{
    sqlite3_stmt *rows = NULL;
    sqlite3_prepare_v2(db, "SELECT ifnull(value, '') FROM json_each(?, ?)", -1, &rows, NULL);
    sqlite3_bind_text(rows, 1, json, -1, SQLITE_STATIC);
    sqlite3_bind_text(rows, 2, path, -1, SQLITE_STATIC);
    return rows;
}

static bool take(sqlite3_stmt *rows, uint64_t *out)
{
    bool found = sqlite3_step(rows) == SQLITE_ROW;
    *out = (uint64_t)sqlite3_column_int64(rows, 0);
    return found;
}

static bool add_point(struct gd_history *history, sqlite3_stmt *cells, const GPtrArray *keys,
                      double *last_time)
{
    struct gd_point point = {
        .time = sqlite3_step(cells) == SQLITE_ROW ? sqlite3_column_double(cells, 0) : NAN};
    if (!isfinite(point.time) || point.time < *last_time || !take(cells, &point.total) ||
        !take(cells, &point.rss) || !take(cells, &point.run) || !take(cells, &point.missed))
        return false;
    g_autofree struct gd_key_size *sizes = g_new(struct gd_key_size, GD_HISTORY_POINT_KEYS);
    size_t count = 0;
    for (uint64_t key; take(cells, &key); count++) {
        if (key >= keys->len || count == GD_HISTORY_POINT_KEYS || !take(cells, &sizes[count].size))
            return false;
        sizes[count].key = keys->pdata[key];
    }
    gd_history_add(history, &point, sizes, count);
    *last_time = point.time;
    return true;
}

bool gd_history_load(struct gd_history *history, const char *json, uint64_t *samples,
                     double *last_time)
{
    g_autoptr(sqlite3) db = NULL;
    if (sqlite3_open(":memory:", &db) != SQLITE_OK)
        return false;
    g_autoptr(sqlite3_stmt) total = elements(db, json, "$.samples"),
                            names = elements(db, json, "$.keys"),
                            points = elements(db, json, "$.points");
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    while (sqlite3_step(names) == SQLITE_ROW)
        g_ptr_array_add(keys, g_strdup((const char *)sqlite3_column_text(names, 0)));
    size_t count = 0;
    for (*last_time = 0; sqlite3_step(points) == SQLITE_ROW; count++) {
        g_autoptr(sqlite3_stmt) cells = elements(db, sqlite3_column_text(points, 0), "$");
        if (count == GD_HISTORY_POINTS || !add_point(history, cells, keys, last_time))
            return false;
    }
    return count && take(total, samples);
}
