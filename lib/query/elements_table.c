/* elements(address): what a container or channel holds. */
#include "query/reference.h"
#include "query/table.h"

enum {
    INDEX,
    KEY,
    VALUE,
    CONTAINER
};

struct rows {
    struct gd_rows base;
    struct gd_reference container;
    struct gd_elements *elements;
    struct gd_element element;
};

static bool plan(sqlite3_index_info *plan)
{
    return gd_plan_take(plan, CONTAINER, SQLITE_INDEX_CONSTRAINT_EQ, true, 1000);
}

/* No rows would read as an empty container. */
static struct ghcdebug_error *start(struct gd_rows *base, int plan, sqlite3_value **arguments)
{
    (void)plan;
    struct rows *rows = (struct rows *)base;
    const struct gd_term *term = &rows->container.term;
    GD_TRY(gd_reference_read(base->side->query, arguments[0], &rows->container));
    GD_TRY(gd_reference_open(&rows->container));
    if (!rows->container.side)
        return NULL;
    if (!term->form || !gd_term_has_elements(term))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "elements() was given %s, which is no container whose elements are known; "
                        "leave it out with WHERE count_of(...) IS NOT NULL",
                        term->closure.info ? term->closure.info->key : "a number");
    rows->elements = gd_elements_new(term);
    return NULL;
}

static struct ghcdebug_error *next(struct gd_rows *base)
{
    struct rows *rows = (struct rows *)base;
    return rows->elements ? gd_elements_next(rows->elements, &rows->element, &base->found) : NULL;
}

static struct ghcdebug_error *column(struct gd_rows *base, int column, sqlite3_context *result)
{
    const struct rows *rows = (struct rows *)base;
    const struct gd_element *element = &rows->element;
    struct gd_reference reference = rows->container;
    if (column == INDEX) {
        if (!element->is_gap && element->index != GD_UNKNOWN_INDEX)
            sqlite3_result_int64(result, (int64_t)element->index);
        return NULL;
    }
    if (column != CONTAINER)
        GD_TRY(gd_reference_to(reference.side, column == KEY ? element->key : element->value,
                               &reference));
    gd_result_reference(result, &reference);
    return NULL;
}

static void clear(struct gd_rows *base)
{
    g_clear_pointer(&((struct rows *)base)->elements, gd_elements_free);
}

const struct gd_table gd_elements_table = {
    .name = "elements",
    .columns = "\"index\" INTEGER, key ADDRESS BLOB, value ADDRESS BLOB, container HIDDEN",
    .cursor_size = sizeof(struct rows),
    .plan = plan,
    .start = start,
    .next = next,
    .column = column,
    .clear = clear,
};
