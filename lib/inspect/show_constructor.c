/* A constructor with its fields: as its source declares them if that is known, or else as they lie
 * in memory. */
#include "haskell/unpacked.h"
#include "heap/names/spelling.h"
#include "inspect/printer.h"

struct constructor {
    const struct gd_term *owner;    /* The closure. */
    const struct gd_record *record; /* NULL if unknown. */
    const char *name;
    uint32_t count; /* Of fields. */
};

static struct ghcdebug_error *show_fields(struct printer *printer, const struct constructor *value,
                                          struct spot spot);

struct ghcdebug_error *gd_show_declared(struct printer *printer, const struct gd_term *owner,
                                        struct gd_field field, struct spot spot)
{
    if (field.form == GD_FIELD_SUM) {
        struct gd_field sum = field;
        GD_TRY(gd_field_chosen(owner, &sum, &field));
    }
    if (field.form != GD_FIELD_UNPACKED) {
        struct gd_item item = {.declared = field.type};
        GD_TRY(gd_field_number(owner, &field, &item.number));
        if (field.form == GD_FIELD_POINTER)
            GD_TRY(ghcdebug_closure_field(printer->reader, &owner->closure, field.pointer,
                                          &item.pointer));
        return gd_show_item(printer, item, spot);
    }
    struct gd_term value = gd_term_unpacked(owner, &field);
    if (value.form &&
        (value.form->number || value.form->type->builder || !gd_term_is(&value, GD_KIND_WRAPPER)))
        return gd_show_unpacked(printer, &value, spot);
    if (!spot.depth && field.inner->field_count) {
        put(printer, "...");
        return NULL;
    }
    struct constructor inner = {owner, field.inner, field.inner->name, field.inner->field_count};
    return show_fields(printer, &inner, spot);
}

static struct ghcdebug_error *show_field(struct printer *printer, const struct constructor *value,
                                         uint32_t index, struct spot spot)
{
    uint32_t pointers = value->owner->closure.info->pointers;
    if (value->record)
        return gd_show_declared(printer, value->owner, value->record->fields[index], spot);
    if (index < pointers)
        return gd_show_pointer(printer, value->owner, index, spot);
    /* A word may be an Int, a Double, or several small fields with padding between them. */
    uint64_t word;
    GD_TRY(gd_term_word(value->owner, index - pointers, &word));
    g_string_append_printf(printer->out, "<raw 0x%" PRIx64 ">", word);
    return NULL;
}

/* How the fields are joined. */
struct notation {
    bool has_name, has_labels;
    const char *opening, *between, *closing;
    int precedence, field_precedence;
};

static struct notation notation_of(const struct constructor *value)
{
    const struct gd_record *record = value->record;
    if (!value->count)
        return (struct notation){true, false, "", "", "", ARGUMENT, FREE};
    if (record && record->fields[0].name)
        return (struct notation){true, true, " {", ", ", "}", FUNCTION, FREE};
    if (g_str_has_prefix(value->name, "(,"))
        return (struct notation){false, false, "(", ",", ")", ARGUMENT, FREE};
    if (gd_is_operator(value->name) && value->count == 2 &&
        (record || !value->owner->closure.info->non_pointers))
        return (struct notation){false, false, "", NULL, "", OPERATOR, OPERATOR + 1};
    return (struct notation){true, false, " ", " ", "", FUNCTION, ARGUMENT};
}

static struct ghcdebug_error *show_fields(struct printer *printer, const struct constructor *value,
                                          struct spot spot)
{
    struct notation notation = notation_of(value);
    size_t start = printer->out->len;
    if (notation.has_name && gd_is_operator(value->name))
        g_string_append_printf(printer->out, "(%s)", value->name);
    else if (notation.has_name)
        put_name(printer, value->name, spot);
    for (uint32_t i = 0; i < value->count && !is_full(printer); i++) {
        if (i && !notation.between)
            g_string_append_printf(printer->out, " %s ", value->name);
        else
            put(printer, i ? notation.between : notation.opening);
        if (notation.has_labels && value->record->fields[i].name)
            g_string_append_printf(printer->out, "%s = ", value->record->fields[i].name);
        GD_TRY(show_field(printer, value, i, inside(spot, notation.field_precedence)));
    }
    put(printer, notation.closing);
    enclose(printer, start, spot, notation.precedence);
    return NULL;
}

/* Asking may run the compiler, which is not worth it for a Just or a tuple. */
static const struct gd_record *record_of(const struct gd_term *value)
{
    const struct ghcdebug_info *info = value->closure.info;
    if (gd_is_from_library(info) && (!info->non_pointers || value->form))
        return NULL;
    return gd_record_of(ghcdebug_reader_heap(value->reader), info);
}

struct ghcdebug_error *gd_show_constructor(struct printer *printer, const struct gd_term *value,
                                           struct spot spot)
{
    const struct ghcdebug_info *info = value->closure.info;
    const struct gd_record *record = record_of(value);
    struct constructor constructor = {value, record, gd_constructor_of(info->key).name,
                                      record ? record->field_count
                                             : info->pointers + info->non_pointers};
    return show_fields(printer, &constructor, spot);
}

/* A constructor without fields has the info table of one with a single unboxed word. But it is
 * always static, has a symbol of its own name, and is followed by whatever the linker put next. */
struct ghcdebug_error *gd_is_nullary(const struct gd_term *value, bool *out)
{
    struct gd_constructor constructor = gd_constructor_of(value->closure.info->key);
    const struct ghcdebug_closure *closure = &value->closure;
    *out = closure->info->pointers == 0 && closure->info->non_pointers <= 1 &&
           (closure->flags & GHCDEBUG_CLOSURE_STATIC || !closure->info->non_pointers);
    if (!*out || !closure->info->non_pointers || !constructor.module_length ||
        gd_constructor_is_basic(&constructor) || value->form)
        return NULL;
    const struct gd_record *record = record_of(value);
    if (record) {
        *out = !record->field_count;
        return NULL;
    }
    const struct ghcdebug_name *name;
    uint64_t word;
    GD_TRY(ghcdebug_heap_name(ghcdebug_reader_heap(value->reader), closure->address, &name));
    if (name) {
        *out = g_strcmp0(name->label, constructor.name) == 0;
        return NULL;
    }
    GD_TRY(gd_term_word(value, 0, &word));
    *out = word == 0 || (word >= GD_MEGABLOCK && word < GD_ADDRESS_LIMIT);
    return NULL;
}
