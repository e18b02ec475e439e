/* Names as people write them, and the one rule for a name that picks closures. */
#ifndef GD_HASKELL_NAME_MATCH_H
#define GD_HASKELL_NAME_MATCH_H

#include "heap/names/spelling.h"

/* "(:)", "Just", "Map.Bin", "Main.Rec". */
void gd_append_constructor(GString *out, const struct gd_constructor *constructor);
/* "containers-0.6.7:Data.Map.Internal.Bin" is matched by itself, by any ending after a colon or a
 * dot, without its version, by "Data.Map.Bin", and by "Map.Bin" as the reports spell it. In the
 * pattern, which must be UTF-8, only * and ? are special. */
bool gd_key_matches(const char *pattern, const char *key);

/* As gd_key_matches, or by what reports call the closures of that census key: "ByteArray#" for
 * ARR_WORDS, "Int" for I#. "THUNK" and "thunk" match every THUNK_ key too, and likewise "FUN" and
 * "function". */
bool gd_name_matches(const char *pattern, const char *key);

#endif
