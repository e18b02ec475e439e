/* Taking names apart and putting them together. */
#ifndef GD_HEAP_NAMES_SPELLING_H
#define GD_HEAP_NAMES_SPELLING_H

#include "heap/heap.h"

#include <glib.h>

/* Pieces of a record's "containers-0.6.7:Data.Map.Internal.Bin". The runtime's own constructors
 * have an empty package and module. */
struct gd_constructor {
    const char *package, *module, *name;
    size_t package_length, module_length;
};
struct gd_constructor gd_constructor_of(const char *key);
bool gd_is_operator(const char *name);

/* "Main.go", "~Main.go" for a guess, or "in Main". False if the name tells none of these. */
bool gd_append_binding(GString *out, const struct ghcdebug_name *name);
/* " (Main.hs:12)", for "src/Main.hs:12:5-20". Nothing for NULL. */
void gd_append_line(GString *out, const char *location);
/* "Main.go", "Main.CAF", "MAIN". */
void gd_append_cost_centre(GString *out, const struct ghcdebug_cost_centre *centre);

/* The name of a record's code, in which a profiled program's own description takes the place of a
 * guess. The strings are borrowed from the heap, or from `*storage`, which is yours to g_free. */
struct ghcdebug_error *gd_name_of_info(struct ghcdebug_heap *heap, const struct gd_info *info,
                                       struct ghcdebug_name *out, char **storage);

#endif
