#include "haskell/name_match.h"

#include "haskell/table.h"
#include "heap/names/key_match.h"

/* The runtime divides these by their numbers of fields, which nobody means to choose by. */
static bool matches_family(const char *pattern, const char *key)
{
    static const struct {
        const char *stem, *word;
    } families[] = {{"THUNK", "thunk"}, {"FUN", "function"}};
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        const char *stem = families[i].stem, *word = families[i].word;
        if (g_str_has_prefix(key, stem) && !g_ascii_isalnum(key[strlen(stem)]))
            return g_ascii_strcasecmp(pattern, stem) == 0 || g_pattern_match_simple(pattern, word);
    }
    return false;
}

bool gd_name_matches(const char *pattern, const char *key)
{
    if (gd_key_matches(pattern, key) || matches_family(pattern, key))
        return true;
    const char *description = gd_description_of_key(key);
    return description && g_pattern_match_simple(pattern, description);
}
