/* A table of a query: what it adds to the plumbing of SQLite's virtual tables. */
#ifndef GD_QUERY_TABLE_H
#define GD_QUERY_TABLE_H

#include "query/query.h"

/* The first member of each table's cursor. The rest is zero at each start. */
struct gd_rows {
    sqlite3_vtab_cursor base;
    const struct gd_table *table;
    struct gd_side *side;
    int64_t id; /* Counts the rows. A table with several plans sets its own. */
    bool found;
};

struct gd_table {
    const char *name, *columns;
    size_t cursor_size;
    /* Optional: picks constraints and sets `idxNum`. False if it cannot do with those usable. */
    bool (*plan)(sqlite3_index_info *plan);
    /* Optional. It is followed by `next`. */
    struct ghcdebug_error *(*start)(struct gd_rows *rows, int plan, sqlite3_value **arguments);
    struct ghcdebug_error *(*next)(struct gd_rows *rows); /* Sets `found`. */
    struct ghcdebug_error *(*column)(struct gd_rows *rows, int column, sqlite3_context *result);
    void (*clear)(struct gd_rows *rows); /* Optional. */
};

extern const struct gd_table gd_closure_table, gd_edge_table, gd_elements_table, gd_root_table,
    gd_slice_table, gd_thread_table;

/* In the schemas of both heaps. Returns SQLite's result code. */
int gd_add_tables(struct ghcdebug_query *query);

#define GD_SCAN_ROWS 1e8
/* For `plan`: takes a usable constraint as the one argument, and expects so many rows. If it is
 * `exact`, SQLite does not check it again. */
bool gd_plan_take(sqlite3_index_info *plan, int column, int operation, bool exact, double rows);

/* NULL is SQL's. The text must live as long as the query. */
static inline void gd_result_name(sqlite3_context *result, const char *text)
{
    sqlite3_result_text(result, text, -1, SQLITE_STATIC);
}

#endif
