/* The values of options. */
#include "cli.h"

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

static struct ghcdebug_error *read_time(const char *option, const char *text, uint64_t *out_ms)
{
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

struct ghcdebug_error *cli_read_number(const char *name, const struct cli_option *option,
                                       const char *text)
{
    if (option->ms)
        return read_time(name, text, option->ms);
    if (option->size) {
        CLI_TRY(cli_blame(name, ghcdebug_parse_size(text, option->size)));
        *option->size = MAX(*option->size, 1);
    } else if (option->address) {
        if (!g_str_has_prefix(text, "0x") ||
            !g_ascii_string_to_unsigned(text + 2, 16, 1, UINT64_MAX, option->address, NULL))
            return cli_usage_error("%s takes an address such as 0x4200104010, not '%s'", name,
                                   text);
    } else if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT64, option->count, NULL)) {
        return cli_usage_error("%s takes a whole number, 1 or more, not '%s'", name, text);
    } else if (option->most && *option->count > option->most) {
        return cli_usage_error("%s is at most %" PRIu64, name, option->most);
    }
    return NULL;
}
