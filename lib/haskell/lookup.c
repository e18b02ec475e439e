/* Finds a closure's row in the table. */
#include "haskell/table.h"

static bool is_in_package(const struct gd_constructor *constructor, const char *pattern)
{
    size_t length = strcspn(pattern, ":");
    if (g_str_has_prefix(pattern, "base:"))
        return gd_constructor_is_basic(constructor);
    if (constructor->package_length < length || memcmp(constructor->package, pattern, length) != 0)
        return false;
    const char *rest = constructor->package + length;
    bool has_version = memchr(pattern, '.', length);
    return has_version || *rest == ':' || (*rest == '-' && g_ascii_isdigit(rest[1]));
}

static bool is_in_any(const struct gd_constructor *constructor, const char *const *patterns)
{
    while (*patterns && !is_in_package(constructor, *patterns))
        patterns++;
    return *patterns != NULL;
}

bool gd_constructor_is_basic(const struct gd_constructor *constructor)
{
    return is_in_any(constructor, gd_compiler_libraries);
}

static bool has_name(const struct gd_constructor *constructor, const char *pattern)
{
    const char *ending = strchr(pattern, ':') + 1;
    size_t whole = strlen(constructor->module), length = strlen(ending);
    return g_str_has_suffix(constructor->module, ending) &&
           (whole == length || constructor->module[whole - length - 1] == '.');
}

const struct gd_form *gd_form_named(const char *key, uint32_t pointers, uint32_t words)
{
    struct gd_constructor constructor = gd_constructor_of(key);
    for (size_t i = 0; gd_constructors[i].type; i++) {
        const struct gd_form *form = &gd_constructors[i];
        /* A constructor without fields has the info table of one with a single word. */
        bool fits = strlen(form->pointers) == pointers &&
                    (strlen(form->words) == words || (!pointers && !*form->words && words == 1));
        if (fits && has_name(&constructor, form->key) && is_in_package(&constructor, form->key))
            return form;
    }
    return NULL;
}

const struct gd_type *gd_type_of_key(const char *key)
{
    struct gd_constructor constructor = gd_constructor_of(key);
    for (const struct gd_form *form = gd_constructors; form->type; form++)
        if (has_name(&constructor, form->key) && is_in_package(&constructor, form->key))
            return form->type;
    return NULL;
}

const struct gd_form *gd_form_of(const struct ghcdebug_info *info)
{
    static const struct gd_form none;
    if (info->type < GHCDEBUG_CONSTR || info->type > GHCDEBUG_CONSTR_NOCAF)
        return info->type < GD_PRIMITIVE_COUNT && gd_primitives[info->type].type
                   ? &gd_primitives[info->type]
                   : NULL;
    struct gd_info *record = (struct gd_info *)gd_info_of(info);
    const struct gd_form *form = record->form;
    if (!form) {
        form = gd_form_named(info->key, info->pointers, info->non_pointers);
        record->form = form = form ? form : &none;
    }
    return form->type ? form : NULL;
}

bool gd_is_from_library(const struct ghcdebug_info *info)
{
    struct gd_constructor constructor = gd_constructor_of(info->key);
    return is_in_any(&constructor, gd_libraries) ||
           (gd_form_of(info) && constructor.package_length);
}
