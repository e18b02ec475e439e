/* The pointers of the closures that a census counts. */
#include "base/queue.h"
#include "inspect/members.h"
#include "query/reference.h"
#include "query/table.h"

enum {
    PARENT,
    CHILD,
    FIELD,
    IS_DATA
};

enum way {
    SCAN,
    BY_PARENT,
    BY_CHILD
};

#define KIND_SHIFT 56

struct rows {
    struct gd_rows base;
    enum way way;
    struct gd_scan *scan;
    uint64_t wanted_child, next_parent;

    struct ghcdebug_closure parent, child;
    bool is_pending; /* The parent that was looked up. */
    struct gd_queue
        *edges; /* Those of the parent that are still to come. An array may have many. */
    struct ghcdebug_error *failure;
    uint64_t taken;
    const struct gd_field *field; /* Unless NULL, the parent's other pointers are left out. */
    enum ghcdebug_edge_kind kind;
};

static bool plan(sqlite3_index_info *plan)
{
    plan->idxNum = gd_plan_take(plan, PARENT, SQLITE_INDEX_CONSTRAINT_EQ, true, 3)    ? BY_PARENT
                   : gd_plan_take(plan, CHILD, SQLITE_INDEX_CONSTRAINT_EQ, true, 100) ? BY_CHILD
                                                                                      : SCAN;
    return true;
}

static bool queue_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct rows *rows = context;
    uint64_t target = MIN(edge->target, GD_ADDRESS_LIMIT);
    rows->failure = gd_queue_push(rows->edges, target | (uint64_t)edge->kind << KIND_SHIFT);
    return !rows->failure;
}

/* A parent stands in the index once for each of its edges to the child. */
static struct ghcdebug_error *find_next_parent(struct rows *rows, bool *found)
{
    struct gd_side *side = rows->base.side;
    for (*found = false; !*found && rows->next_parent < gd_sorted_count(side->parents);) {
        struct gd_triple edge;
        GD_TRY(gd_sorted_get(side->parents, rows->next_parent++, &edge));
        if (edge.key != rows->wanted_child)
            break;
        *found = edge.first != rows->parent.address;
        if (*found)
            GD_TRY(ghcdebug_read_closure(side->reader, edge.first, &rows->parent));
    }
    return NULL;
}

static struct ghcdebug_error *take_parent(struct rows *rows, bool *found)
{
    struct gd_side *side = rows->base.side;
    *found = rows->is_pending;
    rows->is_pending = false;
    if (rows->way == SCAN)
        GD_TRY(gd_scan_next(side, rows->scan, &rows->parent, found));
    if (rows->way == BY_CHILD)
        GD_TRY(find_next_parent(rows, found));
    if (!*found)
        return NULL;
    rows->taken = 0;
    GD_TRY(gd_unless_local(ghcdebug_closure_edges(side->reader, &rows->parent, queue_edge, rows)));
    return g_steal_pointer(&rows->failure);
}

static struct ghcdebug_error *next(struct gd_rows *base)
{
    struct rows *rows = (struct rows *)base;
    for (base->found = false; !base->found;) {
        for (bool found; !gd_queue_length(rows->edges);) {
            GD_TRY(take_parent(rows, &found));
            if (!found)
                return NULL;
        }
        uint64_t edge;
        GD_TRY(gd_queue_pop(rows->edges, &edge));
        rows->kind = edge >> KIND_SHIFT;
        /* A closure has fewer edges than bytes. */
        base->id = (int64_t)(rows->parent.address + rows->taken++);
        if (rows->field && rows->taken - 1 - rows->field->pointer >= rows->field->pointers)
            continue;
        struct ghcdebug_error *err =
            ghcdebug_read_value(base->side->reader, edge % GD_ADDRESS_LIMIT, &rows->child);
        base->found = !err && (rows->way != BY_CHILD || rows->child.address == rows->wanted_child);
        GD_TRY(gd_unless_local(err));
    }
    return NULL;
}

static void clear(struct gd_rows *base)
{
    g_free(((struct rows *)base)->scan);
    gd_queue_free(((struct rows *)base)->edges);
}

/* A field that is unpacked has edges too, so that a search can begin at any field. */
static struct ghcdebug_error *look_up_parent(struct rows *rows, sqlite3_value *parent)
{
    struct gd_side *side = rows->base.side;
    struct gd_reference part;
    if (sqlite3_value_type(parent) != SQLITE_BLOB)
        return gd_side_look_up(side, parent, &rows->parent, &rows->is_pending);
    GD_TRY(gd_reference_read(side->query, parent, &part));
    rows->parent = part.term.closure;
    rows->field = part.field;
    rows->is_pending = part.field && part.side == side;
    return NULL;
}

static struct ghcdebug_error *start(struct gd_rows *base, int plan, sqlite3_value **arguments);

static struct ghcdebug_error *sort_edges(struct rows *all, struct gd_sorted *parents)
{
    GD_TRY(start(&all->base, SCAN, NULL));
    for (;;) {
        GD_TRY(next(&all->base));
        if (!all->base.found)
            return gd_sorted_finish(parents);
        GD_TRY(
            gd_sorted_add(parents, (struct gd_triple){all->child.address, all->parent.address, 0}));
    }
}

/* One sort serves every later question about a child, as a recursive query has many. */
static struct ghcdebug_error *index_parents(struct gd_side *side)
{
    GD_TRY(gd_side_walk(side));
    if (side->parents)
        return NULL;
    struct rows all = {.base.side = side};
    side->parents = gd_side_sorted(side);
    struct ghcdebug_error *err = sort_edges(&all, side->parents);
    clear(&all.base);
    if (err)
        g_clear_pointer(&side->parents, gd_sorted_free);
    return err;
}

static struct ghcdebug_error *start(struct gd_rows *base, int plan, sqlite3_value **arguments)
{
    struct rows *rows = (struct rows *)base;
    struct gd_side *side = base->side;
    rows->way = plan;
    rows->edges = gd_queue_new(gd_heap_env(side->heap)->tmpdir);
    if (plan == BY_PARENT)
        return look_up_parent(rows, arguments[0]);
    if (plan == SCAN) {
        rows->scan = g_new0(struct gd_scan, 1);
        return NULL;
    }
    GD_TRY(index_parents(side));
    rows->wanted_child =
        gd_address_of(arguments[0], &rows->wanted_child) ? rows->wanted_child & ~side->tag : 0;
    return gd_sorted_rank(side->parents, rows->wanted_child - 1, &rows->next_parent);
}

/* Not what a thunk or function has captured, nor the threads that wait on a cell. */
static bool is_data(const struct rows *rows)
{
    const struct ghcdebug_info *info = rows->parent.info;
    struct gd_inside inside = gd_inside_of(gd_form_of(info));
    if (ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR)
        return true;
    return inside.type && gd_inside_step(&inside, rows->taken - 1, NULL) != GD_ROLE_OTHER;
}

static struct ghcdebug_error *column(struct gd_rows *base, int column, sqlite3_context *result)
{
    const struct rows *rows = (struct rows *)base;
    if (column == FIELD) {
        GString *name = g_string_new(NULL);
        gd_append_edge_name(name, base->side->heap, rows->parent.info, rows->kind, rows->taken - 1);
        sqlite3_result_text(result, g_string_free(name, false), -1, g_free);
    } else if (column == IS_DATA) {
        sqlite3_result_int(result, is_data(rows));
    } else {
        gd_result_address(result, base->side,
                          (column == CHILD ? rows->child : rows->parent).address);
    }
    return NULL;
}

const struct gd_table gd_edge_table = {
    .name = "edge",
    .columns = "parent ADDRESS INTEGER, child ADDRESS INTEGER, field TEXT, is_data INTEGER",
    .cursor_size = sizeof(struct rows),
    .plan = plan,
    .start = start,
    .next = next,
    .column = column,
    .clear = clear,
};
