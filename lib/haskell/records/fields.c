/* Finding and naming the fields of a record. */
#include "base/cursor.h"
#include "haskell/records/records.h"

const struct gd_field *gd_record_field_at(const struct gd_record *record, uint32_t pointer)
{
    for (uint32_t i = 0; record && i < record->field_count; i++)
        if (pointer - record->fields[i].pointer < record->fields[i].pointers)
            return &record->fields[i];
    return NULL;
}

const struct gd_record *gd_field_alternative(const struct gd_field *sum, const uint8_t *payload)
{
    struct gd_cursor cursor = {.at = payload + sum->offset, .left = sum->width};
    uint64_t index = gd_take_le(&cursor, sum->tag_width) - 1;
    return index < sum->inner_count ? &sum->inner[index] : NULL;
}

static void append_path(GString *out, const struct gd_field *field, uint32_t pointer)
{
    g_string_append(out, field->name);
    while (field->form == GD_FIELD_UNPACKED &&
           (field = gd_record_field_at(field->inner, pointer)) && field->name)
        g_string_append_printf(out, ".%s", field->name);
}

bool gd_append_field_name(GString *out, struct ghcdebug_heap *heap,
                          const struct ghcdebug_info *info, uint32_t pointer)
{
    const struct gd_record *record = gd_record_of(heap, info);
    const struct gd_field *field = gd_record_field_at(record, pointer);
    if (!field)
        g_string_append_printf(out, "pointer %u", pointer + 1);
    else if (!field->name)
        g_string_append_printf(out, "field %td", field - record->fields + 1);
    else
        append_path(out, field, pointer);
    return field && field->name;
}
