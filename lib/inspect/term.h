/* A closure with its fields at hand, and the constructors that need knowing. */
#ifndef GD_INSPECT_TERM_H
#define GD_INSPECT_TERM_H

#include "heap/names/spelling.h"

struct gd_term {
    struct ghcdebug_reader *reader;
    struct ghcdebug_closure closure;
    struct gd_constructor constructor; /* For another closure, only `name` is set: to its key. */
};

/* Through any indirections. */
struct ghcdebug_error *gd_term_read(struct ghcdebug_reader *reader, uint64_t pointer,
                                    struct gd_term *out);
struct ghcdebug_error *gd_term_field(const struct gd_term *value, uint64_t index,
                                     struct gd_term *out);
/* Unboxed word `index`. */
struct ghcdebug_error *gd_term_word(const struct gd_term *value, uint64_t index, uint64_t *out);
/* Where the bytes of the ARR_WORDS in a value's first field lie. */
struct ghcdebug_error *gd_term_bytes(const struct gd_term *value, struct gd_range *out);

/* Whether it is this constructor with so many pointers, of `module` or one below it. A NULL module
 * stands for the compiler's own packages. */
bool gd_term_is(const struct gd_term *value, const char *module, const char *name,
                uint32_t pointers);
bool gd_is_cons(const struct ghcdebug_info *info);
bool gd_is_char(const struct ghcdebug_info *info);
/* Whether it is a list cell whose element is an evaluated Char. If so, sets the last two. */
struct ghcdebug_error *gd_read_char_cell(struct ghcdebug_reader *reader,
                                         const struct ghcdebug_closure *cell, bool *is_char,
                                         uint32_t *character, struct ghcdebug_closure *rest);

/* Refuses a redacted heap. `what` completes "... cannot be". */
struct ghcdebug_error *gd_need_payloads(struct ghcdebug_heap *heap, const char *what);

#endif
