/* The fields of a program's constructors, as its source declares them. They come from interface
 * files, and each record has been checked against its info table. All is borrowed from the heap. */
#ifndef GD_HASKELL_RECORDS_RECORDS_H
#define GD_HASKELL_RECORDS_RECORDS_H

#include "heap/heap.h"

#include <glib.h>

enum gd_field_form {
    GD_FIELD_POINTER,
    /* Numbers of `width` bytes, such as an Int# or a strict Int that lost its box. */
    GD_FIELD_INT,
    GD_FIELD_WORD,
    GD_FIELD_CHAR,
    GD_FIELD_FLOAT, /* A Double if it is 8 bytes wide. */
    GD_FIELD_ADDRESS,
    /* The fields of the constructor `inner[0]`, with no closure of their own: an unpacked Text has
     * Text's, and an IORef has STRef's. */
    GD_FIELD_UNPACKED,
    /* One of `inner`, which share their places. See gd_field_alternative. */
    GD_FIELD_SUM,
};

struct gd_record;

/* Places are those in the closure, however deeply a field is nested. Its pointers are adjacent, and
 * so are its bytes, except inside a sum, where those of other fields may lie between. */
struct gd_field {
    const char *name; /* NULL if it has none. */
    const char *type; /* As declared, without module names: "Map Int Text", "a". */
    enum gd_field_form form;
    uint32_t pointer, pointers; /* As ghcdebug_closure_field counts them. */
    uint32_t offset, width;     /* Bytes, from the address that ghcdebug_closure_payload gives. */
    const struct gd_record *inner;
    uint32_t inner_count;
    uint32_t tag_width; /* Of a sum, whose tag lies at `offset`. */
    uint32_t primitive; /* Private to this folder. */
};

struct gd_record {
    const char *key;  /* As in an info record: "text-2.0.2:Data.Text.Internal.Text". */
    const char *name; /* The constructor's: "Bin". */
    const char *type; /* "Map". */
    /* In source order. Class dictionaries, which come first in memory, are not among them. */
    const struct gd_field *fields;
    uint32_t field_count;
    uint32_t dictionaries;
    uint32_t tag;
};

/* NULL if the record is unknown, or the info record is no constructor's. Safe from any thread, but
 * the first question about a module may run its compiler: ask about what you report, and not about
 * each closure of a walk. */
const struct gd_record *gd_record_of(struct ghcdebug_heap *heap, const struct ghcdebug_info *info);

/* What a snapshot keeps of that record, or NULL. Installed packages have many modules, which are
 * slow to read, so it looks there only for a constructor that is `worth_it`. */
const char *gd_record_recipe(struct ghcdebug_heap *heap, const struct ghcdebug_info *info,
                             bool worth_it);

/* The field that has a pointer of the closure. NULL for a dictionary, or if `record` is NULL. */
const struct gd_field *gd_record_field_at(const struct gd_record *record, uint32_t pointer);

/* The constructor that a sum holds, given the closure's payload. NULL for an impossible tag. */
const struct gd_record *gd_field_alternative(const struct gd_field *sum, const uint8_t *payload);

/* Appends what to call a pointer of a closure: "envOrders", or "envConfig.cfgName" inside an
 * unpacked record, and returns true. If it has no name, appends "field 2", counted from 1 in source
 * order, or "pointer 2" where that order is unknown. */
bool gd_append_field_name(GString *out, struct ghcdebug_heap *heap,
                          const struct ghcdebug_info *info, uint32_t pointer);

#endif
