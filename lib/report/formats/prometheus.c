/* The latest sample in Prometheus's text format. The pid is no label, as each restart would then
 * begin new series. */
#include "report/format.h"

#include <inttypes.h>

/* `value` holds no control character. */
static void append_label(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, "%s=\"", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *value);
    }
    g_string_append_c(out, '"');
}

static void append_help(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP ghcdebug_%s %s\n# TYPE ghcdebug_%s gauge\n", name, help,
                           name);
}

static void append_series(GString *out, const char *name, const char *program, const char *key,
                          double value)
{
    g_string_append_printf(out, "ghcdebug_%s{", name);
    append_label(out, "program", program);
    if (key)
        append_label(g_string_append_c(out, ','), "key", key);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, "} %s\n", g_ascii_formatd(text, sizeof text, "%.15g", value));
}

static void append_totals(GString *out, const struct ghcdebug_sample *sample, const char *program)
{
    const struct ghcdebug_facts *facts = sample->facts;
    const struct {
        const char *name, *help;
        double value;
    } gauges[] = {
        {"live_bytes", "Size of the live heap.", (double)sample->summary->total.size},
        {"live_closures", "Closures in the live heap.", (double)sample->summary->total.count},
        {"resident_bytes", "Resident memory of the program, or 0 if unknown.", (double)facts->rss},
        {"pause_seconds", "How long the census stopped the program.",
         (double)facts->pause_ns / 1e9},
        {"census_complete", "1 unless the census missed part of the heap.",
         sample->summary->complete},
        {"census_timestamp_seconds", "When the census was taken, since 1970.",
         (double)facts->timestamp_ns / 1e9},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(gauges); i++) {
        append_help(out, gauges[i].name, gauges[i].help);
        append_series(out, gauges[i].name, program, NULL, gauges[i].value);
    }
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    g_autofree char *program = ghcdebug_escape(sample->facts->program, GHCDEBUG_SYNTAX_TERMINAL);
    append_totals(out, sample, program);
    struct ghcdebug_census *before = state->memory;
    state->memory = gd_follow_series(before, sample->census);
    ghcdebug_census_free(before);
    const struct ghcdebug_entry *entry;
    append_help(out, "heap_bytes", "Size of the live closures with this key.");
    for (size_t i = 0; (entry = ghcdebug_census_entry(state->memory, i)); i++)
        append_series(out, "heap_bytes", program, entry->key, (double)entry->stats.size);
    append_help(out, "heap_closures", "Live closures with this key.");
    for (size_t i = 0; (entry = ghcdebug_census_entry(state->memory, i)); i++)
        append_series(out, "heap_closures", program, entry->key, (double)entry->stats.count);
}

const struct gd_format gd_prometheus_format = {"prometheus", {".prom"}, .render = render};
