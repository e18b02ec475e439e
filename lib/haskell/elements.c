/* Goes through a value's inside depth first, as the letters of the table direct. */
#include "haskell/elements.h"

#include "base/cycle.h"
#include "haskell/slice.h"
#include "rts/decode.h"

/* The deepest healthy tree is a Map of 2^40 entries, with fewer than 100 levels. */
#define MOST_HEIGHT 128
/* For static closures, which the size of the heap does not cover. */
#define SPARE_STEPS (UINT64_C(1) << 22)

/* A closure of the value's inside, with the parts from `next` to `end` still to come. */
struct level {
    struct gd_term term;
    struct gd_inside inside;
    const char *order;
    uint64_t next, end;
    uint64_t key, bitmap; /* Its words of those letters. */
    unsigned nesting;     /* Of a Seq's items. */
    bool is_reversed;
};

struct deferred {
    uint64_t value, node;
    bool is_gap;
};

struct gd_elements {
    struct gd_term whole;
    struct gd_slice slice;
    struct gd_number lowest; /* An Array's first index. */
    const char *declared;    /* The type of the elements. */
    GArray *levels;
    GArray *deferred; /* Those that come in reverse. NULL if the order does not matter. */
    uint64_t index, steps_left;
    struct gd_cycle ring;
    bool has_begun, is_ring;
    bool has_skipped; /* The bitmaps of a redacted IntSet. */
};

struct gd_elements *gd_elements_new(const struct gd_term *term)
{
    uint64_t heap_size = gd_heap_window_count(ghcdebug_reader_heap(term->reader)) * GD_MEGABLOCK;
    struct gd_elements *elements = g_new0(struct gd_elements, 1);
    elements->whole = *term;
    elements->levels = g_array_new(FALSE, FALSE, sizeof(struct level));
    elements->deferred = g_array_new(FALSE, FALSE, sizeof(struct deferred));
    /* The densest value is an IntSet, with 64 elements to some 60 bytes. */
    elements->steps_left = 2 * heap_size + SPARE_STEPS;
    return elements;
}

void gd_elements_free(struct gd_elements *elements)
{
    if (!elements)
        return;
    g_array_unref(elements->levels);
    g_clear_pointer(&elements->deferred, g_array_unref);
    g_free(elements);
}

bool gd_term_has_elements(const struct gd_term *term)
{
    if (!gd_term_is(term, GD_KIND_CONTAINER) && !gd_term_is(term, GD_KIND_CHANNEL))
        return false;
    if (term->form->encoding == GD_UNBOXED)
        return term->declared && gd_element_declared(term->declared) && gd_term_has_words(term);
    /* Without its words, one cannot tell which part of its array a slice has. */
    return gd_term_has_words(term) || !term->form->encoding;
}

static struct ghcdebug_error *read_words(struct level *level)
{
    const struct gd_term *term = &level->term;
    uint64_t mask = 0;
    if (!gd_term_has_words(term))
        return NULL;
    GD_TRY(gd_term_word_for(term, 'm', &mask));
    if (mask == UINT64_C(1) << 63)
        level->order = "10";
    GD_TRY(gd_term_word_for(term, 'k', &level->key));
    return gd_term_word_for(term, 'x', &level->bitmap);
}

/* Sets the range of its parts: pointers, or the bits of a bitmap. */
static struct ghcdebug_error *measure(const struct gd_elements *elements, struct level *level)
{
    const struct gd_term *term = &level->term;
    if (*term->form->key) {
        level->end = level->bitmap ? (uint64_t)__builtin_popcountll(level->bitmap)
                                   : strlen(level->order ? level->order : term->form->pointers);
        return NULL;
    }
    uint64_t first;
    GD_TRY(gd_decode_fields(gd_reader_access(term->reader), &term->closure, &first, &level->end));
    /* A TVar's queue comes after its value, and would keep a level for each item of a TChan. */
    while (level->end && gd_inside_letter(&level->inside, level->end - 1) == '-')
        level->end--;
    if (elements->slice.encoding == GD_POINTERS) {
        level->next = (elements->slice.used.address - first) / GD_WORD;
        level->end = level->next + elements->slice.length;
    }
    return NULL;
}

/* `above` has the context in which the term stands. */
static struct ghcdebug_error *descend(struct gd_elements *elements, const struct gd_term *term,
                                      const struct level *above)
{
    struct level level = {*term, above->inside, term->form->order, .nesting = above->nesting,
                          .is_reversed = above->is_reversed};
    if (elements->levels->len == MOST_HEIGHT)
        return gd_term_damaged(&elements->whole, "is not a tree");
    elements->has_skipped |= strchr(term->form->words, 'x') && !gd_term_has_words(term);
    GD_TRY(read_words(&level));
    GD_TRY(measure(elements, &level));
    if (level.next < level.end && !elements->is_ring)
        g_array_append_val(elements->levels, level);
    if (strcmp(term->form->pointers, "ei") == 0)
        elements->is_ring |= gd_cycle_closes(&elements->ring, term->closure.address);
    return NULL;
}

static struct ghcdebug_error *begin(struct gd_elements *elements)
{
    const struct gd_term *whole = &elements->whole;
    elements->has_begun = true;
    if (!gd_term_has_elements(whole))
        return NULL;
    elements->declared = gd_contents_declared(gd_term_type(whole), whole->declared);
    if (gd_term_has_bounds(whole) && gd_term_has_words(whole)) {
        struct gd_term bound;
        GD_TRY(gd_term_field(whole, 0, &bound));
        GD_TRY(gd_term_number(&bound, &elements->lowest));
    }
    GD_TRY(gd_term_slice(whole, &elements->slice));
    struct level top = {.inside = {gd_term_type(whole), whole->form->pointers}};
    return elements->slice.element ? NULL : descend(elements, whole, &top);
}

static struct ghcdebug_error *read_entry(const struct level *level, uint64_t pointer,
                                         struct gd_element *out)
{
    const struct gd_term *node = &level->term;
    bool has_key = level->inside.pointers[0] == 'k';
    if (level->inside.type->traits & GD_TRAIT_KEYS_ONLY)
        pointer = 0;
    else if (has_key)
        GD_TRY(ghcdebug_closure_field(node->reader, &node->closure, 0, &out->key.pointer));
    else if (strchr(node->form->words, 'k') && gd_term_has_words(node))
        out->key.number = gd_number_of(GD_SIGNED, 64, level->key);
    return ghcdebug_closure_field(node->reader, &node->closure, node->pointer + pointer,
                                  &out->value.pointer);
}

/* Goes on below a pointer, or finds an element or a gap there. */
static struct ghcdebug_error *follow(struct gd_elements *elements, struct level *level,
                                     uint64_t pointer, struct gd_element *out, bool *found)
{
    char letter = gd_inside_letter(&level->inside, pointer);
    struct gd_term part;
    GD_TRY(gd_term_field(&level->term, pointer, &part));
    enum gd_role role = gd_inside_step(&level->inside, pointer, part.closure.info);
    if (role == GD_ROLE_INSIDE && part.form) {
        level->is_reversed |= letter == 'r';
        level->nesting += (letter == 'd') - (letter == 'n' && level->nesting);
        return descend(elements, &part, level);
    }
    if (role == GD_ROLE_OTHER && !gd_term_is_hole(&part))
        return gd_term_damaged(&elements->whole, "does not have the usual fields");
    *found = role != GD_ROLE_OTHER;
    out->value.pointer = part.closure.address;
    out->is_gap = role != GD_ROLE_ELEMENT || level->nesting;
    return NULL;
}

/* Takes the next part of the deepest level. A level goes before its last pointer is followed, so
 * that a list needs only one. */
static struct ghcdebug_error *step(struct gd_elements *elements, struct gd_element *out,
                                   bool *found)
{
    struct level *top = &g_array_index(elements->levels, struct level, elements->levels->len - 1);
    struct level level = *top;
    uint64_t pointer = level.order ? (uint64_t)(level.order[level.next] - '0') : level.next;
    top->bitmap &= top->bitmap - 1;
    if (++top->next == top->end)
        g_array_set_size(elements->levels, elements->levels->len - 1);

    *out = (struct gd_element){.node = level.term.closure.address};
    char letter = gd_inside_letter(&level.inside, pointer);
    *found = level.bitmap || letter == 'v' || letter == 'e';
    if (level.bitmap)
        out->value.number = gd_number_of(GD_SIGNED, 64, level.key + __builtin_ctzll(level.bitmap));
    else if (*found)
        GD_TRY(read_entry(&level, pointer, out));
    else if (strchr("iprdn", letter))
        GD_TRY(follow(elements, &level, pointer, out, found));
    if (*found && level.is_reversed && elements->deferred) {
        g_array_append_val(elements->deferred,
                           ((struct deferred){out->value.pointer, out->node, out->is_gap}));
        *found = false;
    }
    return NULL;
}

static struct ghcdebug_error *next_boxed(struct gd_elements *elements, struct gd_element *out,
                                         bool *found)
{
    GArray *deferred = elements->deferred;
    const struct gd_term *whole = &elements->whole;
    for (uint64_t idle = 0; !*found && elements->levels->len; idle++) {
        if (idle > 8 * (MOST_HEIGHT + (deferred ? (uint64_t)deferred->len : 0)) ||
            !elements->steps_left--)
            return gd_term_damaged(whole, "is not a tree");
        if (elements->steps_left % 65536 == 0)
            GD_TRY(gd_check_cancel(gd_heap_env(ghcdebug_reader_heap(whole->reader))));
        GD_TRY(step(elements, out, found));
    }
    if (!*found && deferred && deferred->len) {
        struct deferred last = g_array_index(deferred, struct deferred, deferred->len - 1);
        g_array_set_size(deferred, deferred->len - 1);
        *out = (struct gd_element){
            .value.pointer = last.value, .node = last.node, .is_gap = last.is_gap};
        *found = true;
    }
    return NULL;
}

/* Bytes outside the heap are left out on every target, since a snapshot has none. */
static struct ghcdebug_error *next_unboxed(struct gd_elements *elements, struct gd_element *out,
                                           bool *found)
{
    const struct gd_slice *slice = &elements->slice;
    uint64_t word = 0, unit = slice->element->bits / 8;
    *out = (struct gd_element){.node = slice->buffer.address};
    *found = elements->index < slice->length;
    out->is_gap = !slice->buffer.address;
    if (!*found || out->is_gap)
        return NULL;
    GD_TRY(ghcdebug_read_bytes(elements->whole.reader, slice->used.address + elements->index * unit,
                               &word, unit));
    out->value.number = gd_number_of(slice->element->number, slice->element->bits, word);
    return NULL;
}

struct ghcdebug_error *gd_elements_next(struct gd_elements *elements, struct gd_element *out,
                                        bool *found)
{
    *found = false;
    if (!elements->has_begun)
        GD_TRY(begin(elements));
    GD_TRY((elements->slice.element ? next_unboxed : next_boxed)(elements, out, found));
    if (!*found)
        return NULL;
    out->index = elements->index;
    out->value.declared = out->is_gap ? NULL : elements->declared;
    bool is_lost = out->is_gap || out->index == GD_UNKNOWN_INDEX;
    elements->index = is_lost ? GD_UNKNOWN_INDEX : out->index + 1;
    enum gd_number_kind kind = elements->lowest.kind;
    if (kind == GD_SIGNED || kind == GD_UNSIGNED || kind == GD_CHARACTER)
        out->key.number = gd_number_of(kind, 64, elements->lowest.word + out->index);
    return NULL;
}

struct ghcdebug_error *gd_elements_count(const struct gd_term *term, uint64_t most,
                                         struct gd_length *out)
{
    g_autoptr(gd_elements) elements = gd_elements_new(term);
    g_clear_pointer(&elements->deferred, g_array_unref);
    *out = (struct gd_length){.is_exact = gd_term_has_elements(term)};
    for (;;) {
        struct gd_element element;
        bool found;
        GD_TRY(gd_elements_next(elements, &element, &found));
        if (!found || out->count == most) {
            out->is_exact &= !found && !elements->is_ring && !elements->has_skipped;
            return NULL;
        }
        out->is_exact &= !element.is_gap;
        out->count += !element.is_gap;
    }
}
