#include "heap/names/spelling.h"

#include "source/symbols/demangle.h"

static bool is_letter(const char *text)
{
    return g_ascii_isalnum(*text) || *text == '_' || *text == '\'' || *text & 0x80;
}

/* The length of the module that a qualified name begins with, without its last dot. */
static size_t module_length(const char *qualified)
{
    size_t length = 0;
    for (const char *at = qualified; g_unichar_isupper(g_utf8_get_char_validated(at, -1)); at++) {
        while (is_letter(at))
            at++;
        if (at[0] != '.' || !at[1])
            break;
        length = at - qualified;
    }
    return length;
}

struct gd_constructor gd_constructor_of(const char *text)
{
    const char *colon = strchr(text, ':');
    size_t length = colon ? module_length(colon + 1) : 0;
    if (!length)
        return (struct gd_constructor){.package = "", .module = "", .name = text};
    return (struct gd_constructor){.package = text,
                                   .package_length = colon - text,
                                   .module = colon + 1,
                                   .module_length = length,
                                   .name = colon + 1 + length + 1};
}

bool gd_is_operator(const char *name)
{
    return name[0] == ':';
}

/* Workers and specialisations go by the name of what they were made from. */
static const char *source_label(const char *label)
{
    while (label[0] == '$' && (label[1] == 'w' || label[1] == 's') && label[2])
        label += 2;
    return label;
}

bool gd_append_binding(GString *out, const struct ghcdebug_name *name)
{
    const char *mark = name->flags & GHCDEBUG_NAME_GUESS ? "~" : "";
    if (name->label && name->module)
        g_string_append_printf(out, "%s%s.%s", mark, name->module, source_label(name->label));
    else if (name->label)
        g_string_append_printf(out, "%s%s", mark, source_label(name->label));
    else if (name->module)
        g_string_append_printf(out, "in %s%s", mark, name->module);
    return name->label || name->module;
}

void gd_append_line(GString *out, const char *location)
{
    const char *slash = location ? strrchr(location, '/') : NULL;
    const char *file = slash ? slash + 1 : location;
    const char *colon = file ? strchr(file, ':') : NULL;
    if (!colon)
        return;
    const char *line = colon + 1 + (colon[1] == '(');
    int digits = (int)strspn(line, "0123456789");
    if (digits)
        g_string_append_printf(out, " (%.*s:%.*s)", (int)(colon - file), file, digits, line);
}

void gd_append_cost_centre(GString *out, const struct ghcdebug_cost_centre *centre)
{
    if (strcmp(centre->location, "<built-in>") != 0)
        g_string_append_printf(out, "%s.", centre->module);
    g_string_append(out, source_label(centre->label));
}

/* A profiled program describes code as "Main.go" at top level, and else as "<Main.go_s1Ab>". */
static void use_description(const char *description, struct ghcdebug_name *name, char **storage)
{
    bool is_local = description[0] == '<' && g_str_has_suffix(description, ">");
    char *module = *storage =
        g_strndup(description + is_local, strlen(description) - 2UL * is_local);
    size_t length = module_length(module);
    if (!length)
        return;
    module[length] = 0;
    char *label = module + length + 1;
    char *unique = is_local ? strrchr(label, '_') : NULL;
    if (unique)
        *unique = 0;
    if (g_strcmp0(name->module, module) != 0)
        *name = (struct ghcdebug_name){.module = module};
    if (!gd_is_made_up(label)) {
        name->label = label;
        name->flags &= ~(uint64_t)GHCDEBUG_NAME_GUESS;
    }
}

struct ghcdebug_error *gd_name_of_info(struct ghcdebug_heap *heap, const struct gd_info *info,
                                       struct ghcdebug_name *out, char **storage)
{
    const struct ghcdebug_name *name;
    GD_TRY(ghcdebug_heap_name(heap, info->public.pointer, &name));
    *out = name ? *name : (struct ghcdebug_name){0};
    *storage = NULL;
    bool is_sure = out->label && !(out->flags & GHCDEBUG_NAME_GUESS);
    if (!is_sure && info->prof_description && !info->constructor)
        use_description(info->prof_description, out, storage);
    if (!out->type && info->prof_type && *info->prof_type)
        out->type = info->prof_type;
    return NULL;
}
