#include "query/reference.h"

#include "inspect/literals.h"

#include <inttypes.h>

#define MAGIC UINT32_C(0xff666572)
#define MOST_NESTED_CELLS 8

struct blob {
    uint32_t magic;
    uint32_t field; /* From 1, among the query's; or 0 for a number. */
    uint32_t kind, bits;
    uint64_t word; /* The record's address, or the number. */
};

bool gd_address_of(sqlite3_value *value, uint64_t *out)
{
    *out = (uint64_t)sqlite3_value_int64(value);
    if (sqlite3_value_type(value) != SQLITE_TEXT)
        return sqlite3_value_type(value) == SQLITE_INTEGER;
    const char *text = (const char *)sqlite3_value_text(value);
    return g_ascii_strncasecmp(text, "0x", 2) == 0 &&
           g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, out, NULL);
}

/* SQL can forge one, so all of it is checked. */
static bool read_blob(const struct ghcdebug_query *query, sqlite3_value *value, struct blob *out)
{
    if (sqlite3_value_type(value) != SQLITE_BLOB || sqlite3_value_bytes(value) != sizeof *out)
        return false;
    memcpy(out, sqlite3_value_blob(value), sizeof *out);
    bool is_number = out->kind >= GD_SIGNED && out->kind <= GD_ADDRESS && out->bits - 1 < 64;
    return out->magic == MAGIC && (out->field ? out->field <= query->fields->len : is_number);
}

struct ghcdebug_error *gd_reference_to(struct gd_side *side, struct gd_item item,
                                       struct gd_reference *out)
{
    *out = (struct gd_reference){.side = item.pointer || item.number.kind ? side : NULL};
    if (!item.pointer) {
        out->number = item.number;
        return NULL;
    }
    return gd_term_read(side->reader, item.pointer, &out->term);
}

struct ghcdebug_error *gd_reference_field(const struct gd_reference *record,
                                          const struct gd_field *field, struct gd_reference *out)
{
    struct gd_term owner = gd_term_of(record->term.reader, &record->term.closure);
    struct gd_field chosen = *field;
    *out = (struct gd_reference){.side = record->side};
    if (field->form == GD_FIELD_POINTER)
        return gd_term_field(&owner, field->pointer, &out->term);
    if (field->form == GD_FIELD_SUM)
        GD_TRY(gd_field_chosen(&owner, field, &chosen));
    out->term = gd_term_unpacked(&owner, &chosen);
    /* An unpacked IORef, MVar or TVar is a closure all the same. */
    if (gd_term_is(&out->term, GD_KIND_CELL))
        return gd_term_field(&out->term, 0, &out->term);
    out->field = field;
    return NULL;
}

static struct ghcdebug_error *no_reference(sqlite3_value *value)
{
    return gd_error(GHCDEBUG_ERR_USAGE,
                    "'%.40s' is no address; give a column such as closure.address, or a result of "
                    "field(), and not one of value()",
                    (const char *)sqlite3_value_text(value));
}

struct ghcdebug_error *gd_reference_read(struct ghcdebug_query *query, sqlite3_value *value,
                                         struct gd_reference *out)
{
    struct blob blob = {0};
    *out = (struct gd_reference){0};
    if (sqlite3_value_type(value) == SQLITE_NULL)
        return NULL;
    bool is_blob = read_blob(query, value, &blob);
    if (is_blob && !blob.field) {
        struct gd_number number = {blob.kind, blob.bits, .word = blob.word};
        return gd_reference_to(query->sides, (struct gd_item){.number = number}, out);
    }
    if (!is_blob && !gd_address_of(value, &blob.word))
        return no_reference(value);
    struct gd_side *side = &query->sides[(blob.word & GD_EARLIER_TAG) != 0];
    uint64_t address = blob.word & ~GD_EARLIER_TAG;
    if (!side->heap || address < GD_BLOCK || address >= GD_ADDRESS_LIMIT)
        return no_reference(value);
    GD_TRY(gd_reference_to(side, (struct gd_item){.pointer = address}, out));
    if (!is_blob)
        return NULL;
    const struct gd_field *field = query->fields->pdata[blob.field - 1];
    return field->offset + field->width > out->term.closure.info->non_pointers * GD_WORD
               ? no_reference(value)
               : gd_reference_field(out, field, out);
}

struct ghcdebug_error *gd_reference_open(struct gd_reference *reference)
{
    for (int i = 0; i < MOST_NESTED_CELLS && gd_term_is(&reference->term, GD_KIND_CELL); i++) {
        struct gd_reference contents = {.side = reference->side};
        bool is_empty;
        GD_TRY(gd_term_contents(&reference->term, &contents.term, &is_empty));
        *reference = is_empty ? (struct gd_reference){0} : contents;
    }
    return NULL;
}

struct ghcdebug_error *gd_reference_record(const struct gd_reference *reference,
                                           const struct gd_record **out)
{
    struct gd_field field = reference->field ? *reference->field : (struct gd_field){0};
    if (field.form == GD_FIELD_SUM)
        GD_TRY(gd_field_chosen(&reference->term, reference->field, &field));
    *out = gd_reference_has_closure(reference)
               ? gd_record_of(reference->side->heap, reference->term.closure.info)
               : field.inner;
    return NULL;
}

void gd_result_address(sqlite3_context *result, const struct gd_side *side, uint64_t address)
{
    if (address)
        sqlite3_result_int64(result, (int64_t)(address | side->tag));
}

static uint32_t number_of(struct ghcdebug_query *query, const struct gd_field *field)
{
    guint index = query->fields->len;
    if (!g_ptr_array_find(query->fields, field, &index))
        g_ptr_array_add(query->fields, (void *)field);
    return index + 1;
}

void gd_result_reference(sqlite3_context *result, const struct gd_reference *reference)
{
    const struct gd_number *number = &reference->number;
    struct gd_side *side = reference->side;
    if (!reference->field && !number->kind) {
        gd_result_address(result, side, reference->term.closure.address);
        return;
    }
    struct blob blob = {MAGIC, 0, number->kind, number->bits, number->word};
    if (reference->field) {
        blob.field = number_of(side->query, reference->field);
        blob.word = reference->term.closure.address | side->tag;
    }
    sqlite3_result_blob(result, &blob, sizeof blob, SQLITE_TRANSIENT);
}

bool gd_append_reference(GString *out, struct ghcdebug_query *query, sqlite3_value *value)
{
    struct blob blob;
    if (!read_blob(query, value, &blob))
        return false;
    if (!blob.field) {
        struct gd_number number = {blob.kind, blob.bits, .word = blob.word};
        return gd_succeeded(gd_append_number(out, query->sides->reader, &number));
    }
    const struct gd_field *field = query->fields->pdata[blob.field - 1];
    g_string_append_printf(out, "0x%" PRIx64 ".%s", blob.word, field->name ? field->name : "field");
    return true;
}
