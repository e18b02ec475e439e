/* What the tables and functions of a query share. */
#ifndef GD_QUERY_QUERY_H
#define GD_QUERY_QUERY_H

#include "base/sorted.h"
#include "walk/walk.h"

#include <ghcdebug/graph.h>
#include <ghcdebug/query.h>
#include <glib.h>
#include <sqlite3.h>

/* One heap, and what has been worked out about it so far. */
struct gd_side {
    struct ghcdebug_query *query;
    struct ghcdebug_heap *heap;
    struct ghcdebug_reader *reader;
    uint64_t tag; /* Added to its addresses in SQL, to tell the two heaps apart. */
    bool walked;  /* Once `graph` is there, it takes the place of `walk.live`. */
    struct gd_walk_result walk;
    struct ghcdebug_graph *graph;
    struct gd_sorted *parents; /* For each edge, its child and its parent. */
    GPtrArray *names;          /* Descriptions, by info record. */
};

#define GD_EARLIER_TAG (UINT64_C(1) << 48)

struct ghcdebug_query {
    sqlite3 *db;
    struct gd_side sides[2]; /* The heap, and any earlier one. */
    GPtrArray *fields;       /* Those that references name, by number. */

    char *sql;
    const char *begun, *rest; /* The current statement, and what follows it. */
    sqlite3_stmt *statement;
    uint64_t results, rows;
    struct ghcdebug_error *failure; /* Of a table or function, on its way through SQLite. */
    GHashTable *asked;              /* The names of fields, and whether each was ever found. */
    char *absent;                   /* That a name in the statement is no closure's, or NULL. */
    bool used_walk, reads_fields;
    GString *cell;
};

/* Hands an error, or NULL, to SQLite. Returns its result code. */
int gd_query_fail(struct ghcdebug_query *query, struct ghcdebug_error *err);

/* side.c */

struct ghcdebug_error *gd_side_walk(struct gd_side *side);
struct ghcdebug_error *gd_side_graph(struct gd_side *side);
/* Borrowed from the side. */
struct ghcdebug_error *gd_side_name(struct gd_side *side, const struct ghcdebug_info *info,
                                    const char **out);
/* A sort within the memory limit. */
struct gd_sorted *gd_side_sorted(const struct gd_side *side);
/* Whether a closure that a census counts is at a number from SQL. It walks nothing, and so until a
 * walk has been made it takes any well-formed closure to be live. */
struct ghcdebug_error *gd_side_look_up(struct gd_side *side, sqlite3_value *address,
                                       struct ghcdebug_closure *out, bool *found);
void gd_side_deinit(struct gd_side *side);

#define GD_SCAN_UNWANTED 256

/* The closures that a census counts, by rising address. Zero it to begin. */
struct gd_scan {
    uint64_t address; /* Of the last. */
    uint32_t node;
    uint32_t next_window, word;
    uint64_t base, rest;
    uint64_t bits[GD_LIVE_WORDS];
    const uint8_t *wanted; /* Optional: by info record of the walk. */
    /* Info pointers that were not wanted. Their closures are passed by without decoding. */
    uint64_t unwanted[GD_SCAN_UNWANTED];
};
struct ghcdebug_error *gd_scan_next(struct gd_side *side, struct gd_scan *scan,
                                    struct ghcdebug_closure *out, bool *found);

/* functions.c */

int gd_add_functions(struct ghcdebug_query *query);

#endif
