#include "haskell/term.h"

#include "heap/reader.h"

struct ghcdebug_error *gd_term_read(struct ghcdebug_reader *reader, uint64_t pointer,
                                    struct gd_term *out)
{
    struct ghcdebug_closure closure;
    GD_TRY(ghcdebug_read_value(reader, pointer, &closure));
    *out = gd_term_of(reader, &closure);
    return NULL;
}

struct ghcdebug_error *gd_term_field(const struct gd_term *term, uint64_t index,
                                     struct gd_term *out)
{
    uint64_t pointer;
    GD_TRY(ghcdebug_closure_field(term->reader, &term->closure, term->pointer + index, &pointer));
    return gd_term_read(term->reader, pointer, out);
}

struct ghcdebug_error *gd_term_damaged(const struct gd_term *term, const char *what)
{
    return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, term->closure.address, "a %s %s",
                       term->form ? term->form->type->name : term->closure.info->key, what);
}

struct ghcdebug_error *gd_term_word(const struct gd_term *term, uint64_t index, uint64_t *out)
{
    uint64_t address, size, offset = term->offset + index * GD_WORD;
    GD_TRY(ghcdebug_closure_payload(term->reader, &term->closure, &address, &size));
    if (offset + GD_WORD > size)
        return gd_term_damaged(term, "does not have the usual fields");
    return ghcdebug_read_bytes(term->reader, address + offset, out, sizeof *out);
}

struct ghcdebug_error *gd_term_word_for(const struct gd_term *term, char letter, uint64_t *out)
{
    const char *at = term->form ? strchr(term->form->words, letter) : NULL;
    return at ? gd_term_word(term, at - term->form->words, out) : NULL;
}

struct ghcdebug_error *gd_term_contents(const struct gd_term *cell, struct gd_term *out,
                                        bool *is_empty)
{
    struct gd_term primitive = *cell;
    if (*cell->form->pointers == 'p')
        GD_TRY(gd_term_field(cell, 0, &primitive));
    const char *at = primitive.form ? strchr(primitive.form->pointers, 'v') : NULL;
    if (!at)
        return gd_term_damaged(cell, "does not have the usual fields");
    const char *declared = gd_contents_declared(cell->form->type, cell->declared);
    GD_TRY(gd_term_field(&primitive, at - primitive.form->pointers, out));
    out->declared = declared;
    *is_empty = gd_term_is_hole(out);
    return NULL;
}

bool gd_term_is_hole(const struct gd_term *term)
{
    return strcmp(term->closure.info->key, "END_TSO_QUEUE") == 0;
}

struct gd_number gd_number_of(enum gd_number_kind kind, unsigned bits, uint64_t word)
{
    unsigned spare = 64 - bits;
    struct gd_number number = {kind, bits, .word = word << spare >> spare};
    float single;
    memcpy(&single, &word, sizeof single);
    if (kind == GD_SIGNED)
        number.word = (uint64_t)((int64_t)(word << spare) >> spare);
    else if (kind == GD_FLOATING && bits == 32)
        number.floating = single;
    return number;
}

static struct ghcdebug_error *read_number(const struct gd_term *term, struct gd_number *out)
{
    *out = (struct gd_number){.kind = term->form ? term->form->number : GD_NO_NUMBER};
    if (!term->form || !out->kind)
        return NULL;
    if (term->form->bits) {
        GD_TRY(gd_term_word(term, 0, &out->word));
        *out = gd_number_of(out->kind, term->form->bits, out->word);
        return NULL;
    }
    struct gd_term array;
    GD_TRY(gd_term_field(term, 0, &array));
    if (array.closure.info->type != GHCDEBUG_ARR_WORDS)
        return gd_term_damaged(term, "does not have the usual fields");
    return ghcdebug_closure_payload(term->reader, &array.closure, &out->limbs.address,
                                    &out->limbs.size);
}

struct ghcdebug_error *gd_term_number(const struct gd_term *term, struct gd_number *out)
{
    if (!term->form || *term->form->words != 'e')
        return read_number(term, out);
    struct gd_term coefficient;
    GD_TRY(gd_term_field(term, 0, &coefficient));
    GD_TRY(read_number(&coefficient, out));
    if (out->kind != GD_SIGNED && out->kind != GD_BIG_POSITIVE && out->kind != GD_BIG_NEGATIVE)
        return gd_term_damaged(term, "does not have the usual fields");
    out->is_decimal = true;
    return gd_term_word(term, 0, (uint64_t *)&out->exponent);
}

bool gd_term_has_words(const struct gd_term *term)
{
    return !(term->reader->heap->source->facts.lacks & GHCDEBUG_LACKS_PAYLOADS);
}

struct ghcdebug_error *gd_need_payloads(struct ghcdebug_heap *heap, const char *what)
{
    if (ghcdebug_heap_facts(heap)->lacks & GHCDEBUG_LACKS_PAYLOADS)
        return gd_error(GHCDEBUG_ERR_MISSING,
                        "the snapshot is redacted, so its values cannot be %s; take one without "
                        "`GHCDEBUG_SNAPSHOT_REDACT`",
                        what);
    return NULL;
}
