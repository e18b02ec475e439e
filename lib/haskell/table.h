/* The table in types.c, for the files that search it. */
#ifndef GD_HASKELL_TABLE_H
#define GD_HASKELL_TABLE_H

#include "haskell/types.h"

/* Each of these ends with zeros. */
extern const struct gd_form gd_constructors[];
extern const struct gd_type *const gd_newtypes[];
extern const char *const gd_libraries[];

/* The runtime's arrays and cells, by closure type. */
#define GD_PRIMITIVE_COUNT (GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN + 1)
extern const struct gd_form gd_primitives[GD_PRIMITIVE_COUNT];

#endif
