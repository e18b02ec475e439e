/* Lists, maps, arrays and channels. */
#include "inspect/printer.h"

/* Reads as many elements as the width allows. */
static struct ghcdebug_error *gather(struct printer *printer, const struct gd_term *value,
                                     GArray *first, bool *has_more)
{
    g_autoptr(gd_elements) elements = gd_elements_new(value);
    for (;;) {
        struct gd_element element;
        GD_TRY(gd_elements_next(elements, &element, has_more));
        if (!*has_more || first->len >= printer->opts.width + element.is_gap)
            return NULL;
        g_array_append_val(first, element);
    }
}

static struct ghcdebug_error *show_element(struct printer *printer,
                                           const struct gd_element *element, struct spot spot)
{
    if (element->is_gap) {
        put(printer, element->value.pointer ? "<elements in a thunk>" : "<outside the heap>");
        return NULL;
    }
    if (!element->key.pointer && !element->key.number.kind)
        return gd_show_item(printer, element->value, spot);
    put(printer, "(");
    GD_TRY(gd_show_item(printer, element->key, spot));
    put(printer, ",");
    GD_TRY(gd_show_item(printer, element->value, spot));
    put(printer, ")");
    return NULL;
}

/* [1,2,3], or [1,2,...] if it is cut. */
static struct ghcdebug_error *show_brackets(struct printer *printer, const GArray *elements,
                                            bool has_more, struct spot spot)
{
    put(printer, "[");
    for (size_t i = 0; i < elements->len && !is_full(printer); i++) {
        put(printer, i ? "," : "");
        GD_TRY(show_element(printer, &g_array_index(elements, struct gd_element, i),
                            inside(spot, FREE)));
    }
    put(printer, has_more ? ",...]" : "]");
    return NULL;
}

/* Drops the elements of a list from where it comes round again, and tells whether it does. */
static bool cut_ring(GArray *elements)
{
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < elements->len; i++) {
        const struct gd_element *element = &g_array_index(elements, struct gd_element, i);
        if (!element->is_gap && !g_hash_table_add(cells, GSIZE_TO_POINTER(element->node)))
            return g_array_set_size(elements, i);
    }
    return false;
}

/* In brackets, or as 1 : 2 : <thunk> if it has no end yet. */
static struct ghcdebug_error *show_list(struct printer *printer, const struct gd_term *value,
                                        struct spot spot)
{
    g_autoptr(GArray) elements = g_array_new(FALSE, FALSE, sizeof(struct gd_element));
    bool has_more;
    GD_TRY(gather(printer, value, elements, &has_more));
    const struct gd_element *all = (void *)elements->data;
    bool is_ring = cut_ring(elements);
    if (!is_ring && (!elements->len || !all[elements->len - 1].is_gap))
        return show_brackets(printer, elements, has_more, spot);
    size_t start = printer->out->len;
    for (size_t i = 0; i < elements->len && !is_full(printer); i++) {
        GD_TRY(gd_show_item(printer, all[i].value, inside(spot, all[i].is_gap ? FREE : CONS + 1)));
        put(printer, all[i].is_gap ? "" : " : ");
    }
    put(printer, is_ring ? "<cycle>" : "");
    enclose(printer, start, spot, CONS);
    return NULL;
}

/* What stands before the brackets: "fromList ", "Chan ", "array (0,9) ", or nothing. */
static struct ghcdebug_error *show_builder(struct printer *printer, const struct gd_term *value,
                                           const GArray *elements, struct spot spot)
{
    const struct gd_type *type = gd_term_type(value);
    const char *builder = type->builder ? type->builder : type->name;
    bool has_bounds = gd_term_has_bounds(value);
    if (has_bounds && type->builder && elements->len &&
        !g_array_index(elements, struct gd_element, 0).key.number.kind)
        builder = "listArray";
    put_name(printer, builder, spot);
    put(printer, *builder ? " " : "");
    for (uint64_t i = 0; has_bounds && i < 2; i++) {
        put(printer, i ? "," : "(");
        GD_TRY(gd_show_pointer(printer, value, i, inside(spot, FREE)));
    }
    put(printer, has_bounds ? ") " : "");
    return NULL;
}

struct ghcdebug_error *gd_show_elements(struct printer *printer, const struct gd_term *value,
                                        struct spot spot)
{
    const struct gd_type *type = gd_term_type(value);
    if (type == &gd_type_list)
        return show_list(printer, value, spot);
    if (!gd_term_has_elements(value)) {
        struct gd_length length;
        GD_TRY(gd_term_length(value, 0, &length));
        g_string_append_printf(printer->out, "<%s of %" PRIu64 ">", type->name, length.count);
        return NULL;
    }
    g_autoptr(GArray) elements = g_array_new(FALSE, FALSE, sizeof(struct gd_element));
    bool has_more;
    size_t start = printer->out->len;
    GD_TRY(gather(printer, value, elements, &has_more));
    GD_TRY(show_builder(printer, value, elements, spot));
    int precedence = printer->out->len > start ? FUNCTION : ARGUMENT;
    GD_TRY(show_brackets(printer, elements, has_more, spot));
    enclose(printer, start, spot, precedence);
    return NULL;
}
