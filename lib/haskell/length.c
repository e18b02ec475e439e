#include "base/cycle.h"
#include "haskell/elements.h"
#include "haskell/slice.h"
#include "rts/decode.h"

static struct ghcdebug_error *count_bytes(struct gd_term part, uint64_t most,
                                          struct gd_length *length)
{
    for (struct gd_cycle ring = {0}; gd_term_is(&part, GD_KIND_STRING) && most--;) {
        struct gd_slice slice;
        GD_TRY(gd_term_slice(&part, &slice));
        length->count += slice.used.size;
        if (strlen(part.form->pointers) < 2) {
            length->is_exact = gd_term_has_words(&part);
            return NULL;
        }
        GD_TRY(gd_term_field(&part, 1, &part));
        if (gd_cycle_closes(&ring, part.closure.address))
            break;
    }
    return NULL;
}

/* A bounded queue holds its capacity less its free room, even while its lists are thunks. */
static struct ghcdebug_error *count_by_room(const struct gd_term *queue, struct gd_length *length)
{
    uint64_t capacity = 0, room = 0;
    for (const char *at = queue->form->pointers; (at = strpbrk(at, "cs")); at++) {
        struct gd_term part;
        struct gd_number number;
        bool is_empty;
        GD_TRY(gd_term_field(queue, at - queue->form->pointers, &part));
        if (gd_term_is(&part, GD_KIND_CELL))
            GD_TRY(gd_term_contents(&part, &part, &is_empty));
        GD_TRY(gd_term_number(&part, &number));
        if (number.kind != GD_UNSIGNED)
            return NULL;
        *(*at == 's' ? &capacity : &room) += number.word;
    }
    if (room <= capacity)
        *length = (struct gd_length){capacity - room, true};
    return NULL;
}

struct ghcdebug_error *gd_term_length(const struct gd_term *term, uint64_t most,
                                      struct gd_length *out)
{
    const struct gd_form *form = term->form;
    uint64_t address;
    *out = (struct gd_length){0};
    if (gd_term_is(term, GD_KIND_STRING))
        return count_bytes(*term, MAX(most, 1), out);
    if (!gd_term_is(term, GD_KIND_CONTAINER) && !gd_term_is(term, GD_KIND_CHANNEL))
        return NULL;
    out->is_exact = !*form->key || (strchr(form->words, 'l') && gd_term_has_words(term));
    if (out->is_exact)
        return *form->key ? gd_term_word_for(term, 'l', &out->count)
                          : gd_decode_fields(gd_reader_access(term->reader), &term->closure,
                                             &address, &out->count);
    if (form->type->traits & GD_TRAIT_BOUNDED && gd_term_has_words(term))
        GD_TRY(count_by_room(term, out));
    return out->is_exact ? NULL : gd_elements_count(term, most, out);
}
