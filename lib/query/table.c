#include "query/table.h"

static const struct gd_table *const tables[] = {
    &gd_closure_table, &gd_edge_table, &gd_elements_table,
    &gd_slice_table,   &gd_root_table, &gd_thread_table,
};

struct attached {
    sqlite3_vtab base;
    const struct gd_table *table;
    struct gd_side *side;
};

/* The arguments are the module, the schema, the table's name, and its place in `tables`. */
static int connect_table(sqlite3 *db, void *context, int count, const char *const *arguments,
                         sqlite3_vtab **out, char **message)
{
    (void)message;
    struct ghcdebug_query *query = context;
    guint64 place;
    if (count != 4 ||
        !g_ascii_string_to_unsigned(arguments[3], 10, 0, G_N_ELEMENTS(tables) - 1, &place, NULL))
        return SQLITE_ERROR;
    g_autofree char *declaration = g_strdup_printf("CREATE TABLE x(%s)", tables[place]->columns);
    struct attached attached = {.table = tables[place],
                                .side = &query->sides[strcmp(arguments[1], "earlier") == 0]};
    int code = sqlite3_declare_vtab(db, declaration);
    *out = code == SQLITE_OK ? g_memdup2(&attached, sizeof attached) : NULL;
    return code;
}

/* If this were the function above, any schema would seem to have a table "heap". */
static int create_table(sqlite3 *db, void *context, int count, const char *const *arguments,
                        sqlite3_vtab **out, char **message)
{
    return connect_table(db, context, count, arguments, out, message);
}

static int drop_table(sqlite3_vtab *attached)
{
    g_free(attached);
    return SQLITE_OK;
}

bool gd_plan_take(sqlite3_index_info *plan, int column, int operation, bool exact, double rows)
{
    for (int i = 0; i < plan->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
        if (!constraint->usable || constraint->iColumn != column || constraint->op != operation ||
            g_ascii_strcasecmp(sqlite3_vtab_collation(plan, i), "BINARY") != 0)
            continue;
        plan->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){1, exact};
        plan->estimatedRows = (sqlite3_int64)rows;
        plan->estimatedCost = rows;
        return true;
    }
    return false;
}

static int best_index(sqlite3_vtab *attached, sqlite3_index_info *plan)
{
    const struct gd_table *table = ((struct attached *)attached)->table;
    plan->estimatedCost = GD_SCAN_ROWS;
    plan->estimatedRows = GD_SCAN_ROWS;
    return !table->plan || table->plan(plan) ? SQLITE_OK : SQLITE_CONSTRAINT;
}

static int open_rows(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    const struct attached *attached = (struct attached *)base;
    struct gd_rows *rows = g_malloc0(attached->table->cursor_size);
    rows->table = attached->table;
    rows->side = attached->side;
    *out = &rows->base;
    return SQLITE_OK;
}

static int close_rows(sqlite3_vtab_cursor *cursor)
{
    struct gd_rows *rows = (struct gd_rows *)cursor;
    if (rows->table->clear)
        rows->table->clear(rows);
    g_free(rows);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
    struct gd_rows *rows = (struct gd_rows *)cursor;
    rows->id++;
    struct ghcdebug_error *err = rows->table->next(rows);
    return err ? gd_query_fail(rows->side->query, err) : SQLITE_OK;
}

static int start_rows(sqlite3_vtab_cursor *cursor, int plan, const char *unused, int count,
                      sqlite3_value **arguments)
{
    (void)unused, (void)count;
    struct gd_rows *rows = (struct gd_rows *)cursor;
    const struct gd_table *table = rows->table;
    if (table->clear)
        table->clear(rows);
    memset(rows + 1, 0, table->cursor_size - sizeof *rows);
    rows->id = 0;
    rows->found = false;
    struct ghcdebug_error *err = table->start ? table->start(rows, plan, arguments) : NULL;
    return err ? gd_query_fail(rows->side->query, err) : next_row(cursor);
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return !((struct gd_rows *)cursor)->found;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column)
{
    struct gd_rows *rows = (struct gd_rows *)cursor;
    struct ghcdebug_error *err = rows->table->column(rows, column, result);
    return err ? gd_query_fail(rows->side->query, err) : SQLITE_OK;
}

/* SQLite joins the plans for "a OR b" by this, so it must be the same under each plan. */
static int give_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *out)
{
    *out = ((struct gd_rows *)cursor)->id;
    return SQLITE_OK;
}

int gd_add_tables(struct ghcdebug_query *query)
{
    static const sqlite3_module module = {
        .xCreate = create_table,
        .xConnect = connect_table,
        .xBestIndex = best_index,
        .xDisconnect = drop_table,
        .xDestroy = drop_table,
        .xOpen = open_rows,
        .xClose = close_rows,
        .xFilter = start_rows,
        .xNext = next_row,
        .xEof = is_at_end,
        .xColumn = give_column,
        .xRowid = give_row_id,
    };
    bool has_earlier = query->sides[1].heap != NULL;
    g_autoptr(GString) sql = g_string_new(has_earlier ? "ATTACH '' AS earlier;" : "");
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (int side = 0; side <= has_earlier; side++)
            g_string_append_printf(sql, "CREATE VIRTUAL TABLE %s.%s USING heap(%zu);",
                                   side ? "earlier" : "main", tables[i]->name, i);
    }
    int code = sqlite3_create_module(query->db, "heap", &module, query);
    return code ? code : sqlite3_exec(query->db, sql->str, NULL, NULL, NULL);
}
