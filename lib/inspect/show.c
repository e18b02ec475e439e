/* Prints values as Haskell would. gd_show_value, near the end, picks the way for each. */
#include "haskell/slice.h"
#include "heap/names/spelling.h"
#include "inspect/literals.h"
#include "inspect/printer.h"

#include <ghcdebug/describe.h>

#define BYTE_ARRAY "ByteArray#"

static struct ghcdebug_error *show_number(struct printer *printer, const struct gd_number *number,
                                          struct spot spot)
{
    size_t start = printer->out->len;
    GD_TRY(gd_append_number(printer->out, printer->reader, number));
    if (printer->out->str[start] == '-')
        enclose(printer, start, spot, NEGATION);
    return NULL;
}

struct ghcdebug_error *gd_show_item(struct printer *printer, struct gd_item item, struct spot spot)
{
    if (item.number.kind)
        return show_number(printer, &item.number, spot);
    size_t start = printer->out->len;
    struct gd_term value;
    struct ghcdebug_error *err = gd_term_read(printer->reader, item.pointer, &value);
    value.declared = item.declared;
    if (!err)
        err = gd_show_value(printer, &value, spot);
    if (err && gd_error_is_local(err))
        g_string_append(g_string_truncate(printer->out, start), "<unreadable>");
    return gd_unless_local(err);
}

struct ghcdebug_error *gd_show_pointer(struct printer *printer, const struct gd_term *value,
                                       uint64_t index, struct spot spot)
{
    struct gd_item item = {0};
    GD_TRY(ghcdebug_closure_field(printer->reader, &value->closure, value->pointer + index,
                                  &item.pointer));
    return gd_show_item(printer, item, spot);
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
    put_name(printer, is_array ? BYTE_ARRAY : "", spot);
    put(printer, is_array ? " " : "");
    if (has_literal)
        gd_append_string_literal(printer->out, (void *)characters->data, characters->len);
    put(printer, string.is_cut ? "..." : "");
    if (string.outside)
        g_string_append_printf(printer->out, "%s<%" PRIu64 " bytes outside the heap>",
                               has_literal ? " ++ " : "", string.outside);
    if (string.has_rest) {
        put(printer, spot.depth ? " ++ " : " ++ ...");
        if (spot.depth)
            GD_TRY(gd_show_value(printer, &string.rest, inside(spot, FREE)));
    }
    if (is_array || string.has_rest || (string.outside && has_literal))
        enclose(printer, start, spot, is_array ? FUNCTION : CONS);
    return NULL;
}

static struct ghcdebug_error *show_cell(struct printer *printer, const struct gd_term *cell,
                                        struct spot spot)
{
    struct gd_term contents;
    bool is_empty;
    size_t start = printer->out->len;
    GD_TRY(gd_term_contents(cell, &contents, &is_empty));
    put_name(printer, cell->form->type->name, spot);
    put(printer, is_empty ? " <empty>" : " ");
    if (!is_empty)
        GD_TRY(gd_show_item(
            printer, (struct gd_item){contents.closure.address, .declared = contents.declared},
            inside(spot, ARGUMENT)));
    enclose(printer, start, spot, FUNCTION);
    return NULL;
}

/* 1 % 2. */
static struct ghcdebug_error *show_built(struct printer *printer, const struct gd_term *value,
                                         struct spot spot)
{
    size_t start = printer->out->len;
    GD_TRY(gd_show_pointer(printer, value, 0, inside(spot, RATIO + 1)));
    g_string_append_printf(printer->out, " %s ", value->form->type->builder);
    GD_TRY(gd_show_pointer(printer, value, 1, inside(spot, RATIO + 1)));
    enclose(printer, start, spot, RATIO);
    return NULL;
}

/* A mere node of a container is shown as the constructor that it is. */
static bool is_collection(const struct gd_term *value)
{
    return (gd_term_is(value, GD_KIND_CONTAINER) || gd_term_is(value, GD_KIND_CHANNEL)) &&
           !value->form->is_node;
}

static struct ghcdebug_error *show_compound(struct printer *printer, const struct gd_term *value,
                                            struct spot spot)
{
    if (is_collection(value))
        return gd_show_elements(printer, value, spot);
    if (gd_term_is(value, GD_KIND_CELL))
        return show_cell(printer, value, spot);
    if (gd_term_is(value, GD_KIND_WRAPPER) && value->form->type->builder)
        return show_built(printer, value, spot);
    return gd_show_constructor(printer, value, spot);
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
    if (*shown || gd_term_is(value, GD_KIND_CELL) ||
        (is_collection(value) && value->form->type != &gd_type_list))
        return NULL;
    if (ghcdebug_type_family(value->closure.info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR) {
        GD_TRY(gd_is_nullary(value, shown));
        put_name(printer, *shown ? gd_constructor_of(value->closure.info->key).name : "", spot);
        return NULL;
    }
    g_autofree char *description = NULL;
    GD_TRY(ghcdebug_describe_closure(printer->reader, &value->closure, &description));
    g_string_append_printf(printer->out, "<%s>", description);
    *shown = true;
    return NULL;
}

struct ghcdebug_error *gd_show_unpacked(struct printer *printer, const struct gd_term *value,
                                        struct spot spot)
{
    bool shown;
    GD_TRY(show_atom(printer, value, spot, &shown));
    put(printer, shown || spot.depth ? "" : "...");
    return shown || !spot.depth ? NULL : show_compound(printer, value, spot);
}

struct ghcdebug_error *gd_show_value(struct printer *printer, const struct gd_term *value,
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
    if (opts->flags & ~(uint64_t)GHCDEBUG_SHOW_UNNAMED)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown flag for show; upgrade libghcdebug");
    if (opts->depth > GHCDEBUG_MAX_SHOW_DEPTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "`depth` is at most %d", GHCDEBUG_MAX_SHOW_DEPTH);
    if (opts->length > GHCDEBUG_MAX_SHOW_LENGTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "`length` is at most 16M");
    opts->depth = opts->depth ? opts->depth : 8;
    opts->length = opts->length ? opts->length : 2000;
    opts->width = MIN(opts->width ? opts->width : 20, opts->length);
    return NULL;
}

/* The name by which ghcdebug_describe_value tells of it, without any module. */
static const char *name_of(const struct gd_term *value)
{
    const struct ghcdebug_info *info = value->closure.info;
    if (value->form)
        return value->form->type->name;
    return info->type == GHCDEBUG_ARR_WORDS ? BYTE_ARRAY : gd_constructor_of(info->key).name;
}

struct ghcdebug_error *gd_show(struct ghcdebug_reader *reader, struct gd_shown shown,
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
    GD_TRY(shown.item.number.kind ? NULL : gd_term_read(reader, shown.item.pointer, &value));
    g_autoptr(GString) text = printer.out = g_string_new(NULL);
    g_autoptr(GHashTable) path = printer.path = g_hash_table_new(NULL, NULL);
    printer.known_name = printer.opts.flags & GHCDEBUG_SHOW_UNNAMED ? name_of(&value) : NULL;
    struct spot whole = {FREE, printer.opts.depth};
    GD_TRY(shown.item.number.kind ? show_number(&printer, &shown.item.number, whole)
           : shown.field          ? gd_show_declared(&printer, &value, *shown.field, whole)
                                  : gd_show_value(&printer, &value, whole));
    if (is_full(&printer)) {
        size_t length = printer.opts.length;
        while (length && (printer.out->str[length] & 0xc0) == 0x80)
            length--;
        g_string_append(g_string_truncate(printer.out, length), "...");
    }
    *out = g_strchug(g_string_free(g_steal_pointer(&text), FALSE));
    return NULL;
}

struct ghcdebug_error *ghcdebug_show(struct ghcdebug_reader *reader, uint64_t pointer,
                                     const struct ghcdebug_show_opts *opts, char **out)
{
    return gd_show(reader, (struct gd_shown){.item = {.pointer = pointer}}, opts, out);
}
