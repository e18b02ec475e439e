/* The closures that a census counts. */
#include "haskell/name_match.h"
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

enum way {
    SCAN,
    LOOK_UP,
    SORTED,
    SORTED_UNPLACED, /* No column needs the address. */
};

/* It travels through SQLite as an int. Its columns are those that an info record decides. */
union plan {
    int number;
    struct {
        uint8_t way, sorted_column, filtered_column, operation;
    };
};

/* An info record, and its text in the column that is sorted by. */
struct kind {
    const struct ghcdebug_info *info;
    const char *text;
};

struct rows {
    struct gd_rows base;
    union plan plan;
    struct ghcdebug_closure closure;
    bool is_pending; /* The one that was looked up. */
    uint8_t *wanted; /* By info record, under a filter. */
    struct gd_scan *scan;

    /* When sorted. */
    GArray *kinds;
    guint next_kind;
    uint64_t alike;           /* How many more closures are just like this one. */
    struct gd_sorted *others; /* The kind, address and size of those that are not. */
    uint64_t next_other;
    const char *text;
    int text_length;
};

static void plan_filter(sqlite3_index_info *offer, union plan *plan)
{
    static const int operations[] = {SQLITE_INDEX_CONSTRAINT_EQ, SQLITE_INDEX_CONSTRAINT_GLOB,
                                     SQLITE_INDEX_CONSTRAINT_LIKE};
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        for (int column = KEY; column <= TYPE; column++) {
            if (gd_plan_take(offer, column, operations[i], false, GD_SCAN_ROWS / 1000)) {
                plan->filtered_column = column;
                plan->operation = operations[i];
                offer->estimatedCost = GD_SCAN_ROWS / 4;
                return;
            }
        }
    }
}

/* Rows that come in order spare SQLite a sort of them all, which takes many times the walk. */
static bool plan(sqlite3_index_info *offer)
{
    union plan plan = {0};
    int order = offer->nOrderBy == 1 && !offer->aOrderBy->desc ? offer->aOrderBy->iColumn : ADDRESS;
    if (gd_plan_take(offer, ADDRESS, SQLITE_INDEX_CONSTRAINT_EQ, true, 1))
        plan.way = LOOK_UP;
    else
        plan_filter(offer, &plan);
    if (plan.way == SCAN && order >= KEY && order <= TYPE) {
        bool placed = offer->colUsed & (1 << ADDRESS | 1 << RETAINED | 1 << DOMINATOR);
        plan.way = placed ? SORTED : SORTED_UNPLACED;
        plan.sorted_column = order;
        offer->orderByConsumed = true;
    }
    offer->idxNum = plan.number;
    return true;
}

static struct ghcdebug_error *text_of(struct gd_side *side, const struct ghcdebug_info *info,
                                      int column, const char **out)
{
    *out = column == KEY ? info->key : ghcdebug_type_name(info->type);
    return column == NAME ? gd_side_name(side, info, out) : NULL;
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

/* A misspelt name gives no rows, which must not pass for an invariant that holds. */
static struct ghcdebug_error *tell_of_absence(struct rows *rows, const char *wanted)
{
    static const char *const columns[] = {[KEY] = "key", [NAME] = "name", [TYPE] = "type"};
    struct gd_side *side = rows->base.side;
    bool may_be_short = !strpbrk(wanted, "*?") && g_utf8_validate(wanted, -1, NULL);
    int column = rows->plan.filtered_column, right_column = column == KEY ? KEY : NAME;
    for (uint32_t i = 0; may_be_short && i < side->walk.info_count; i++) {
        const char *meant;
        if (!side->walk.by_info[i].count || !gd_key_matches(wanted, info_at(side, i)->key))
            continue;
        GD_TRY(text_of(side, info_at(side, i), right_column, &meant));
        return gd_error(GHCDEBUG_ERR_USAGE, "no closure has the %s '%s'; write %s = '%s'",
                        columns[column], wanted, columns[right_column], meant);
    }
    if (!side->query->absent)
        side->query->absent =
            g_strdup_printf("no closure has the %s '%s'", columns[column], wanted);
    return NULL;
}

static struct ghcdebug_error *choose_records(struct rows *rows, const char *pattern)
{
    struct gd_side *side = rows->base.side;
    bool any = false;
    for (uint32_t i = 0; i < side->walk.info_count; i++) {
        const char *text;
        if (!side->walk.by_info[i].count)
            continue;
        GD_TRY(text_of(side, info_at(side, i), rows->plan.filtered_column, &text));
        rows->wanted[i] = matches(pattern, text, rows->plan.operation);
        any |= rows->wanted[i];
    }
    /* One that came from a join is no mistake of anybody's. */
    bool was_typed =
        rows->plan.operation == SQLITE_INDEX_CONSTRAINT_EQ && strstr(side->query->begun, pattern);
    return any || !was_typed ? NULL : tell_of_absence(rows, pattern);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const struct kind *)a)->text, ((const struct kind *)b)->text);
}

/* Then the walk's own counts give all of its rows. */
static bool is_uniform(const struct rows *rows, const struct ghcdebug_info *info)
{
    const struct ghcdebug_stats *stats = &rows->base.side->walk.by_info[info->index];
    return rows->plan.way == SORTED_UNPLACED && stats->count * stats->max == stats->size;
}

static struct ghcdebug_error *sort(struct rows *rows)
{
    struct gd_side *side = rows->base.side;
    rows->kinds = g_array_new(false, false, sizeof(struct kind));
    for (uint32_t i = 0; i < side->walk.info_count; i++) {
        struct kind kind = {info_at(side, i), NULL};
        if (!side->walk.by_info[i].count || !rows->wanted[i])
            continue;
        GD_TRY(text_of(side, kind.info, rows->plan.sorted_column, &kind.text));
        g_array_append_val(rows->kinds, kind);
    }
    g_array_sort(rows->kinds, compare_texts);
    g_autofree uint32_t *place = g_new(uint32_t, side->walk.info_count);
    for (guint i = 0; i < rows->kinds->len; i++) {
        const struct ghcdebug_info *info = g_array_index(rows->kinds, struct kind, i).info;
        place[info->index] = i;
        rows->wanted[info->index] = !is_uniform(rows, info);
    }
    rows->others = gd_side_sorted(side);
    const struct ghcdebug_closure *other = &rows->closure;
    for (;;) {
        GD_TRY(gd_scan_next(side, rows->scan, &rows->closure, &rows->base.found));
        if (!rows->base.found)
            return gd_sorted_finish(rows->others);
        GD_TRY(gd_sorted_add(rows->others, (struct gd_triple){place[other->info->index],
                                                              other->address, other->size}));
    }
}

static struct ghcdebug_error *start(struct gd_rows *base, int plan, sqlite3_value **arguments)
{
    struct rows *rows = (struct rows *)base;
    rows->plan.number = plan;
    int operation = rows->plan.operation;
    if (rows->plan.way == LOOK_UP)
        return gd_side_look_up(base->side, arguments[0], &rows->closure, &rows->is_pending);
    GD_TRY(gd_side_walk(base->side));
    rows->scan = g_new0(struct gd_scan, 1);
    if (operation || rows->plan.way != SCAN) {
        size_t count = base->side->walk.info_count;
        rows->scan->wanted = rows->wanted = memset(g_malloc(count + 1), !operation, count);
    }
    if (operation && sqlite3_value_text(arguments[0]))
        GD_TRY(choose_records(rows, (const char *)sqlite3_value_text(arguments[0])));
    return rows->plan.way == SCAN ? NULL : sort(rows);
}

static struct ghcdebug_error *next_sorted(struct rows *rows)
{
    for (rows->base.found = true; !rows->alike;) {
        struct gd_triple other = {.key = UINT64_MAX};
        if (rows->next_other < gd_sorted_count(rows->others))
            GD_TRY(gd_sorted_get(rows->others, rows->next_other, &other));
        if (other.key < rows->next_kind) {
            rows->closure.address = other.first;
            rows->closure.size = other.second;
            rows->next_other++;
            return NULL;
        }
        rows->base.found = rows->next_kind < rows->kinds->len;
        if (!rows->base.found)
            return NULL;
        struct kind kind = g_array_index(rows->kinds, struct kind, rows->next_kind++);
        const struct ghcdebug_info *info = kind.info;
        const struct ghcdebug_stats *stats = &rows->base.side->walk.by_info[info->index];
        rows->closure = (struct ghcdebug_closure){.size = stats->max, .info = info};
        rows->alike = is_uniform(rows, info) ? stats->count : 0;
        rows->text = kind.text;
        rows->text_length = (int)strlen(kind.text);
    }
    rows->alike--;
    return NULL;
}

static struct ghcdebug_error *next(struct gd_rows *base)
{
    struct rows *rows = (struct rows *)base;
    if (rows->plan.way >= SORTED)
        return next_sorted(rows);
    base->found = rows->is_pending;
    rows->is_pending = false;
    if (rows->plan.way == SCAN)
        GD_TRY(gd_scan_next(base->side, rows->scan, &rows->closure, &base->found));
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
    case NAME:
    case TYPE:
        if (column == rows->plan.sorted_column) {
            sqlite3_result_text(result, rows->text, rows->text_length, SQLITE_STATIC);
            return NULL;
        }
        GD_TRY(text_of(base->side, info, column, &name));
        gd_result_name(result, name);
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
    g_clear_pointer(&rows->kinds, g_array_unref);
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
