/* The part of a buffer that a value uses, and the characters of strings. */
#ifndef GD_HASKELL_SLICE_H
#define GD_HASKELL_SLICE_H

#include "haskell/term.h"

struct gd_slice {
    enum gd_encoding encoding; /* Nothing else is set for GD_NO_ENCODING. */
    uint64_t length;           /* In the encoding's units. */
    /* For GD_UNBOXED, unless the term's declared type tells `element`, the address is 0 and the
     * size is the most that it can be. */
    struct gd_range used;
    uint64_t room; /* The bytes of the whole buffer, if there is one. */
    const struct gd_form *element;
    struct ghcdebug_closure buffer; /* Its address is 0 if the bytes are outside the heap. */
};

/* For a value whose form has an encoding, which for a lazy string is one chunk; and for a bare
 * ByteArray#, which uses all of itself. A redacted heap has no slices. */
struct ghcdebug_error *gd_term_slice(const struct gd_term *term, struct gd_slice *out);

/* A String, Text or ByteString up to its first part that is not evaluated. */
struct gd_string {
    GArray *characters; /* Of uint32_t. Set this and `most`, and zero the rest. */
    size_t most;
    bool is_cut;
    bool has_rest; /* It goes on in `rest`. */
    struct gd_term rest;
    uint64_t outside; /* The size of a ByteString whose bytes are not in the heap. */
};
struct ghcdebug_error *gd_term_string(const struct gd_term *term, struct gd_string *string,
                                      bool *is_string);

/* Whether it is a list cell whose element is an evaluated Char. If so, sets the last two. */
struct ghcdebug_error *gd_term_char_cell(const struct gd_term *cell, bool *is_char,
                                         uint32_t *character, struct gd_term *rest);

#endif
