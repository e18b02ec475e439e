#include "haskell/slice.h"

#include "rts/decode.h"

/* No instance of Prim or Storable in GHC's libraries or in vector is wider. */
#define WIDEST_ELEMENT 16

/* The primitive array of a value, or all of memory if it has none. */
static struct ghcdebug_error *find_buffer(const struct gd_term *term, struct gd_slice *slice)
{
    struct gd_term part = *term;
    if (*term->form->pointers == 'i')
        GD_TRY(gd_term_field(term, 0, &part));
    slice->used = (struct gd_range){0, GD_ADDRESS_LIMIT};
    const char *at = part.form ? strpbrk(part.form->pointers, "bp") : NULL;
    if (!at)
        return NULL;
    GD_TRY(gd_term_field(&part, at - part.form->pointers, &part));
    slice->buffer = part.closure;
    enum ghcdebug_type type = part.closure.info->type;
    if (slice->encoding != GD_POINTERS && type == GHCDEBUG_ARR_WORDS)
        return ghcdebug_closure_payload(term->reader, &part.closure, &slice->used.address,
                                        &slice->used.size);
    if (slice->encoding != GD_POINTERS || ghcdebug_type_family(type) != GHCDEBUG_FAMILY_ARRAY)
        return gd_term_damaged(term, "does not have the usual fields");
    GD_TRY(gd_decode_fields(gd_reader_access(term->reader), &part.closure, &slice->used.address,
                            &slice->used.size));
    slice->used.size *= GD_WORD;
    return NULL;
}

/* In bytes, or 0 if unknown. */
static uint64_t unit_of(const struct gd_slice *slice)
{
    if (slice->encoding == GD_UNBOXED)
        return slice->element ? slice->element->bits / 8 : 0;
    return slice->encoding == GD_POINTERS ? GD_WORD : slice->encoding == GD_UTF16 ? 2 : 1;
}

/* Narrows `used` from the whole buffer to what the term's words say. */
static struct ghcdebug_error *narrow(const struct gd_term *term, struct gd_slice *slice)
{
    struct gd_range whole = slice->used;
    uint64_t unit = unit_of(slice), address = whole.address, offset = 0;
    slice->length = whole.size;
    GD_TRY(gd_term_word_for(term, 'a', &address));
    GD_TRY(gd_term_word_for(term, 'o', &offset));
    GD_TRY(gd_term_word_for(term, 'l', &slice->length));
    /* An empty ByteString may point anywhere, and a ForeignPtr's owner need not hold its bytes. */
    if (address - whole.address > whole.size) {
        slice->buffer = (struct ghcdebug_closure){0};
        whole = (struct gd_range){address, GD_ADDRESS_LIMIT};
    }
    uint64_t room = whole.size - (address - whole.address);
    if (!unit) {
        slice->used = (struct gd_range){0, MIN(MIN(slice->length, room) * WIDEST_ELEMENT, room)};
        return NULL;
    }
    if (offset > room / unit || slice->length > room / unit - offset)
        return gd_term_damaged(term, "reaches past its array");
    slice->used = (struct gd_range){address + offset * unit, slice->length * unit};
    return NULL;
}

struct ghcdebug_error *gd_term_slice(const struct gd_term *term, struct gd_slice *out)
{
    *out = (struct gd_slice){0};
    if (term->closure.info->type == GHCDEBUG_ARR_WORDS) {
        *out = (struct gd_slice){GD_BYTES, .buffer = term->closure};
        GD_TRY(ghcdebug_closure_payload(term->reader, &term->closure, &out->used.address,
                                        &out->length));
        out->room = out->used.size = out->length;
        return NULL;
    }
    if (!term->form || !term->form->encoding || !gd_term_has_words(term))
        return NULL;
    out->encoding = term->form->encoding;
    if (out->encoding == GD_UNBOXED && term->declared)
        out->element = gd_element_declared(term->declared);
    GD_TRY(find_buffer(term, out));
    out->room = out->used.size;
    return narrow(term, out);
}
