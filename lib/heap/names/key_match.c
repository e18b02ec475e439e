#include "heap/names/key_match.h"

#include "heap/names/spelling.h"

/* People know a constructor by the module that they import: Data.Map.Bin, Data.Text.Lazy.Chunk. */
static bool matches_as_imported(const char *pattern, const struct gd_constructor *parts)
{
    g_autoptr(GString) name = g_string_new_len(parts->module, (gssize)parts->module_length + 1);
    static const char *const hidden[] = {".Internal.", ".Base.", ".Type.", ".Types."};
    for (size_t i = 0; i < G_N_ELEMENTS(hidden); i++)
        g_string_replace(name, hidden[i], ".", 0);
    return g_pattern_match_simple(pattern, g_string_append(name, parts->name)->str);
}

static bool matches_respelt(const char *pattern, const char *key)
{
    struct gd_constructor parts = gd_constructor_of(key);
    if (!parts.module_length)
        return false;
    g_autoptr(GString) name = g_string_new(NULL);
    gd_append_constructor(name, &parts);
    size_t length = 0;
    while (length < parts.package_length &&
           !(key[length] == '-' && g_ascii_isdigit(key[length + 1])))
        length++;
    g_autofree char *versionless = g_strdup_printf("%.*s:%s", (int)length, key, parts.module);
    return g_pattern_match_simple(pattern, name->str) ||
           g_pattern_match_simple(pattern, versionless) || matches_as_imported(pattern, &parts);
}

bool gd_key_matches(const char *pattern, const char *untrusted)
{
    g_autofree char *key = g_utf8_make_valid(untrusted, -1);
    for (const char *c = key; *c; c++)
        if ((*c == ':' || *c == '.') && g_pattern_match_simple(pattern, c + 1))
            return true;
    return g_pattern_match_simple(pattern, key) || matches_respelt(pattern, key);
}
