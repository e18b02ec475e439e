/* Each Text, ByteString and Vector with its buffer, also those unpacked into a record. */
#include "haskell/slice.h"
#include "query/reference.h"
#include "query/table.h"

enum {
    ADDRESS,
    TYPE,
    USED,
    BUFFER,
    KEPT
};

struct rows {
    struct gd_rows base;
    struct gd_scan scan;
    struct ghcdebug_closure closure;
    uint32_t next_pointer, pointers; /* Of a record that may have some in it. */
    struct gd_reference value;
    struct gd_slice slice;
};

static bool is_buffer(const struct gd_term *term)
{
    enum ghcdebug_type type = term->closure.info->type;
    return type == GHCDEBUG_ARR_WORDS || ghcdebug_type_family(type) == GHCDEBUG_FAMILY_ARRAY ||
           gd_term_type(term) == &gd_type_foreign_ptr;
}

/* Asking for a record may run its compiler, so first see that the pointer could be a slice's. */
static struct ghcdebug_error *look_at_pointer(struct rows *rows, uint32_t pointer)
{
    struct gd_side *side = rows->base.side;
    struct gd_reference record = {.side = side, .term = gd_term_of(side->reader, &rows->closure)};
    struct gd_term target;
    GD_TRY(gd_term_field(&record.term, pointer, &target));
    if (!is_buffer(&target))
        return NULL;
    const struct gd_field *field =
        gd_unpacked_field_at(gd_record_of(side->heap, rows->closure.info), pointer);
    if (!field || field->form != GD_FIELD_UNPACKED)
        return NULL;
    rows->next_pointer = field->pointer + field->pointers;
    return gd_reference_field(&record, field, &rows->value);
}

/* Sets `value` if the next closure, or the next pointer of this one, could be a slice. */
static struct ghcdebug_error *advance(struct rows *rows, bool *more)
{
    struct gd_side *side = rows->base.side;
    rows->value = (struct gd_reference){0};
    if (rows->next_pointer < rows->pointers)
        return gd_unless_local(look_at_pointer(rows, rows->next_pointer++));
    GD_TRY(gd_scan_next(side, &rows->scan, &rows->closure, more));
    const struct ghcdebug_info *info = rows->closure.info;
    rows->next_pointer = rows->pointers = 0;
    if (!*more || ghcdebug_type_family(info->type) != GHCDEBUG_FAMILY_CONSTRUCTOR)
        return NULL;
    rows->value =
        (struct gd_reference){.side = side, .term = gd_term_of(side->reader, &rows->closure)};
    if (!rows->value.term.form && info->non_pointers)
        rows->pointers = info->pointers;
    return NULL;
}

static struct ghcdebug_error *next(struct gd_rows *base)
{
    struct rows *rows = (struct rows *)base;
    GD_TRY(gd_need_payloads(base->side->heap, "searched for slices"));
    base->found = false;
    for (bool more = true; more && !base->found;) {
        GD_TRY(advance(rows, &more));
        if (!rows->value.term.form || !rows->value.term.form->encoding)
            continue;
        struct ghcdebug_error *err = gd_term_slice(&rows->value.term, &rows->slice);
        base->found = !err && rows->slice.buffer.address;
        GD_TRY(gd_unless_local(err));
    }
    return NULL;
}

static struct ghcdebug_error *column(struct gd_rows *base, int column, sqlite3_context *result)
{
    const struct rows *rows = (struct rows *)base;
    switch (column) {
    case ADDRESS:
        gd_result_reference(result, &rows->value);
        return NULL;
    case TYPE:
        gd_result_name(result, gd_term_type(&rows->value.term)->name);
        return NULL;
    case USED:
        sqlite3_result_int64(result, (int64_t)rows->slice.used.size);
        return NULL;
    case BUFFER:
        gd_result_address(result, base->side, rows->slice.buffer.address);
        return NULL;
    default:
        sqlite3_result_int64(result, (int64_t)rows->slice.room);
        return NULL;
    }
}

const struct gd_table gd_slice_table = {
    .name = "slice",
    .columns = "address ADDRESS BLOB, type TEXT COLLATE NOCASE, used INTEGER, "
               "buffer ADDRESS INTEGER, kept INTEGER",
    .cursor_size = sizeof(struct rows),
    .next = next,
    .column = column,
};
