/* The values of options. */
#include "cli.h"

#include <inttypes.h>
#include <math.h>

#define MOST_SECONDS 1e9

static const struct {
    const char *spellings;
    double seconds;
} time_units[] = {
    {" us usec microsecond microseconds ", 1e-6},
    {" ms msec millisecond milliseconds ", 1e-3},
    {" s sec secs second seconds ", 1},
    {" m min mins minute minutes ", 60},
    {" h hr hrs hour hours ", 3600},
    {" d day days ", 86400},
};

/* The seconds of the number and unit that `*text` begins with, or NAN. */
static double take_term(const char **text)
{
    char *unit;
    double number = g_ascii_strtod(*text, &unit);
    if (unit == *text || number < 0)
        return NAN;
    unit += strspn(unit, " ");
    int length = (int)strcspn(unit, " .0123456789");
    *text = unit + length + strspn(unit + length, " ");
    g_autofree char *word = g_strdup_printf(" %.*s ", length, unit);
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        if (strcasestr(time_units[i].spellings, word))
            return number * time_units[i].seconds;
    }
    return NAN;
}

struct ghcdebug_error *cli_parse_seconds(const char *option, const char *text, uint64_t *out_ms)
{
    if (!text)
        return NULL;
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    if (end[strspn(end, " ")]) {
        seconds = 0;
        for (const char *rest = text; *rest && !isnan(seconds);)
            seconds += take_term(&rest);
    }
    if (!(seconds >= 0.001 && seconds <= MOST_SECONDS))
        return cli_usage_error("%s takes a time of 1ms or more, such as 500ms, 5s, 1m or 1h30m, "
                               "not '%s'",
                               option, text);
    *out_ms = (uint64_t)llround(seconds * 1000);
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
