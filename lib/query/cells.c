/* The columns of a result, and the cells of its current row. */
#include "inspect/literals.h"
#include "query/reference.h"

#include <math.h>

const char *ghcdebug_query_column(const struct ghcdebug_query *query, size_t column)
{
    return sqlite3_column_name(query->statement, (int)MIN(column, G_MAXINT));
}

/* SQLite knows the types of tables' columns only, but hardly another number lies in the heap. */
static bool is_address(const struct ghcdebug_query *query, int column)
{
    const char *declared = sqlite3_column_decltype(query->statement, column);
    uint64_t number = (uint64_t)sqlite3_column_int64(query->statement, column);
    const struct gd_side *side = &query->sides[(number & GD_EARLIER_TAG) != 0];
    return declared
               ? g_str_has_prefix(declared, "ADDRESS")
               : side->heap && gd_heap_window_of(side->heap, number - side->tag) != GD_NO_WINDOW;
}

enum ghcdebug_cell_kind ghcdebug_query_kind(struct ghcdebug_query *query, size_t column)
{
    switch (sqlite3_column_type(query->statement, (int)column)) {
    case SQLITE_NULL:
        return GHCDEBUG_CELL_NULL;
    case SQLITE_INTEGER:
        return is_address(query, (int)column) ? GHCDEBUG_CELL_ADDRESS : GHCDEBUG_CELL_INTEGER;
    case SQLITE_FLOAT:
        return isfinite(sqlite3_column_double(query->statement, (int)column)) ? GHCDEBUG_CELL_REAL
                                                                              : GHCDEBUG_CELL_TEXT;
    default:
        return GHCDEBUG_CELL_TEXT;
    }
}

int64_t ghcdebug_query_integer(struct ghcdebug_query *query, size_t column)
{
    return sqlite3_column_int64(query->statement, (int)column);
}

static void append_blob(GString *out, sqlite3_value *value)
{
    const uint8_t *bytes = sqlite3_value_blob(value);
    g_string_append(out, "x'");
    for (int i = 0; i < sqlite3_value_bytes(value); i++)
        g_string_append_printf(out, "%02x", bytes[i]);
    g_string_append_c(out, '\'');
}

const char *ghcdebug_query_text(struct ghcdebug_query *query, size_t column)
{
    sqlite3_value *value = sqlite3_column_value(query->statement, (int)column);
    GString *cell = g_string_truncate(query->cell, 0);
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
        return NULL;
    case SQLITE_INTEGER:
        g_string_printf(cell, "%lld", sqlite3_value_int64(value));
        break;
    case SQLITE_FLOAT:
        /* SQLite's own text for a real number loses its last digits. */
        gd_append_floating(cell, sqlite3_value_double(value), false);
        break;
    case SQLITE_BLOB:
        if (!gd_append_reference(cell, query, value))
            append_blob(cell, value);
        break;
    default:
        /* A NUL would cut it short, and becomes U+FFFD. */
        g_string_append_len(cell, (const char *)sqlite3_value_text(value),
                            sqlite3_value_bytes(value));
        g_autofree char *valid = g_utf8_make_valid(cell->str, (gssize)cell->len);
        g_string_assign(cell, valid);
    }
    return cell->str;
}
