/* The values in a record's fields. GHC unpacks a strict Text, IORef or Chan into the record itself,
 * so that only the record's declaration tells that one is there. */
#ifndef GD_HASKELL_UNPACKED_H
#define GD_HASKELL_UNPACKED_H

#include "haskell/records/records.h"
#include "haskell/term.h"

/* The outermost library value that has the pointer, or else the field that is just that pointer. */
const struct gd_field *gd_unpacked_field_at(const struct gd_record *record, uint32_t pointer);

/* For a GD_FIELD_UNPACKED. If it has no form, its own fields are those of `field->inner`. */
struct gd_term gd_term_unpacked(const struct gd_term *owner, const struct gd_field *field);

/* What a pointer of any closure leads to, with its declared type if that is known. If the pointer
 * belongs to an unpacked library value, it is that value instead. This asks gd_record_of. */
struct ghcdebug_error *gd_term_member(const struct gd_term *owner, uint32_t pointer,
                                      struct gd_term *out);

/* GD_NO_NUMBER unless the field is an unboxed number. */
struct ghcdebug_error *gd_field_number(const struct gd_term *owner, const struct gd_field *field,
                                       struct gd_number *out);

/* The constructor that a GD_FIELD_SUM holds, as a GD_FIELD_UNPACKED. */
struct ghcdebug_error *gd_field_chosen(const struct gd_term *owner, const struct gd_field *sum,
                                       struct gd_field *out);

#endif
