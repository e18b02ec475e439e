#include "haskell/slice.h"

/* The primitive array of a value, or all of memory if it has none. */
static struct ghcdebug_error *find_buffer(const struct gd_term *term, struct gd_slice *slice)
{
    struct gd_term part = *term;
    if (*term->form->pointers == 'i')
        GD_TRY(gd_term_field(term, 0, &part));
    slice->used = (struct gd_range){0, GD_ADDRESS_LIMIT};
    if (!part.form || *part.form->pointers != 'b')
        return NULL;
    GD_TRY(gd_term_field(&part, 0, &part));
    if (part.closure.info->type != GHCDEBUG_ARR_WORDS)
        return gd_term_damaged(term, "does not have the usual fields");
    slice->buffer = part.closure;
    return ghcdebug_closure_payload(term->reader, &part.closure, &slice->used.address,
                                    &slice->used.size);
}

/* Narrows `used` from the whole buffer to what the term's words say. */
static struct ghcdebug_error *narrow(const struct gd_term *term, struct gd_slice *slice)
{
    struct gd_range whole = slice->used;
    uint64_t unit = slice->encoding == GD_UTF16 ? 2 : 1, address = whole.address, offset = 0;
    slice->length = whole.size / unit;
    GD_TRY(gd_term_word_for(term, 'a', &address));
    GD_TRY(gd_term_word_for(term, 'o', &offset));
    GD_TRY(gd_term_word_for(term, 'l', &slice->length));
    /* An empty ByteString may point anywhere, and a ForeignPtr's owner need not hold its bytes. */
    if (address - whole.address > whole.size) {
        slice->buffer = (struct ghcdebug_closure){0};
        whole = (struct gd_range){address, GD_ADDRESS_LIMIT};
    }
    uint64_t room = (whole.size - (address - whole.address)) / unit;
    if (offset > room || slice->length > room - offset)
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
        out->used.size = out->length;
        return NULL;
    }
    if (!term->form || !term->form->encoding || !gd_term_has_words(term))
        return NULL;
    out->encoding = term->form->encoding;
    GD_TRY(find_buffer(term, out));
    return narrow(term, out);
}
