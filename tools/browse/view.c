/* A tree as a list of rows, with a cursor and a filter. */
#include "browser.h"

void view_init(struct view *view, const char *title, struct node *top)
{
    *view = (struct view){
        .title = title,
        .top = top,
        .filter = g_string_new(NULL),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct row)),
    };
}

void view_deinit(struct view *view)
{
    g_string_free(view->filter, TRUE);
    g_array_unref(view->rows);
}

bool node_can_open(const struct node *node)
{
    return node->children || node->query.listing != LIST_NOTHING;
}

static bool holds(const char *text, const char *folded_part)
{
    if (!text)
        return false;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    return strstr(folded, folded_part);
}

/* Adds the rows below `parent`. With a `filter`, they are those that match, with what is open below
 * them and all that leads to them. The depth is that of a dominator tree, plus what the reader has
 * opened by hand. */
static void add_rows(GArray *rows, const struct node *parent, int depth, const char *filter)
{
    for (guint i = 0; parent->children && i < parent->children->len; i++) {
        struct node *node = parent->children->pdata[i];
        struct row row = {node, depth};
        g_array_append_val(rows, row);
        guint with_it = rows->len;
        bool matches = !filter || holds(node->label, filter) || holds(node->value, filter);
        if (filter || node->is_open)
            add_rows(rows, node, depth + 1, matches && node->is_open ? NULL : filter);
        if (!matches && rows->len == with_it && !(node->query.skip && parent->is_open))
            g_array_set_size(rows, with_it - 1);
    }
}

void view_refresh(struct view *view)
{
    g_autofree char *filter = view->filter->len ? g_utf8_casefold(view->filter->str, -1) : NULL;
    g_array_set_size(view->rows, 0);
    add_rows(view->rows, view->top, 0, filter);
    for (guint i = 0; i < view->rows->len; i++)
        if (g_array_index(view->rows, struct row, i).node == view->chosen)
            view->cursor = (int)i;
    view_move(view, 0);
}

void view_move(struct view *view, int rows)
{
    int count = (int)view->rows->len;
    view->cursor = MAX(0, MIN(view->cursor + rows, count - 1));
    view->chosen = count ? g_array_index(view->rows, struct row, view->cursor).node : NULL;
}
