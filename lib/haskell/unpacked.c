#include "haskell/unpacked.h"

/* NULL unless the field is an unpacked constructor of a library type. */
static const struct gd_form *form_of_field(const struct gd_field *field)
{
    if (field->form != GD_FIELD_UNPACKED || field->width % GD_WORD)
        return NULL;
    return gd_form_named(field->inner->key, field->pointers, field->width / GD_WORD);
}

const struct gd_field *gd_unpacked_field_at(const struct gd_record *record, uint32_t pointer)
{
    const struct gd_field *field = gd_record_field_at(record, pointer);
    while (field && field->form == GD_FIELD_UNPACKED && !form_of_field(field))
        field = gd_record_field_at(field->inner, pointer);
    return field;
}

struct gd_term gd_term_unpacked(const struct gd_term *owner, const struct gd_field *field)
{
    return (struct gd_term){owner->reader,  owner->closure, form_of_field(field),
                            field->pointer, field->offset,  field->type};
}

struct ghcdebug_error *gd_term_member(const struct gd_term *owner, uint32_t pointer,
                                      struct gd_term *out)
{
    struct ghcdebug_heap *heap = ghcdebug_reader_heap(owner->reader);
    struct gd_term whole = gd_term_of(owner->reader, &owner->closure);
    const struct ghcdebug_info *info = whole.closure.info;
    const struct gd_field *field =
        gd_is_from_library(info) ? NULL : gd_unpacked_field_at(gd_record_of(heap, info), pointer);
    if (field && field->form == GD_FIELD_UNPACKED) {
        *out = gd_term_unpacked(&whole, field);
        return NULL;
    }
    GD_TRY(gd_term_field(&whole, pointer, out));
    out->declared = field && field->form == GD_FIELD_POINTER ? field->type : NULL;
    return NULL;
}

struct ghcdebug_error *gd_field_number(const struct gd_term *owner, const struct gd_field *field,
                                       struct gd_number *out)
{
    static const enum gd_number_kind kinds[GD_FIELD_SUM + 1] = {[GD_FIELD_INT] = GD_SIGNED,
                                                                [GD_FIELD_WORD] = GD_UNSIGNED,
                                                                [GD_FIELD_CHAR] = GD_CHARACTER,
                                                                [GD_FIELD_FLOAT] = GD_FLOATING,
                                                                [GD_FIELD_ADDRESS] = GD_ADDRESS};
    *out = (struct gd_number){0};
    if (!kinds[field->form] || !field->width || field->width > GD_WORD)
        return NULL;
    uint64_t address, size, word = 0;
    GD_TRY(ghcdebug_closure_payload(owner->reader, &owner->closure, &address, &size));
    GD_TRY(ghcdebug_read_bytes(owner->reader, address + field->offset, &word, field->width));
    *out = gd_number_of(kinds[field->form], 8 * field->width, word);
    return NULL;
}

struct ghcdebug_error *gd_field_chosen(const struct gd_term *owner, const struct gd_field *sum,
                                       struct gd_field *out)
{
    uint64_t address, size;
    GD_TRY(ghcdebug_closure_payload(owner->reader, &owner->closure, &address, &size));
    g_autofree uint8_t *payload = g_malloc0(size + 1);
    GD_TRY(ghcdebug_read_bytes(owner->reader, address, payload, size));
    const struct gd_record *chosen = gd_field_alternative(sum, payload);
    if (!chosen)
        return gd_term_damaged(owner, "has a field with an impossible tag");
    /* A library's constructor has a form here only if it has one field, as those of Integer do. */
    *out = chosen->field_count == 1 ? chosen->fields[0] : (struct gd_field){.width = 1};
    out->name = sum->name;
    out->type = sum->type;
    out->form = GD_FIELD_UNPACKED;
    out->inner = chosen;
    out->inner_count = 1;
    return NULL;
}
