/* The database of a query, and running its statements. */
#include "base/ledger.h"
#include "query/reference.h"
#include "query/table.h"

#include <inttypes.h>

#define STEPS_PER_CHECK 20000
#define QUOTED_CHARACTERS 30

int gd_query_fail(struct ghcdebug_query *query, struct ghcdebug_error *err)
{
    ghcdebug_error_free(query->failure);
    query->failure = err;
    return err ? SQLITE_ERROR : SQLITE_OK;
}

static int check_cancel(void *context)
{
    struct ghcdebug_query *query = context;
    return gd_query_fail(query, gd_check_cancel(gd_heap_env(query->sides->heap)));
}

/* SQLite tells this, as it prepares a statement, of each thing that the statement does. */
static int note_use(void *context, int action, const char *unused, const char *function,
                    const char *schema, const char *view)
{
    (void)unused, (void)schema, (void)view;
    if (action == SQLITE_FUNCTION && (!strcmp(function, "field") || !strcmp(function, "value")))
        ((struct ghcdebug_query *)context)->reads_fields = true;
    return SQLITE_OK;
}

static struct ghcdebug_error *wrong_sql(const struct ghcdebug_query *query, const char *at)
{
    const char *message = sqlite3_errmsg(query->db), *line = query->sql;
    int number = 1;
    for (const char *end; (end = memchr(line, '\n', (size_t)(at - line))); line = end + 1)
        number++;
    const char *remedy = "";
    if (g_str_has_prefix(message, "no such table: earlier."))
        remedy = "; give a second target";
    else if (strcmp(message, "no query solution") == 0)
        remedy = "; write elements(ADDRESS)";
    else if (g_str_has_prefix(message, "no such table") ||
             g_str_has_prefix(message, "no such column"))
        remedy = "; 'SELECT name FROM sqlite_schema' lists the tables, and 'PRAGMA "
                 "table_info(closure)' the columns of one";
    return gd_error(GHCDEBUG_ERR_USAGE, "line %d, column %ld, at '%.*s': %s%s", number,
                    g_utf8_strlen(line, at - line) + 1,
                    (int)MIN(strcspn(at, "\n"), QUOTED_CHARACTERS), at, message, remedy);
}

/* Gives up the rest of the script. `start` is where the statement begins. */
static struct ghcdebug_error *failure_of(struct ghcdebug_query *query, const char *start)
{
    struct ghcdebug_error *err = g_steal_pointer(&query->failure);
    if (!err && sqlite3_errcode(query->db) != SQLITE_ERROR)
        err = gd_error(GHCDEBUG_ERR_IO, "the query failed: %s", sqlite3_errmsg(query->db));
    int offset = 0;
#if SQLITE_VERSION_NUMBER >= 3038000
    offset = query->statement ? 0 : MAX(sqlite3_error_offset(query->db), 0);
#endif
    if (!err)
        err = wrong_sql(query, start + MIN((size_t)offset, strlen(start)));
    g_clear_pointer(&query->statement, sqlite3_finalize);
    query->rest = "";
    return err;
}

/* An empty name is a database in a temporary file, so tables that the user makes can be large. */
static int open_database(struct ghcdebug_query *query)
{
    uint64_t share = gd_ledger_share(gd_heap_env(query->sides->heap), GD_SHARE_QUERY);
    g_autofree char *settings = g_strdup_printf(
        "PRAGMA temp_store = FILE; PRAGMA cache_size = -%" PRIu64, share / GD_KIB / 2);
    int code = sqlite3_open_v2("", &query->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    code = code ? code : sqlite3_exec(query->db, settings, NULL, NULL, NULL);
    code = code ? code : gd_add_tables(query);
    code = code ? code : gd_add_functions(query);
    if (code)
        return code;
    /* No statement may write a file, which would hold the heap's contents with any mode. */
    sqlite3_limit(query->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_set_authorizer(query->db, note_use, query);
    sqlite3_progress_handler(query->db, STEPS_PER_CHECK, check_cancel, query);
    return SQLITE_OK;
}

struct ghcdebug_error *ghcdebug_query_open(struct ghcdebug_heap *heap,
                                           struct ghcdebug_heap *earlier,
                                           struct ghcdebug_query **out)
{
    GD_TRY(gd_end_forced_hold(heap));
    GD_TRY(earlier ? gd_end_forced_hold(earlier) : NULL);
    struct ghcdebug_query *query = g_new0(struct ghcdebug_query, 1);
    for (size_t i = 0; i < (earlier ? 2 : 1); i++)
        query->sides[i] = (struct gd_side){
            .query = query,
            .heap = i ? earlier : heap,
            .reader = ghcdebug_heap_reader(i ? earlier : heap),
            .tag = i * GD_EARLIER_TAG,
            .names = g_ptr_array_new_with_free_func(g_free),
        };
    query->fields = g_ptr_array_new();
    query->asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    query->cell = g_string_new(NULL);
    ghcdebug_query_start(query, "");
    if (open_database(query) == SQLITE_OK) {
        *out = query;
        return NULL;
    }
    struct ghcdebug_error *err =
        gd_error(GHCDEBUG_ERR_IO, "cannot start SQLite: %s", sqlite3_errmsg(query->db));
    ghcdebug_query_close(query);
    return err;
}

void ghcdebug_query_close(struct ghcdebug_query *query)
{
    if (!query)
        return;
    sqlite3_finalize(query->statement);
    sqlite3_close(query->db);
    gd_side_deinit(&query->sides[0]);
    gd_side_deinit(&query->sides[1]);
    g_ptr_array_unref(query->fields);
    g_hash_table_unref(query->asked);
    g_string_free(query->cell, true);
    ghcdebug_error_free(query->failure);
    g_free(query->absent);
    g_free(query->sql);
    g_free(query);
}

void ghcdebug_query_start(struct ghcdebug_query *query, const char *sql)
{
    g_clear_pointer(&query->statement, sqlite3_finalize);
    g_free(query->sql);
    query->sql = g_strdup(sql);
    query->rest = query->sql;
    query->results = query->rows = 0;
}

/* No rows must not pass for "there are none" unless we have looked everywhere. */
static struct ghcdebug_error *check_whole(const struct ghcdebug_query *query)
{
    for (size_t i = 0; i < G_N_ELEMENTS(query->sides) && query->used_walk; i++) {
        const struct ghcdebug_error *problem = query->sides[i].walk.problem;
        if (problem)
            return gd_error(GHCDEBUG_ERR_BAD_CLOSURE,
                            "the result is incomplete, as part of the heap could not be read: %s",
                            ghcdebug_error_message(problem));
    }
    if (query->absent && query->reads_fields && !g_hash_table_size(query->asked))
        return gd_error(
            GHCDEBUG_ERR_NOT_FOUND,
            "%s, so no field was looked at; check the spelling, or if the optimiser has "
            "taken that record apart, begin at the type of one of its fields",
            query->absent);
    if (query->absent)
        gd_notice(gd_heap_env(query->sides->heap), "%s", query->absent);
    GHashTableIter asked;
    g_hash_table_iter_init(&asked, query->asked);
    for (void *name, *found; g_hash_table_iter_next(&asked, &name, &found);) {
        if (!found)
            return gd_error(
                GHCDEBUG_ERR_NOT_FOUND,
                "none of these values has a field '%s'; show() prints those of one, and "
                "if they have no names, give the program's interface files as `types`",
                (const char *)name);
    }
    return NULL;
}

struct ghcdebug_error *ghcdebug_query_next_row(struct ghcdebug_query *query, bool *found)
{
    int code = query->statement ? sqlite3_step(query->statement) : SQLITE_DONE;
    *found = code == SQLITE_ROW;
    query->rows += *found;
    if (*found)
        return NULL;
    if (code != SQLITE_DONE)
        return failure_of(query, query->begun);
    g_clear_pointer(&query->statement, sqlite3_finalize);
    return check_whole(query);
}

struct ghcdebug_error *ghcdebug_query_next_result(struct ghcdebug_query *query, bool *found)
{
    for (*found = false; !*found;) {
        g_clear_pointer(&query->statement, sqlite3_finalize);
        g_hash_table_remove_all(query->asked);
        g_clear_pointer(&query->absent, g_free);
        query->used_walk = query->reads_fields = false;
        query->begun = query->rest + strspn(query->rest, " \t\r\n");
        if (!*query->begun)
            break;
        if (sqlite3_prepare_v2(query->db, query->begun, -1, &query->statement, &query->rest))
            return failure_of(query, query->begun);
        if (sqlite3_column_count(query->statement))
            *found = true;
        else
            GD_TRY(ghcdebug_query_next_row(query, found));
    }
    query->results += *found;
    return NULL;
}

uint64_t ghcdebug_query_result_count(const struct ghcdebug_query *query)
{
    return query->results;
}

uint64_t ghcdebug_query_row_count(const struct ghcdebug_query *query)
{
    return query->rows;
}

bool ghcdebug_query_is_whole(const char *sql)
{
    return sqlite3_complete(sql);
}
