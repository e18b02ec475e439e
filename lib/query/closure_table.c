/* The closures that a census counts. */
#include "heap/names/key_match.h"
#include "query/reference.h"
#include "query/table.h"

#include <ghcdebug/dominators.h>

enum {
    ADDRESS,
    KEY,
    NAME,
    TYPE,
    SIZE,
    RETAINED,
    DOMINATOR,
    IS_THUNK
};

/* A plan is one of these, with the column and the operation of a filter above it. */
enum way {
    SCAN,
    LOOK_UP,
    BY_KEY,
    BY_KEY_UNPLACED, /* No column needs the address. */
};
#define PLAN(way, column, operation) ((way) | (column) << 4 | (operation) << 8)

struct rows {
    struct gd_rows base;
    enum way way;
    struct ghcdebug_closure closure;
    bool is_pending; /* The one that was looked up. */
    uint8_t *wanted; /* By info record, under a filter. */
    struct gd_scan *scan;

    /* By key. Records are numbered in the order of their keys. */
    GPtrArray *records;
    guint next_record;
    uint64_t alike;           /* How many more closures are just like this one. */
    struct gd_sorted *others; /* The record, address and size of those that are not. */
    uint64_t next_other;
    int key_length;
};

static bool plan_filter(sqlite3_index_info *plan)
{
    static const int operations[] = {SQLITE_INDEX_CONSTRAINT_EQ, SQLITE_INDEX_CONSTRAINT_GLOB,
                                     SQLITE_INDEX_CONSTRAINT_LIKE};
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        for (int column = KEY; column <= NAME; column++) {
            if (gd_plan_take(plan, column, operations[i], false, GD_SCAN_ROWS / 1000)) {
                plan->idxNum = PLAN(SCAN, column, operations[i]);
                plan->estimatedCost = GD_SCAN_ROWS / 4;
                return true;
            }
        }
    }
    return false;
}

/* Rows that come by key spare SQLite a sort of them all, which takes many times the walk. */
static bool plan(sqlite3_index_info *plan)
{
    if (gd_plan_take(plan, ADDRESS, SQLITE_INDEX_CONSTRAINT_EQ, true, 1)) {
        plan->idxNum = LOOK_UP;
        return true;
    }
    plan_filter(plan);
    if (plan->nOrderBy == 1 && plan->aOrderBy->iColumn == KEY && !plan->aOrderBy->desc) {
        bool placed = plan->colUsed & (1 << ADDRESS | 1 << RETAINED | 1 << DOMINATOR);
        plan->idxNum |= placed ? BY_KEY : BY_KEY_UNPLACED;
        plan->orderByConsumed = true;
    }
    return true;
}

static const struct ghcdebug_info *info_at(const struct gd_side *side, uint32_t index)
{
    return &gd_heap_info_at(side->heap, index)->public;
}

static bool matches(const char *pattern, const char *text, int operation)
{
    if (operation == SQLITE_INDEX_CONSTRAINT_EQ)
        return strcmp(pattern, text) == 0;
    return (operation == SQLITE_INDEX_CONSTRAINT_GLOB ? sqlite3_strglob(pattern, text)
                                                      : sqlite3_strlike(pattern, text, 0)) == 0;
}

/* A key that is only abbreviated would give no rows, and so pass for an invariant that holds. */
static struct ghcdebug_error *choose_records(struct rows *rows, int column, int operation,
                                             const char *pattern)
{
    struct gd_side *side = rows->base.side;
    const char *meant = NULL;
    bool any = false, is_exact = operation == SQLITE_INDEX_CONSTRAINT_EQ;
    bool may_be_short = is_exact && !strpbrk(pattern, "*?") && g_utf8_validate(pattern, -1, NULL);
    for (uint32_t i = 0; i < side->walk.info_count; i++) {
        const char *text = info_at(side, i)->key;
        if (!side->walk.by_info[i].count)
            continue;
        if (column == NAME)
            GD_TRY(gd_side_name(side, info_at(side, i), &text));
        rows->wanted[i] = matches(pattern, text, operation);
        any |= rows->wanted[i];
        if (may_be_short && gd_key_matches(pattern, info_at(side, i)->key))
            meant = text;
    }
    return any || !meant ? NULL
                         : gd_error(GHCDEBUG_ERR_USAGE, "no closure has the %s '%s'; write '%s'",
                                    column == KEY ? "key" : "name", pattern, meant);
}

static struct ghcdebug_error *scan_wanted(struct rows *rows)
{
    uint32_t known = rows->base.side->walk.info_count;
    const struct ghcdebug_closure *closure = &rows->closure;
    do {
        GD_TRY(gd_scan_next(rows->base.side, rows->scan, &rows->closure, &rows->base.found));
    } while (rows->base.found && rows->wanted &&
             !(closure->info->index < known && rows->wanted[closure->info->index]));
    return NULL;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(struct ghcdebug_info *const *)a)->key,
                  (*(struct ghcdebug_info *const *)b)->key);
}

/* Then the walk's own counts give all of its rows. */
static bool is_uniform(const struct rows *rows, const struct ghcdebug_info *info)
{
    const struct ghcdebug_stats *stats = &rows->base.side->walk.by_info[info->index];
    return rows->way == BY_KEY_UNPLACED && stats->count * stats->max == stats->size;
}

static struct ghcdebug_error *sort_by_key(struct rows *rows)
{
    struct gd_side *side = rows->base.side;
    rows->records = g_ptr_array_new();
    for (uint32_t i = 0; i < side->walk.info_count; i++) {
        if (side->walk.by_info[i].count && rows->wanted[i])
            g_ptr_array_add(rows->records, (void *)info_at(side, i));
    }
    g_ptr_array_sort(rows->records, compare_keys);
    g_autofree uint32_t *place = g_new(uint32_t, side->walk.info_count);
    for (guint i = 0; i < rows->records->len; i++) {
        const struct ghcdebug_info *info = rows->records->pdata[i];
        place[info->index] = i;
        rows->wanted[info->index] = !is_uniform(rows, info);
    }
    rows->others = gd_side_sorted(side);
    const struct ghcdebug_closure *other = &rows->closure;
    for (;;) {
        GD_TRY(scan_wanted(rows));
        if (!rows->base.found)
            return gd_sorted_finish(rows->others);
        GD_TRY(gd_sorted_add(rows->others, (struct gd_triple){place[other->info->index],
                                                              other->address, other->size}));
    }
}

static struct ghcdebug_error *start(struct gd_rows *base, int plan, sqlite3_value **arguments)
{
    struct rows *rows = (struct rows *)base;
    int column = plan >> 4 & 15, operation = plan >> 8;
    rows->way = plan & 15;
    if (rows->way == LOOK_UP)
        return gd_side_look_up(base->side, arguments[0], &rows->closure, &rows->is_pending);
    GD_TRY(gd_side_walk(base->side));
    rows->scan = g_new0(struct gd_scan, 1);
    if (operation || rows->way != SCAN) {
        size_t count = base->side->walk.info_count;
        rows->wanted = memset(g_malloc(count + 1), !operation, count);
    }
    if (operation && sqlite3_value_text(arguments[0]))
        GD_TRY(choose_records(rows, column, operation,
                              (const char *)sqlite3_value_text(arguments[0])));
    return rows->way == SCAN ? NULL : sort_by_key(rows);
}

static struct ghcdebug_error *next_by_key(struct rows *rows)
{
    for (rows->base.found = true; !rows->alike;) {
        struct gd_triple other = {.key = UINT64_MAX};
        if (rows->next_other < gd_sorted_count(rows->others))
            GD_TRY(gd_sorted_get(rows->others, rows->next_other, &other));
        if (other.key < rows->next_record) {
            rows->closure.address = other.first;
            rows->closure.size = other.second;
            rows->next_other++;
            return NULL;
        }
        rows->base.found = rows->next_record < rows->records->len;
        if (!rows->base.found)
            return NULL;
        const struct ghcdebug_info *info = rows->records->pdata[rows->next_record++];
        const struct ghcdebug_stats *stats = &rows->base.side->walk.by_info[info->index];
        rows->closure = (struct ghcdebug_closure){.size = stats->max, .info = info};
        rows->alike = is_uniform(rows, info) ? stats->count : 0;
        rows->key_length = (int)strlen(info->key);
    }
    rows->alike--;
    return NULL;
}

static struct ghcdebug_error *next(struct gd_rows *base)
{
    struct rows *rows = (struct rows *)base;
    if (rows->way >= BY_KEY)
        return next_by_key(rows);
    base->found = rows->is_pending;
    rows->is_pending = false;
    if (rows->way == SCAN)
        GD_TRY(scan_wanted(rows));
    base->id = (int64_t)rows->closure.address;
    return NULL;
}

static struct ghcdebug_error *graph_column(struct rows *rows, int column, sqlite3_context *result)
{
    struct gd_side *side = rows->base.side;
    struct ghcdebug_stats retained;
    uint64_t dominator;
    GD_TRY(gd_side_graph(side));
    if (column == RETAINED) {
        GD_TRY(ghcdebug_graph_retained(side->graph, rows->closure.address, &retained));
        sqlite3_result_int64(result, (int64_t)retained.size);
    } else {
        GD_TRY(ghcdebug_graph_dominator(side->graph, rows->closure.address, &dominator));
        gd_result_address(result, side, dominator);
    }
    return NULL;
}

static struct ghcdebug_error *column(struct gd_rows *base, int column, sqlite3_context *result)
{
    struct rows *rows = (struct rows *)base;
    const struct ghcdebug_info *info = rows->closure.info;
    const char *name;
    switch (column) {
    case ADDRESS:
        gd_result_address(result, base->side, rows->closure.address);
        return NULL;
    case KEY:
        sqlite3_result_text(result, info->key, rows->key_length ? rows->key_length : -1,
                            SQLITE_STATIC);
        return NULL;
    case NAME:
        GD_TRY(gd_side_name(base->side, info, &name));
        gd_result_name(result, name);
        return NULL;
    case TYPE:
        gd_result_name(result, ghcdebug_type_name(info->type));
        return NULL;
    case SIZE:
        sqlite3_result_int64(result, (int64_t)rows->closure.size);
        return NULL;
    case IS_THUNK:
        sqlite3_result_int(result, ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_THUNK);
        return NULL;
    default:
        return graph_column(rows, column, result);
    }
}

static void clear(struct gd_rows *base)
{
    struct rows *rows = (struct rows *)base;
    g_free(rows->wanted);
    g_free(rows->scan);
    g_clear_pointer(&rows->records, g_ptr_array_unref);
    gd_sorted_free(rows->others);
}

const struct gd_table gd_closure_table = {
    .name = "closure",
    .columns = "address ADDRESS INTEGER, key TEXT, name TEXT, type TEXT, size INTEGER, "
               "retained INTEGER, dominator ADDRESS INTEGER, is_thunk INTEGER",
    .cursor_size = sizeof(struct rows),
    .plan = plan,
    .start = start,
    .next = next,
    .column = column,
    .clear = clear,
};
