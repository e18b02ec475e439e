#include "inspect/term.h"

struct ghcdebug_error *gd_term_read(struct ghcdebug_reader *reader, uint64_t pointer,
                                    struct gd_term *out)
{
    GD_TRY(ghcdebug_read_value(reader, pointer, &out->closure));
    out->reader = reader;
    out->constructor = gd_constructor_of(gd_info_of(out->closure.info));
    return NULL;
}

struct ghcdebug_error *gd_term_field(const struct gd_term *value, uint64_t index,
                                     struct gd_term *out)
{
    uint64_t pointer;
    GD_TRY(ghcdebug_closure_field(value->reader, &value->closure, index, &pointer));
    return gd_term_read(value->reader, pointer, out);
}

static struct ghcdebug_error *wrong_shape(const struct gd_term *value)
{
    return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, value->closure.address,
                       "a %s does not have the usual fields", value->closure.info->key);
}

struct ghcdebug_error *gd_term_word(const struct gd_term *value, uint64_t index, uint64_t *out)
{
    uint64_t address, size;
    GD_TRY(ghcdebug_closure_payload(value->reader, &value->closure, &address, &size));
    if (index >= size / GD_WORD)
        return wrong_shape(value);
    return ghcdebug_read_bytes(value->reader, address + index * GD_WORD, out, sizeof *out);
}

struct ghcdebug_error *gd_term_bytes(const struct gd_term *value, struct gd_range *out)
{
    struct gd_term array;
    GD_TRY(gd_term_field(value, 0, &array));
    if (array.closure.info->type != GHCDEBUG_ARR_WORDS)
        return wrong_shape(value);
    return ghcdebug_closure_payload(value->reader, &array.closure, &out->address, &out->size);
}

bool gd_term_is(const struct gd_term *value, const char *module, const char *name,
                uint32_t pointers)
{
    const struct gd_constructor *constructor = &value->constructor;
    return value->closure.info->pointers == pointers && strcmp(constructor->name, name) == 0 &&
           (module ? gd_constructor_in(constructor, module) : gd_constructor_is_basic(constructor));
}

bool gd_is_cons(const struct ghcdebug_info *info)
{
    return info->pointers == 2 && gd_is_builtin(info, ":");
}

bool gd_is_char(const struct ghcdebug_info *info)
{
    return info->pointers == 0 && info->non_pointers == 1 && gd_is_builtin(info, "C#");
}

struct ghcdebug_error *gd_read_char_cell(struct ghcdebug_reader *reader,
                                         const struct ghcdebug_closure *cell, bool *is_char,
                                         uint32_t *character, struct ghcdebug_closure *rest)
{
    *is_char = false;
    if (!gd_is_cons(cell->info))
        return NULL;
    struct ghcdebug_closure element;
    uint64_t pointer, size;
    GD_TRY(ghcdebug_closure_field(reader, cell, 0, &pointer));
    GD_TRY(ghcdebug_read_value(reader, pointer, &element));
    if (!gd_is_char(element.info))
        return NULL;
    GD_TRY(ghcdebug_closure_payload(reader, &element, &pointer, &size));
    GD_TRY(ghcdebug_read_bytes(reader, pointer, character, sizeof *character));
    GD_TRY(ghcdebug_closure_field(reader, cell, 1, &pointer));
    GD_TRY(ghcdebug_read_value(reader, pointer, rest));
    *is_char = true;
    return NULL;
}

struct ghcdebug_error *gd_need_payloads(struct ghcdebug_heap *heap, const char *what)
{
    if (ghcdebug_heap_facts(heap)->lacks & GHCDEBUG_LACKS_PAYLOADS)
        return gd_error(GHCDEBUG_ERR_MISSING,
                        "the snapshot is redacted, so its values cannot be %s; take one without "
                        "--redact",
                        what);
    return NULL;
}
