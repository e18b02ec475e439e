/* A record's recipe says what its fields are made of, with all unpacking followed to the end. It is
 * one line of text, as docs/reference/names.md specifies, and is what types files and snapshots
 * keep. It holds no places: those follow from it, so a damaged one cannot point outside a closure.
 */
#ifndef GD_HASKELL_RECORDS_RECIPE_H
#define GD_HASKELL_RECORDS_RECIPE_H

#include "haskell/records/interface.h"
#include "haskell/records/records.h"

#define GD_MOST_RECIPE_BYTES 60000
#define GD_MOST_NESTING 24

/* unpack.c */

/* The interface of a module that `from` mentions, or NULL. */
typedef const struct gd_interface *gd_import_fn(void *context, const struct gd_interface *from,
                                                const char *module);
struct gd_imports {
    gd_import_fn *find;
    void *context;
    const struct gd_interface *wired_in;
};

/* NULL if the type of an unpacked field cannot be found. Free it with g_free. */
char *gd_recipe_of(const struct gd_imports *imports, const struct gd_hi_declaration *type,
                   size_t tag);
/* Likewise for the constructor with this name, which may be missing too. */
char *gd_recipe_named(const struct gd_imports *imports, const struct gd_interface *interface,
                      const char *constructor);
char *gd_recipe_of_tuple(const char *key, uint32_t size);

/* layout.c */

/* Whether it is a type of GHC.Prim that a recipe can name, such as "Int8#". */
bool gd_is_number_type(const char *name);
/* The record, in the pool's memory. NULL unless the recipe is sound, and has the tag and the sizes
 * of the info record. */
const struct gd_record *gd_lay_out(GPtrArray *pool, const char *recipe, uint32_t series,
                                   const struct ghcdebug_info *info);

#endif
