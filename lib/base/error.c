#define GD_DEFINING_ERRORS
#include "base/error.h"

#include <errno.h>
#include <ghcdebug/text.h>
#include <glib.h>

struct ghcdebug_error {
    enum ghcdebug_code code;
    uint64_t address;
    char *message;
};

const char *ghcdebug_version(void)
{
    return GD_VERSION;
}

void ghcdebug_free(void *text)
{
    g_free(text);
}

static ghcdebug_option_name_fn *spell_option;

void ghcdebug_set_option_names(ghcdebug_option_name_fn *spell)
{
    spell_option = spell;
}

const char *gd_option(const char *quoted)
{
    g_autofree char *name = g_strndup(quoted + 1, strlen(quoted) - 2);
    const char *spelt = spell_option ? spell_option(name) : NULL;
    return spelt ? spelt : quoted;
}

char *gd_message(const char *format, va_list arguments)
{
    g_autoptr(GString) named = g_string_new(NULL);
    for (const char *open, *close; (open = strchr(format, '`')) && (close = strchr(open + 1, '`'));
         format = close + 1) {
        g_autofree char *quoted = g_strndup(open, (size_t)(close + 1 - open));
        g_autoptr(GString) option = g_string_new(gd_option(quoted));
        g_string_replace(option, "%", "%%", 0);
        g_string_append(g_string_append_len(named, format, open - format), option->str);
    }
    return g_strdup_vprintf(g_string_append(named, format)->str, arguments);
}

struct ghcdebug_error *ghcdebug_error_new(enum ghcdebug_code code, const char *message)
{
    struct ghcdebug_error *err = g_new0(struct ghcdebug_error, 1);
    err->code = code;
    err->message = ghcdebug_escape(message, GHCDEBUG_SYNTAX_TERMINAL);
    return err;
}

struct ghcdebug_error *gd_error_at(enum ghcdebug_code code, uint64_t address, const char *format,
                                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = gd_message(format, arguments);
    va_end(arguments);
    struct ghcdebug_error *err = ghcdebug_error_new(code, message);
    err->address = address;
    return err;
}

static enum ghcdebug_code code_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ESRCH:
    case ECONNREFUSED:
        return GHCDEBUG_ERR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return GHCDEBUG_ERR_PERMISSION;
    case ETIMEDOUT:
        return GHCDEBUG_ERR_TIMEOUT;
    default:
        return GHCDEBUG_ERR_IO;
    }
}

struct ghcdebug_error *gd_error_errno(int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = gd_message(format, arguments);
    va_end(arguments);
    return gd_error(code_of_errno(number), "%s: %s%s", what, g_strerror(number),
                    number == EMFILE ? "; raise the limit with ulimit -n" : "");
}

bool gd_error_is_local(const struct ghcdebug_error *err)
{
    enum ghcdebug_code code = ghcdebug_error_code(err);
    return code == GHCDEBUG_ERR_BAD_CLOSURE || code == GHCDEBUG_ERR_MISSING;
}

enum ghcdebug_code ghcdebug_error_code(const struct ghcdebug_error *err)
{
    return err ? err->code : GHCDEBUG_OK;
}

const char *ghcdebug_error_message(const struct ghcdebug_error *err)
{
    return err ? err->message : "no error";
}

uint64_t ghcdebug_error_address(const struct ghcdebug_error *err)
{
    return err ? err->address : 0;
}

void ghcdebug_error_free(struct ghcdebug_error *err)
{
    if (err)
        free(err->message);
    g_free(err);
}

struct ghcdebug_error *gd_copy_opts(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return NULL;
    uint64_t their_size;
    memcpy(&their_size, theirs, sizeof their_size);
    if (their_size < sizeof their_size || their_size > 4096)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "an option struct has no valid size; set .size = sizeof opts");
    for (size_t i = our_size; i < their_size; i++) {
        if (((const uint8_t *)theirs)[i])
            return gd_error(GHCDEBUG_ERR_USAGE,
                            "an option is set that libghcdebug %s does not know; upgrade it",
                            GD_VERSION);
    }
    memcpy(ours, theirs, MIN(our_size, their_size));
    return NULL;
}

bool gd_succeeded(struct ghcdebug_error *err)
{
    bool succeeded = !err;
    ghcdebug_error_free(err);
    return succeeded;
}

struct ghcdebug_error *gd_first_error(struct ghcdebug_error *first, struct ghcdebug_error *second)
{
    ghcdebug_error_free(first ? second : NULL);
    return first ? first : second;
}
