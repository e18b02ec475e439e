/* The fields of the public option structs, and the public constants. The build makes both tables
 * from the headers with opts_tables.py, so a new option needs no entry anywhere. */
#ifndef GD_BASE_OPTS_H
#define GD_BASE_OPTS_H

#include <ghcdebug.h>

enum gd_opt_type {
    GD_OPT_NUMBER,
    GD_OPT_TEXT,
    GD_OPT_POINTER,
    /* Lists that end with NULL. */
    GD_OPT_TEXTS,
    GD_OPT_POINTERS,
    /* Lists whose count is the next field. */
    GD_OPT_NUMBERS,
    GD_OPT_FILTERS,
};

/* Each table ends with a row of zeros. */
extern const struct gd_opt_field {
    const char *kind, *name;
    size_t struct_size, offset;
    enum gd_opt_type type;
} gd_opt_fields[];

extern const struct gd_constant {
    const char *name;
    uint64_t value;
} gd_constants[];

#endif
