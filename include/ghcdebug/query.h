/* Questions to a frozen heap in SQL, as SQLite speaks it. The manual lists the tables and
 * functions. A query pays only for what it uses, and keeps that for the next. Use it on its heaps'
 * thread. */
#ifndef GHCDEBUG_QUERY_H
#define GHCDEBUG_QUERY_H

#include <ghcdebug/heap.h>

struct ghcdebug_query;

/** `earlier` may be NULL; otherwise its tables are in the schema of that name. Close the query
 * before its heaps. SQLite puts its own temporary files in $SQLITE_TMPDIR, or else in $TMPDIR. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_query_open(struct ghcdebug_heap *heap,
                                                        struct ghcdebug_heap *earlier,
                                                        struct ghcdebug_query **out);
GHCDEBUG_API void ghcdebug_query_close(struct ghcdebug_query *query);

/** Takes a copy of one or more statements, and gives up whatever was left of the last. */
GHCDEBUG_API void ghcdebug_query_start(struct ghcdebug_query *query, const char *sql);
/** Runs statements up to the next that has columns. Wrong SQL is GHCDEBUG_ERR_USAGE. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_query_next_result(struct ghcdebug_query *query,
                                                               bool *found);
/** After the last row it fails if the rows may not be all: part of the heap could not be read, or
 * no record had a field that was asked for. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_query_next_row(struct ghcdebug_query *query,
                                                            bool *found);
/** How many have come since ghcdebug_query_start. */
GHCDEBUG_API uint64_t ghcdebug_query_result_count(const struct ghcdebug_query *query);
GHCDEBUG_API uint64_t ghcdebug_query_row_count(const struct ghcdebug_query *query);

enum ghcdebug_cell_kind {
    GHCDEBUG_CELL_NULL = 0,
    GHCDEBUG_CELL_INTEGER = 1,
    GHCDEBUG_CELL_REAL = 2,
    GHCDEBUG_CELL_TEXT = 3,
    GHCDEBUG_CELL_ADDRESS = 4, /**< An integer that people would want in hex. */
};

/** Of the current result. NULL past the last column. */
GHCDEBUG_API const char *ghcdebug_query_column(const struct ghcdebug_query *query, size_t column);
/** These three are of the current row. The text is untrusted, and valid until the next call. */
GHCDEBUG_API enum ghcdebug_cell_kind ghcdebug_query_kind(struct ghcdebug_query *query,
                                                         size_t column);
GHCDEBUG_API int64_t ghcdebug_query_integer(struct ghcdebug_query *query, size_t column);
GHCDEBUG_API const char *ghcdebug_query_text(struct ghcdebug_query *query, size_t column);

/** Runs `sql`, and writes each result to a descriptor as it comes. `format` is "table", "csv" or
 * "json". */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_query_write(struct ghcdebug_query *query, const char *sql, const char *format, int fd);
/** The same as JSON, a line for each result. Release it with ghcdebug_free(). */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_query_json(struct ghcdebug_query *query,
                                                        const char *sql, char **out);
/** Whether `sql` ends with a whole statement and its semicolon. */
GHCDEBUG_API bool ghcdebug_query_is_whole(const char *sql);

#endif
