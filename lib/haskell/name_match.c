#include "haskell/name_match.h"

#include "haskell/table.h"

static bool is_among(const char *text, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == length && memcmp(*words, text, length) == 0)
            return true;
    return false;
}

static bool is_below(const struct gd_constructor *constructor, const char *module_prefix)
{
    return g_str_has_prefix(constructor->module, module_prefix) &&
           constructor->module[strlen(module_prefix)] == '.';
}

/* The qualifier that a module is usually imported under: "Map" for Data.Map.Internal. */
static size_t shorten_module(const struct gd_constructor *constructor, const char **start)
{
    static const char *const plain[] = {"Internal", "Base", "Type", "Types",
                                        "Strict",   "Lazy", NULL};
    *start = constructor->module;
    size_t length = constructor->module_length;
    if (!is_below(constructor, "Data") && !is_below(constructor, "Control"))
        return length;
    for (const char *dot; (dot = memrchr(*start, '.', length)); length = dot - *start) {
        size_t last = *start + length - (dot + 1);
        if (!is_among(dot + 1, last, plain)) {
            *start = dot + 1;
            return last;
        }
    }
    return constructor->module_length;
}

/* The insides of handles and of the I/O manager, which nobody knows by a bare name. */
static bool is_plumbing(const struct gd_constructor *constructor)
{
    return strstr(constructor->module, ".Event.") || strstr(constructor->module, ".IO.");
}

void gd_append_constructor(GString *out, const struct gd_constructor *constructor)
{
    const char *name = constructor->name, *module = "";
    size_t length = 0;
    if (!gd_constructor_is_basic(constructor) || is_plumbing(constructor))
        length = shorten_module(constructor, &module);
    if (length < constructor->module_length &&
        is_among(module, length, (const char *[]){name, NULL}))
        length = 0;
    g_string_append_printf(out, gd_is_operator(name) ? "(%.*s%s%s)" : "%.*s%s%s", (int)length,
                           module, length ? "." : "", name);
}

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
