#include "haskell/elements.h"

#include "base/cycle.h"
#include "haskell/slice.h"
#include "rts/decode.h"

/* The deepest healthy tree is a Map of 2^40 entries, with fewer than 100 levels. */
#define MOST_HEIGHT 128
/* For static closures, which the size of the heap does not cover. */
#define SPARE_STEPS (UINT64_C(1) << 22)

/* A closure of the value's inside, with the pointers that are still to be followed. */
struct level {
    struct gd_term term;
    struct gd_inside inside;
    const char *order;
    uint64_t next, end;
};

struct gd_elements {
    struct gd_term whole;
    GArray *levels;
    uint64_t index, steps_left;
    struct gd_cycle ring;
    bool has_begun, is_ring;
};

struct gd_elements *gd_elements_new(const struct gd_term *term)
{
    uint64_t heap_size = gd_heap_window_count(ghcdebug_reader_heap(term->reader)) * GD_MEGABLOCK;
    struct gd_elements *elements = g_new(struct gd_elements, 1);
    *elements = (struct gd_elements){*term, g_array_new(FALSE, FALSE, sizeof(struct level)),
                                     .steps_left = heap_size / GD_WORD + SPARE_STEPS};
    return elements;
}

void gd_elements_free(struct gd_elements *elements)
{
    if (elements)
        g_array_unref(elements->levels);
    g_free(elements);
}

static struct ghcdebug_error *count_pointers(const struct gd_term *term, uint64_t *out)
{
    uint64_t address;
    *out = strlen(term->form->pointers);
    if (ghcdebug_type_family(term->closure.info->type) != GHCDEBUG_FAMILY_ARRAY || *term->form->key)
        return NULL;
    return gd_decode_fields(gd_reader_access(term->reader), &term->closure, &address, out);
}

static struct ghcdebug_error *descend(struct gd_elements *elements, const struct gd_term *term,
                                      struct gd_inside inside)
{
    struct level level = {*term, inside, .order = term->form->order};
    uint64_t mask = 0;
    if (elements->levels->len == MOST_HEIGHT)
        return gd_term_damaged(&elements->whole, "is not a tree");
    GD_TRY(count_pointers(term, &level.end));
    GD_TRY(gd_term_word_for(term, 'm', &mask));
    level.order = mask == UINT64_C(1) << 63 ? "10" : level.order;
    level.end = level.order ? strlen(level.order) : level.end;
    if (level.end && !elements->is_ring)
        g_array_append_val(elements->levels, level);
    if (inside.type == &gd_type_list)
        elements->is_ring |= gd_cycle_closes(&elements->ring, term->closure.address);
    return NULL;
}

static struct ghcdebug_error *read_element(const struct level *level, uint64_t pointer,
                                           struct gd_element *out)
{
    const struct gd_term *node = &level->term;
    *out = (struct gd_element){.node = node->closure.address};
    if (level->inside.pointers[0] == 'k')
        GD_TRY(
            ghcdebug_closure_field(node->reader, &node->closure, node->pointer, &out->key.pointer));
    if (strchr(node->form->words, 'k')) {
        out->key.number = gd_number_of(GD_SIGNED, 64, 0);
        GD_TRY(gd_term_word_for(node, 'k', &out->key.number.word));
    }
    return ghcdebug_closure_field(node->reader, &node->closure, node->pointer + pointer,
                                  &out->value.pointer);
}

/* Follows the next pointer of the deepest level. A level goes before its last pointer is followed,
 * so that a list needs only one. */
static struct ghcdebug_error *step(struct gd_elements *elements, struct gd_element *out,
                                   bool *found)
{
    struct level *top = &g_array_index(elements->levels, struct level, elements->levels->len - 1);
    struct level level = *top;
    uint64_t pointer = level.order ? (uint64_t)(level.order[level.next] - '0') : level.next;
    if (++top->next == top->end)
        g_array_set_size(elements->levels, elements->levels->len - 1);

    char letter = gd_inside_letter(&level.inside, pointer);
    *found = letter == 'v' || letter == 'e';
    if (*found)
        return read_element(&level, pointer, out);
    if (letter != 'i' && letter != 'p')
        return NULL;
    struct gd_term part;
    GD_TRY(gd_term_field(&level.term, pointer, &part));
    enum gd_role role = gd_inside_step(&level.inside, pointer, part.closure.info);
    if (role == GD_ROLE_INSIDE)
        return descend(elements, &part, level.inside);
    if (role != GD_ROLE_REST)
        return gd_term_damaged(&elements->whole, "does not have the usual fields");
    *out = (struct gd_element){.value.pointer = part.closure.address,
                               .node = level.term.closure.address,
                               .is_gap = *found = true};
    return NULL;
}

struct ghcdebug_error *gd_elements_next(struct gd_elements *elements, struct gd_element *out,
                                        bool *found)
{
    const struct gd_term *whole = &elements->whole;
    if (!elements->has_begun && gd_term_is(whole, GD_KIND_CONTAINER))
        GD_TRY(descend(elements, whole, gd_inside_of(whole->form)));
    elements->has_begun = true;
    *found = false;
    for (unsigned idle = 0; !*found && elements->levels->len; idle++) {
        if (idle > 8 * MOST_HEIGHT || !elements->steps_left--)
            return gd_term_damaged(whole, "is not a tree");
        if (elements->steps_left % 65536 == 0)
            GD_TRY(gd_check_cancel(gd_heap_env(ghcdebug_reader_heap(whole->reader))));
        GD_TRY(step(elements, out, found));
    }
    if (*found) {
        out->index = elements->index;
        bool is_lost = out->is_gap || out->index == GD_UNKNOWN_INDEX;
        elements->index = is_lost ? GD_UNKNOWN_INDEX : out->index + 1;
    }
    return NULL;
}

static struct ghcdebug_error *count_elements(const struct gd_term *term, uint64_t most,
                                             struct gd_length *length)
{
    g_autoptr(gd_elements) elements = gd_elements_new(term);
    for (;;) {
        struct gd_element element;
        bool found;
        GD_TRY(gd_elements_next(elements, &element, &found));
        if (!found || length->count == most) {
            length->is_exact &= !found && !elements->is_ring;
            return NULL;
        }
        length->is_exact &= !element.is_gap;
        length->count += !element.is_gap;
    }
}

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
    length->is_exact = false;
    return NULL;
}

struct ghcdebug_error *gd_term_length(const struct gd_term *term, uint64_t most,
                                      struct gd_length *out)
{
    *out = (struct gd_length){.is_exact = term->form};
    if (!term->form)
        return NULL;
    if (gd_term_is(term, GD_KIND_STRING))
        return count_bytes(*term, MAX(most, 1), out);
    if (strchr(term->form->words, 'l') && gd_term_has_words(term))
        return gd_term_word_for(term, 'l', &out->count);
    if (strcmp(term->form->pointers, "e") == 0 && !*term->form->key)
        return count_pointers(term, &out->count);
    return count_elements(term, most, out);
}
