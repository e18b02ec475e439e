/* What the parts of ghcdebug_show share. */
#ifndef GD_INSPECT_SHOW_H
#define GD_INSPECT_SHOW_H

#include "inspect/term.h"

/* Appends a boxed number, character or address, and tells whether the value is one. */
struct ghcdebug_error *gd_show_number(GString *out, const struct gd_term *value, bool *shown);
/* A word whose type the heap does not tell: "42#", or "2.5##" if it can only be meant as that. */
void gd_show_unboxed(GString *out, uint64_t word);

/* A String, Text or ByteString up to its first part that is not evaluated. */
struct gd_string {
    GArray *characters; /* Of uint32_t. */
    size_t most;
    bool is_cut;
    bool has_rest; /* It goes on in `rest`. */
    struct gd_term rest;
    uint64_t outside; /* The size of a ByteString whose bytes are not in the heap. */
};
struct ghcdebug_error *gd_read_string_value(const struct gd_term *value, struct gd_string *string,
                                            bool *is_string);

#endif
