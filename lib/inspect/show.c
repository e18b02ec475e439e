/* Prints values as Haskell would. show_value, at the end, picks the way for each. */
#include "haskell/elements.h"
#include "haskell/slice.h"
#include "heap/names/spelling.h"
#include "inspect/literals.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/show.h>
#include <inttypes.h>

#define MOST_DEPTH 500
#define MOST_LENGTH (16 * GD_MIB)

/* The precedences of Haskell's showsPrec. */
enum {
    FREE = 0,
    CONS = 5,
    NEGATION = 6,
    RATIO = 7,
    OPERATOR = 9,
    FUNCTION = 10,
    ARGUMENT = 11
};

struct printer {
    struct ghcdebug_reader *reader;
    struct ghcdebug_show_opts opts;
    GString *out;
    GHashTable *path; /* The closures that we are inside of. */
};

/* Where a value stands. The recursion below is bounded by `depth`. */
struct spot {
    int precedence;
    uint64_t depth;
};

static struct ghcdebug_error *show_value(struct printer *printer, const struct gd_term *value,
                                         struct spot spot);

static void put(struct printer *printer, const char *text)
{
    g_string_append(printer->out, text);
}

static bool is_full(const struct printer *printer)
{
    return printer->out->len > printer->opts.length;
}

static struct spot inside(struct spot spot, int precedence)
{
    return (struct spot){precedence, spot.depth - 1};
}

/* Puts what was written since `start` in parentheses, if it binds less tightly than its spot. */
static void enclose(struct printer *printer, size_t start, struct spot spot, int precedence)
{
    if (spot.precedence > precedence) {
        g_string_insert_c(printer->out, (gssize)start, '(');
        put(printer, ")");
    }
}

static struct ghcdebug_error *show_number(struct printer *printer, const struct gd_number *number,
                                          struct spot spot)
{
    size_t start = printer->out->len;
    GD_TRY(gd_append_number(printer->out, printer->reader, number));
    if (printer->out->str[start] == '-')
        enclose(printer, start, spot, NEGATION);
    return NULL;
}

/* A part that cannot be read spoils only itself. */
static struct ghcdebug_error *show_item(struct printer *printer, struct gd_item item,
                                        struct spot spot)
{
    if (item.number.kind)
        return show_number(printer, &item.number, spot);
    size_t start = printer->out->len;
    struct gd_term value;
    struct ghcdebug_error *err = gd_term_read(printer->reader, item.pointer, &value);
    if (!err)
        err = show_value(printer, &value, spot);
    if (err && gd_error_is_local(err))
        g_string_append(g_string_truncate(printer->out, start), "<unreadable>");
    return gd_unless_local(err);
}

static struct ghcdebug_error *show_field(struct printer *printer, const struct gd_term *value,
                                         uint64_t index, struct spot spot)
{
    struct gd_item item = {0};
    GD_TRY(ghcdebug_closure_field(printer->reader, &value->closure, value->pointer + index,
                                  &item.pointer));
    return show_item(printer, item, spot);
}

static struct ghcdebug_error *show_string(struct printer *printer, const struct gd_term *value,
                                          struct spot spot, bool *shown)
{
    g_autoptr(GArray) characters = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct gd_string string = {.characters = characters,
                               .most = MIN(10 * printer->opts.width, printer->opts.length)};
    GD_TRY(gd_term_string(value, &string, shown));
    if (!*shown)
        return NULL;
    size_t start = printer->out->len;
    bool is_array = value->closure.info->type == GHCDEBUG_ARR_WORDS;
    bool has_literal = characters->len || !string.outside;
    put(printer, is_array ? "ByteArray# " : "");
    if (has_literal)
        gd_append_string_literal(printer->out, (void *)characters->data, characters->len);
    put(printer, string.is_cut ? "..." : "");
    if (string.outside)
        g_string_append_printf(printer->out, "%s<%" PRIu64 " bytes outside the heap>",
                               has_literal ? " ++ " : "", string.outside);
    if (string.has_rest) {
        put(printer, spot.depth ? " ++ " : " ++ ...");
        if (spot.depth)
            GD_TRY(show_value(printer, &string.rest, inside(spot, FREE)));
    }
    if (is_array || string.has_rest || (string.outside && has_literal))
        enclose(printer, start, spot, is_array ? FUNCTION : CONS);
    return NULL;
}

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
    if (!element->key.pointer && !element->key.number.kind)
        return show_item(printer, element->value, spot);
    put(printer, "(");
    GD_TRY(show_item(printer, element->key, spot));
    put(printer, ",");
    GD_TRY(show_item(printer, element->value, spot));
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
        GD_TRY(show_item(printer, all[i].value, inside(spot, all[i].is_gap ? FREE : CONS + 1)));
        put(printer, all[i].is_gap ? "" : " : ");
    }
    put(printer, is_ring ? "<cycle>" : "");
    enclose(printer, start, spot, CONS);
    return NULL;
}

/* fromList [(1,'a')], or Array# [1,2]. */
static struct ghcdebug_error *show_container(struct printer *printer, const struct gd_term *value,
                                             struct spot spot)
{
    const struct gd_type *type = value->form->type;
    g_autoptr(GArray) elements = g_array_new(FALSE, FALSE, sizeof(struct gd_element));
    bool has_more;
    size_t start = printer->out->len;
    GD_TRY(gather(printer, value, elements, &has_more));
    g_string_append_printf(printer->out, "%s ", type->builder ? type->builder : type->name);
    GD_TRY(show_brackets(printer, elements, has_more, spot));
    enclose(printer, start, spot, FUNCTION);
    return NULL;
}

static struct ghcdebug_error *show_cell(struct printer *printer, const struct gd_term *cell,
                                        struct spot spot)
{
    struct gd_term contents;
    bool is_empty;
    size_t start = printer->out->len;
    GD_TRY(gd_term_contents(cell, &contents, &is_empty));
    g_string_append_printf(printer->out, is_empty ? "%s <empty>" : "%s ", cell->form->type->name);
    if (!is_empty)
        GD_TRY(show_item(printer, (struct gd_item){.pointer = contents.closure.address},
                         inside(spot, ARGUMENT)));
    enclose(printer, start, spot, FUNCTION);
    return NULL;
}

static struct ghcdebug_error *show_tuple(struct printer *printer, const struct gd_term *value,
                                         struct spot spot)
{
    for (uint32_t i = 0; i < value->closure.info->pointers && !is_full(printer); i++) {
        put(printer, i ? "," : "(");
        GD_TRY(show_field(printer, value, i, inside(spot, FREE)));
    }
    put(printer, ")");
    return NULL;
}

static struct ghcdebug_error *show_infix(struct printer *printer, const struct gd_term *value,
                                         const char *name, int precedence, struct spot spot)
{
    size_t start = printer->out->len;
    GD_TRY(show_field(printer, value, 0, inside(spot, precedence + 1)));
    g_string_append_printf(printer->out, " %s ", name);
    GD_TRY(show_field(printer, value, 1, inside(spot, precedence + 1)));
    enclose(printer, start, spot, precedence);
    return NULL;
}

/* The fields as they lie in memory: first the pointers, then the words. */
static struct ghcdebug_error *show_prefix(struct printer *printer, const struct gd_term *value,
                                          const char *name, struct spot spot)
{
    const struct ghcdebug_info *info = value->closure.info;
    size_t start = printer->out->len;
    g_string_append_printf(printer->out, gd_is_operator(name) ? "(%s)" : "%s", name);
    for (uint32_t i = 0; i < info->pointers && !is_full(printer); i++) {
        put(printer, " ");
        GD_TRY(show_field(printer, value, i, inside(spot, ARGUMENT)));
    }
    /* A word may be an Int, a Double, or several small fields with padding between them. */
    for (uint32_t i = 0; i < info->non_pointers && !is_full(printer); i++) {
        uint64_t word;
        GD_TRY(gd_term_word(value, i, &word));
        g_string_append_printf(printer->out, " <raw 0x%" PRIx64 ">", word);
    }
    enclose(printer, start, spot, FUNCTION);
    return NULL;
}

static struct ghcdebug_error *show_compound(struct printer *printer, const struct gd_term *value,
                                            struct spot spot)
{
    const struct ghcdebug_info *info = value->closure.info;
    const struct gd_type *type = gd_term_type(value);
    if (type == &gd_type_list)
        return show_list(printer, value, spot);
    if (gd_term_is(value, GD_KIND_CONTAINER))
        return show_container(printer, value, spot);
    if (gd_term_is(value, GD_KIND_CELL))
        return show_cell(printer, value, spot);
    if (type && type->builder)
        return show_infix(printer, value, type->builder, RATIO, spot);
    const char *name = gd_constructor_of(info->key).name;
    if (g_str_has_prefix(name, "(,") && info->pointers)
        return show_tuple(printer, value, spot);
    if (gd_is_operator(name) && info->pointers == 2 && !info->non_pointers)
        return show_infix(printer, value, name, OPERATOR, spot);
    return show_prefix(printer, value, name, spot);
}

/* A constructor without fields has the info table of one with a single unboxed word. But it is
 * always static, has a symbol of its own name, and is followed by whatever the linker put next. */
static struct ghcdebug_error *is_nullary(const struct gd_term *value,
                                         const struct gd_constructor *constructor, bool *out)
{
    const struct ghcdebug_closure *closure = &value->closure;
    *out = closure->info->pointers == 0 && closure->info->non_pointers <= 1 &&
           (closure->flags & GHCDEBUG_CLOSURE_STATIC || !closure->info->non_pointers);
    if (!*out || !closure->info->non_pointers || !constructor->module_length ||
        gd_constructor_is_basic(constructor))
        return NULL;
    const struct ghcdebug_name *name;
    uint64_t word;
    GD_TRY(ghcdebug_heap_name(ghcdebug_reader_heap(value->reader), closure->address, &name));
    if (name) {
        *out = g_strcmp0(name->label, constructor->name) == 0;
        return NULL;
    }
    GD_TRY(gd_term_word(value, 0, &word));
    *out = word == 0 || (word >= GD_MEGABLOCK && word < GD_ADDRESS_LIMIT);
    return NULL;
}

/* Shows what has no parts, and tells whether the value is such. */
static struct ghcdebug_error *show_atom(struct printer *printer, const struct gd_term *value,
                                        struct spot spot, bool *shown)
{
    struct gd_number number;
    GD_TRY(gd_term_number(value, &number));
    *shown = number.kind;
    if (*shown)
        return show_number(printer, &number, spot);
    GD_TRY(show_string(printer, value, spot, shown));
    const struct gd_type *type = gd_term_type(value);
    if (*shown || (type && type != &gd_type_list && type->kind != GD_KIND_WRAPPER))
        return NULL;
    if (ghcdebug_type_family(value->closure.info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR) {
        struct gd_constructor constructor = gd_constructor_of(value->closure.info->key);
        GD_TRY(is_nullary(value, &constructor, shown));
        put(printer, *shown ? constructor.name : "");
        return NULL;
    }
    g_autofree char *description = NULL;
    GD_TRY(ghcdebug_describe_closure(printer->reader, &value->closure, &description));
    g_string_append_printf(printer->out, "<%s>", description);
    *shown = true;
    return NULL;
}

static struct ghcdebug_error *show_value(struct printer *printer, const struct gd_term *value,
                                         struct spot spot)
{
    bool shown;
    GD_TRY(gd_check_cancel(gd_heap_env(ghcdebug_reader_heap(printer->reader))));
    GD_TRY(show_atom(printer, value, spot, &shown));
    if (shown)
        return NULL;
    void *key = GSIZE_TO_POINTER(value->closure.address);
    if (!spot.depth || !g_hash_table_add(printer->path, key)) {
        put(printer, spot.depth ? "<cycle>" : "...");
        return NULL;
    }
    struct ghcdebug_error *err = show_compound(printer, value, spot);
    g_hash_table_remove(printer->path, key);
    return err;
}

static struct ghcdebug_error *read_options(const struct ghcdebug_show_opts *given,
                                           struct ghcdebug_show_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->depth > MOST_DEPTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "`depth` is at most %d", MOST_DEPTH);
    if (opts->length > MOST_LENGTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "`length` is at most 16M");
    opts->depth = opts->depth ? opts->depth : 8;
    opts->length = opts->length ? opts->length : 2000;
    opts->width = MIN(opts->width ? opts->width : 20, opts->length);
    return NULL;
}

struct ghcdebug_error *ghcdebug_show(struct ghcdebug_reader *reader, uint64_t pointer,
                                     const struct ghcdebug_show_opts *opts, char **out)
{
    struct printer printer = {.reader = reader};
    struct gd_term value;
    GD_TRY(read_options(opts, &printer.opts));
    GD_TRY(gd_need_payloads(ghcdebug_reader_heap(reader), "shown"));
    if (!gd_heap_may_quote(ghcdebug_reader_heap(reader))) {
        *out = g_strdup("one value");
        return NULL;
    }
    GD_TRY(gd_term_read(reader, pointer, &value));
    printer.out = g_string_new(NULL);
    printer.path = g_hash_table_new(NULL, NULL);
    struct ghcdebug_error *err =
        show_value(&printer, &value, (struct spot){FREE, printer.opts.depth});
    g_hash_table_destroy(printer.path);
    if (is_full(&printer)) {
        size_t length = printer.opts.length;
        while (length && (printer.out->str[length] & 0xc0) == 0x80)
            length--;
        g_string_append(g_string_truncate(printer.out, length), "...");
    }
    char *text = g_string_free(printer.out, err != NULL);
    if (!err)
        *out = text;
    return err;
}
