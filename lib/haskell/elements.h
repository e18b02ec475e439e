/* The elements of a container or channel. On any heap, however damaged, each call ends soon. */
#ifndef GD_HASKELL_ELEMENTS_H
#define GD_HASKELL_ELEMENTS_H

#include "haskell/term.h"

/* A closure, or a number that has none. Absent if it is all zero. */
struct gd_item {
    uint64_t pointer;
    struct gd_number number;
    const char *declared; /* Its type if that is known, for the term that `pointer` leads to. */
};

#define GD_UNKNOWN_INDEX UINT64_MAX

struct gd_element {
    uint64_t index;       /* From 0. Unknown after a gap. */
    struct gd_item key;   /* A map's key, or the index of an Array if that is a number. */
    struct gd_item value; /* Or the element. */
    uint64_t node;        /* The address of the closure that holds it. */
    bool is_gap; /* No element, but any number of them: in the thunk `value`, or in C's memory. */
};

/* Lists them in the order of Haskell's toList. A list that is a ring ends after a `node` has come
 * twice. For a value that has no elements, or none that the heap tells, it lists nothing. */
typedef struct gd_elements gd_elements;
struct gd_elements *gd_elements_new(const struct gd_term *term);
struct ghcdebug_error *gd_elements_next(struct gd_elements *elements, struct gd_element *out,
                                        bool *found);
void gd_elements_free(struct gd_elements *elements);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gd_elements, gd_elements_free)

/* An Array's lowest and highest index are its first two fields. */
static inline bool gd_term_has_bounds(const struct gd_term *term)
{
    return *term->form->pointers == '<';
}

/* False for an unboxed array, unless its declared type tells what its elements are. */
bool gd_term_has_elements(const struct gd_term *term);

struct gd_length {
    uint64_t count; /* Elements; unread items; a string's bytes. */
    bool is_exact;  /* Otherwise there may be more. */
};

/* Takes the length that a value stores, or else counts until `most`. */
struct ghcdebug_error *gd_term_length(const struct gd_term *term, uint64_t most,
                                      struct gd_length *out);
/* The latter alone. */
struct ghcdebug_error *gd_elements_count(const struct gd_term *term, uint64_t most,
                                         struct gd_length *out);

#endif
