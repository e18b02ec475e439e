/* The table in types.c, for the files that search it. */
#ifndef GD_HASKELL_TABLE_H
#define GD_HASKELL_TABLE_H

#include "haskell/types.h"

/* Each of these ends with zeros. */
extern const struct gd_form gd_constructors[];
extern const struct gd_type *const gd_newtypes[];
extern const char *const gd_compiler_libraries[], *const gd_libraries[];

/* The runtime's arrays and cells, by closure type. */
#define GD_PRIMITIVE_COUNT (GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN + 1)
extern const struct gd_form gd_primitives[GD_PRIMITIVE_COUNT];

/* The type of the constructor with this key, whatever its layout, or NULL. */
const struct gd_type *gd_type_of_key(const char *key);
/* What ghcdebug_describe_info calls every closure with this key, or NULL if that is a constructor's
 * own name or depends on more than the key. */
const char *gd_description_of_key(const char *key);

#endif
