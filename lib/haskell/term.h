/* A value with its fields at hand. */
#ifndef GD_HASKELL_TERM_H
#define GD_HASKELL_TERM_H

#include "haskell/types.h"

#include <glib.h>

/* A closure, or a constructor that was unpacked into the fields of one. */
struct gd_term {
    struct ghcdebug_reader *reader;
    struct ghcdebug_closure closure;
    const struct gd_form *form; /* NULL unless it is of a library type. */
    uint32_t pointer, offset;   /* Where its own pointers and bytes begin among the closure's. */
    const char *declared;       /* The type of the field that it came from, or NULL. */
};

static inline struct gd_term gd_term_of(struct ghcdebug_reader *reader,
                                        const struct ghcdebug_closure *closure)
{
    return (struct gd_term){reader, *closure, gd_form_of(closure->info), 0, 0, NULL};
}

static inline const struct gd_type *gd_term_type(const struct gd_term *term)
{
    const struct gd_type *type = term->form ? term->form->type : NULL;
    return type && term->declared ? gd_type_declared(type, term->declared) : type;
}

static inline bool gd_term_is(const struct gd_term *term, enum gd_kind kind)
{
    return term->form && term->form->type->kind == kind;
}

/* A library's constructor without fields, such as [] or Tip. */
static inline bool gd_term_is_nullary(const struct gd_term *term)
{
    return term->form && !*term->form->pointers && !*term->form->words;
}

/* Both go through any indirections. `out` may be `term`. */
struct ghcdebug_error *gd_term_read(struct ghcdebug_reader *reader, uint64_t pointer,
                                    struct gd_term *out);
struct ghcdebug_error *gd_term_field(const struct gd_term *term, uint64_t index,
                                     struct gd_term *out);
/* Unboxed word `index`. */
struct ghcdebug_error *gd_term_word(const struct gd_term *term, uint64_t index, uint64_t *out);
/* The word that has this letter in the term's form. If none has, it leaves `*out`. */
struct ghcdebug_error *gd_term_word_for(const struct gd_term *term, char letter, uint64_t *out);
/* GHCDEBUG_ERR_BAD_CLOSURE, for a library value that cannot be as it is. */
struct ghcdebug_error *gd_term_damaged(const struct gd_term *term, const char *what) GD_ERROR_MAKER;

/* What a cell holds. `*is_empty` is for an MVar. */
struct ghcdebug_error *gd_term_contents(const struct gd_term *cell, struct gd_term *out,
                                        bool *is_empty);
/* Whether it is what an empty MVar holds. */
bool gd_term_is_hole(const struct gd_term *term);

struct gd_number {
    enum gd_number_kind kind;
    unsigned bits;
    union {
        uint64_t word; /* Extended to 64 bits, with its sign if it has one. */
        double floating;
        struct gd_range limbs; /* Of a big one, least significant first. */
    };
    bool is_decimal; /* A Scientific: the above, times ten to the `exponent`. */
    int64_t exponent;
};
/* From the low bits of a word. The others are padding, and may hold anything. */
struct gd_number gd_number_of(enum gd_number_kind kind, unsigned bits, uint64_t word);
/* GD_NO_NUMBER for any other value. */
struct ghcdebug_error *gd_term_number(const struct gd_term *term, struct gd_number *out);

/* False in a redacted heap. */
bool gd_term_has_words(const struct gd_term *term);
/* Refuses such a heap. `what` completes "... cannot be". */
struct ghcdebug_error *gd_need_payloads(struct ghcdebug_heap *heap, const char *what);

#endif
