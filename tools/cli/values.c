/* The values of options. */
#include "cli.h"

#include <inttypes.h>

#define MOST_SECONDS 1e9

struct ghcdebug_error *cli_parse_seconds(const char *option, const char *text, uint64_t *out_ms)
{
    if (!text)
        return NULL;
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    if (end == text || (*end && strcmp(end, "s") != 0) ||
        !(seconds >= 0.001 && seconds <= MOST_SECONDS))
        return cli_usage_error("%s takes a number of seconds, 0.001 or more, not '%s'", option,
                               text);
    *out_ms = ((uint64_t)(seconds * 2000) + 1) / 2;
    return NULL;
}

struct ghcdebug_error *cli_parse_count(const char *option, const char *text, uint64_t least,
                                       uint64_t *out)
{
    if (!text)
        return NULL;
    guint64 count;
    if (!g_ascii_string_to_unsigned(text, 10, least, G_MAXINT64, &count, NULL))
        return cli_usage_error("%s takes a whole number, %" PRIu64 " or more, not '%s'", option,
                               least, text);
    *out = count;
    return NULL;
}

struct ghcdebug_error *cli_parse_size(const char *option, const char *text, uint64_t *out)
{
    struct ghcdebug_error *cause = text ? ghcdebug_parse_size(text, out) : NULL;
    if (!cause)
        return NULL;
    struct ghcdebug_error *err = cli_usage_error("%s: %s", option, ghcdebug_error_message(cause));
    ghcdebug_error_free(cause);
    return err;
}
