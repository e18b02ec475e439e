/* The one table of formats. */
#include "base/file.h"
#include "report/format.h"

#include <ghcdebug/stacks.h>

#define X(name) &gd_##name##_format,
static const struct gd_format *const formats[] = {GD_FORMATS NULL};

static bool serves(const struct gd_format *format, enum ghcdebug_format_use use)
{
    if (use == GHCDEBUG_FORMAT_CENSUS)
        return format->render || format->open;
    return format->append_stacks || (use == GHCDEBUG_FORMAT_EXPORT && format->write_export);
}

/* The longest extension wins: .trace.json over .json. */
static const struct gd_format *by_extension(enum ghcdebug_format_use use, const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    const struct gd_format *best = NULL;
    size_t longest = 0;
    for (const struct gd_format *const *format = formats; *format; format++) {
        for (const char *const *end = (*format)->extensions; *end && serves(*format, use); end++) {
            if (g_str_has_suffix(lower, *end) && strlen(*end) > longest) {
                longest = strlen(*end);
                best = *format;
            }
        }
    }
    return best;
}

static char *list(enum ghcdebug_format_use use, bool extensions)
{
    GString *text = g_string_new(NULL);
    for (const struct gd_format *const *format = formats; *format; format++) {
        const char *word = extensions ? (*format)->extensions[0] : (*format)->name;
        if (word && serves(*format, use))
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", word);
    }
    gssize last_comma = strrchr(text->str, ',') - text->str;
    return g_string_free(g_string_insert(g_string_erase(text, last_comma, 1), last_comma, " or"),
                         FALSE);
}

char *ghcdebug_format_names(enum ghcdebug_format_use use)
{
    return list(use, false);
}

const char *ghcdebug_format_of_path(const char *path)
{
    const struct gd_format *format = by_extension(GHCDEBUG_FORMAT_CENSUS, path);
    return format ? format->name : NULL;
}

struct ghcdebug_error *gd_choose_format(enum ghcdebug_format_use use, const char *name,
                                        const char *path, const struct gd_format **out)
{
    *out = name ? NULL : by_extension(use, path);
    for (const struct gd_format *const *format = formats; name && *format; format++) {
        if (serves(*format, use) && g_ascii_strcasecmp((*format)->name, name) == 0)
            *out = *format;
    }
    if (*out)
        return NULL;
    g_autofree char *known = list(use, !name);
    if (name)
        return gd_error(GHCDEBUG_ERR_USAGE, "`format` takes %s, not '%s'", known, name);
    return gd_error(GHCDEBUG_ERR_USAGE,
                    "cannot tell the format of '%s'; end it in %s, or give `format`", path, known);
}

struct ghcdebug_error *ghcdebug_parse_stacks_format(const char *name, const char *path,
                                                    enum ghcdebug_stacks_format *out)
{
    const struct gd_format *format;
    GD_TRY(gd_choose_format(GHCDEBUG_FORMAT_STACKS, name, path ? path : "", &format));
    *out = (enum ghcdebug_stacks_format)format->stacks_number;
    return NULL;
}

struct ghcdebug_error *gd_write_stacks(const struct ghcdebug_stacks *stacks,
                                       const struct gd_format *format, const char *path,
                                       mode_t mode)
{
    g_autoptr(GString) out = g_string_new(NULL);
    GD_TRY(format->append_stacks(out, stacks));
    return gd_replace_file(path, out->str, out->len, mode);
}

struct ghcdebug_error *ghcdebug_stacks_write(const struct ghcdebug_stacks *stacks,
                                             enum ghcdebug_stacks_format number, const char *path)
{
    for (const struct gd_format *const *format = formats; *format; format++) {
        if ((*format)->append_stacks && (*format)->stacks_number == (int)number)
            return gd_write_stacks(stacks, *format, path, GD_SHARED);
    }
    return gd_error(GHCDEBUG_ERR_USAGE, "%d is no ghcdebug_stacks_format", (int)number);
}
