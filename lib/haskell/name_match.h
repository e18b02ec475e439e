/* The one rule for a name that picks closures, in a filter or a budget. */
#ifndef GD_HASKELL_NAME_MATCH_H
#define GD_HASKELL_NAME_MATCH_H

#include <stdbool.h>

/* As gd_key_matches, or by what reports call the closures of that census key: "ByteArray#" for
 * ARR_WORDS, "Int" for I#. "THUNK" and "thunk" match every THUNK_ key too, and likewise "FUN" and
 * "function". */
bool gd_name_matches(const char *pattern, const char *key);

#endif
