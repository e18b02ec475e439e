/* How SQL refers to a value. One that has a closure goes by its address. One that has none, such as
 * an unpacked field or a key of an IntMap, goes by a blob that only we can make sense of. So a
 * query reads the same whatever the compiler has unpacked. */
#ifndef GD_QUERY_REFERENCE_H
#define GD_QUERY_REFERENCE_H

#include "haskell/elements.h"
#include "haskell/unpacked.h"
#include "query/query.h"

struct gd_reference {
    struct gd_side *side;         /* NULL for SQL's NULL, of which all is unknown. */
    struct gd_term term;          /* Of a field, its closure is the record. */
    const struct gd_field *field; /* Set if it has no closure of its own. */
    struct gd_number number;      /* Set alone, for an element without a closure. */
};

/* An integer, or text such as '0x4200104010'. */
bool gd_address_of(sqlite3_value *value, uint64_t *out);
/* Through any indirections. */
struct ghcdebug_error *gd_reference_read(struct ghcdebug_query *query, sqlite3_value *value,
                                         struct gd_reference *out);
struct ghcdebug_error *gd_reference_to(struct gd_side *side, struct gd_item item,
                                       struct gd_reference *out);
/* `out` may be `record`. */
struct ghcdebug_error *gd_reference_field(const struct gd_reference *record,
                                          const struct gd_field *field, struct gd_reference *out);
/* Moves on from an IORef, MVar or TVar to what it holds. */
struct ghcdebug_error *gd_reference_open(struct gd_reference *reference);
/* The declaration of the constructor that it is, or NULL. */
struct ghcdebug_error *gd_reference_record(const struct gd_reference *reference,
                                           const struct gd_record **out);

static inline bool gd_reference_has_closure(const struct gd_reference *reference)
{
    return reference->side && !reference->field && !reference->number.kind;
}

void gd_result_address(sqlite3_context *result, const struct gd_side *side, uint64_t address);
void gd_result_reference(sqlite3_context *result, const struct gd_reference *reference);
/* For a result's cell: "0x4200104010.sesToken". False if the blob is no reference. */
bool gd_append_reference(GString *out, struct ghcdebug_query *query, sqlite3_value *value);

#endif
