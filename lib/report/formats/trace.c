/* Counters in the trace-event format. Perfetto names a track by the event and the argument; Tracy
 * by the argument alone, and shows it as memory if it ends in _bytes. */
#include "base/json.h"
#include "report/format.h"

#include <math.h>

#define OPENING "{\"traceEvents\":["
#define COUNTER "{\"ph\":\"C\",\"ts\":"

/* Each event is a line. It takes `args`, an object that is begun. */
static void append_event(GString *out, const char *phase, const struct ghcdebug_sample *sample,
                         const char *name, GString *args)
{
    g_autofree char *members = gd_json_end(args);
    g_string_append(out, *phase == 'M' ? "\n" : ",\n");
    GD_JSON_OBJECT (out, NULL) {
        GD_JSON(out, "ph", phase);
        if (*phase != 'M')
            gd_json_int(out, "ts", llrint(sample->time * 1e6));
        GD_JSON_FIELDS(out, sample->facts, pid);
        GD_JSON(out, "tid", 0);
        GD_JSON(out, "name", name);
        gd_json_raw(out, "args", members);
    }
}

static void append_bytes(GString *out, const char *key, int64_t size)
{
    g_autofree char *name = g_strconcat(key, "_bytes", NULL);
    GD_JSON(out, name, size);
}

static void header(GString *out, const struct ghcdebug_sample *first)
{
    GString *args = gd_json_begin();
    GD_JSON(args, "name", first->facts->program);
    append_event(g_string_append(out, OPENING), "M", first, "process_name", args);
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    struct ghcdebug_census *before = state->memory;
    state->memory = gd_follow_series(before, sample->census);
    GString *heap = gd_json_begin(), *total = gd_json_begin();
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(state->memory, i)); i++)
        append_bytes(heap, entry->key, entry->stats.size);
    /* A counter keeps its last value, so one that lost its place must be set to 0. */
    for (size_t i = 0; before && (entry = ghcdebug_census_entry(before, i)); i++) {
        if (!ghcdebug_census_find(state->memory, entry->key))
            append_bytes(heap, entry->key, 0);
    }
    ghcdebug_census_free(before);
    append_event(out, "C", sample, "heap", heap);

    append_bytes(total, "live", sample->summary->total.size);
    append_bytes(total, "resident", (int64_t)sample->facts->rss);
    GD_JSON(total, "missed_closures", sample->summary->missed);
    append_event(out, "C", sample, "total", total);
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

const struct gd_format gd_trace_format = {"trace",          {".trace.json"},     .header = header,
                                          .render = render, .trailer = "\n]}\n", .resume = resume};
