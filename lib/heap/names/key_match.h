/* Keys as people type them. */
#ifndef GD_HEAP_NAMES_KEY_MATCH_H
#define GD_HEAP_NAMES_KEY_MATCH_H

#include <stdbool.h>

/* "containers-0.6.7:Data.Map.Internal.Bin" is matched by itself, by any ending after a colon or a
 * dot, without its version, by "Data.Map.Bin", and by "Map.Bin" as the reports spell it. In the
 * pattern, which must be UTF-8, only * and ? are special. */
bool gd_key_matches(const char *pattern, const char *key);

#endif
