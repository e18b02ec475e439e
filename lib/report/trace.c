/* Counters in the trace-event format. Perfetto names a track by the event and the argument; Tracy
 * by the argument alone, and shows it as memory if it ends in _bytes. */
#include "report/format.h"

#include <inttypes.h>

#define OPENING "{\"traceEvents\":["
#define COUNTER "{\"ph\":\"C\",\"ts\":"

static void begin_counter(GString *out, const struct ghcdebug_sample *sample, const char *name)
{
    g_string_append_printf(out,
                           ",\n" COUNTER "%.0f,\"pid\":%" PRId64 ",\"tid\":0,\"name\":\"%s\","
                           "\"args\":{",
                           sample->time * 1e6, sample->facts->pid, name);
}

static void append_bytes(GString *out, const char *key, int64_t size)
{
    g_autofree char *name = g_strconcat(key, "_bytes", NULL);
    if (out->str[out->len - 1] != '{')
        g_string_append_c(out, ',');
    gd_append_escaped(out, name, GHCDEBUG_SYNTAX_JSON);
    g_string_append_printf(out, ":%" PRId64, size);
}

static void header(GString *out, const struct ghcdebug_sample *first)
{
    g_string_append_printf(out,
                           OPENING "\n{\"ph\":\"M\",\"pid\":%" PRId64 ",\"tid\":0,"
                                   "\"name\":\"process_name\",\"args\":{\"name\":",
                           first->facts->pid);
    gd_append_escaped(out, first->facts->program, GHCDEBUG_SYNTAX_JSON);
    g_string_append(out, "}}");
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    struct ghcdebug_census *before = ghcdebug_census_new();
    if (state->memory)
        ghcdebug_error_free(ghcdebug_census_merge(before, state->memory));
    gd_follow_series(&state->memory, sample->census);

    begin_counter(out, sample, "heap");
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(state->memory, i)); i++)
        append_bytes(out, entry->key, entry->stats.size);
    /* A counter keeps its last value, so one that lost its place must be set to 0. */
    for (size_t i = 0; (entry = ghcdebug_census_entry(before, i)); i++) {
        if (!ghcdebug_census_find(state->memory, entry->key))
            append_bytes(out, entry->key, 0);
    }
    g_string_append(out, "}}");
    ghcdebug_census_free(before);

    begin_counter(out, sample, "total");
    append_bytes(out, "live", sample->summary->total.size);
    append_bytes(out, "resident", (int64_t)sample->facts->rss);
    g_string_append_printf(out, ",\"missed_closures\":%" PRIu64 "}}", sample->summary->missed);
}

/* Whether the current line is the one that closes a sample. */
static bool ends_sample(const struct gd_ending *ending)
{
    return strstr(ending->head, "\"name\":\"total\"") &&
           (g_str_has_suffix(ending->tail, "}}") || g_str_has_suffix(ending->tail, "}},"));
}

static const char *resume(struct gd_ending *ending)
{
    static const char not_ours[] = "it is not a trace as this program writes them";
    if (!g_str_has_prefix(ending->opening, OPENING))
        return not_ours;
    while (!ends_sample(ending)) {
        bool ours = gd_ending_may_begin(ending, "]}") || gd_ending_may_begin(ending, COUNTER);
        if (!ours || !gd_ending_previous(ending))
            return not_ours;
    }
    if (!gd_ending_read_time(ending, COUNTER, ","))
        return not_ours;
    ending->last_time /= 1e6;
    ending->keep = ending->line_end - g_str_has_suffix(ending->tail, ",");
    ending->separator = "";
    return NULL;
}

const struct gd_format gd_trace_format = {
    .header = header, .render = render, .trailer = "\n]}\n", .resume = resume};
