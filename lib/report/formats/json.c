/* One line of JSON for each sample. */
#include "base/json.h"
#include "report/format.h"

#define OPENING "{\"time\":"

static char *json_of(const struct ghcdebug_census *census, const struct ghcdebug_facts *facts,
                     double time)
{
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(census);
    g_autofree char *timestamp = ghcdebug_facts_time(facts);
    GString *json = gd_json_begin();
    gd_json_decimal(json, "time", time, 3);
    GD_JSON(json, "timestamp", timestamp);
    GD_JSON_FIELDS(json, facts, pid, rss);
    gd_json_decimal(json, "pause", (double)facts->pause_ns / 1e9, 6);
    GD_JSON_FIELDS(json, summary, complete);
    if (!summary->complete)
        GD_JSON_FIELDS(json, summary, missed, problem);
    if (facts->lacks & GHCDEBUG_LACKS_EXACT_STACKS)
        gd_json_bool(json, "approximate", true);
    GD_JSON_FIELDS(json, &summary->total, count, size);
    const struct ghcdebug_entry *entry;
    GD_JSON_ARRAY (json, "entries")
        for (size_t i = 0; (entry = ghcdebug_census_entry(census, i)); i++)
            GD_JSON_OBJECT (json, NULL) {
                GD_JSON_FIELDS(json, entry, key);
                GD_JSON_FIELDS(json, &entry->stats, count, size, max);
            }
    return gd_json_end(json);
}

char *ghcdebug_census_json(const struct ghcdebug_census *census)
{
    return json_of(census, ghcdebug_census_summary(census)->facts, 0);
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    (void)state;
    g_autofree char *json = json_of(sample->census, sample->facts, sample->time);
    g_string_append_c(g_string_append(out, json), '\n');
}

/* A line can be cut within a key that holds "]}", but then no entry ends before that. */
static bool is_whole(const struct gd_ending *ending)
{
    return g_str_has_suffix(ending->tail, "}]}") || g_str_has_suffix(ending->tail, "[]}");
}

static const char *resume(struct gd_ending *ending)
{
    if (!gd_ending_may_begin(ending, OPENING) || ending->opening[0] != '{')
        return "it is not a census with one line of JSON for each sample";
    if (!ending->terminated && !is_whole(ending) && !gd_ending_previous(ending))
        return strstr(ending->head, ",\"entries\":[") ? NULL : "it holds no sample";
    if (!is_whole(ending) || !gd_ending_read_time(ending, OPENING, ","))
        return "its last line is not a sample";
    ending->keep = ending->line_end;
    return NULL;
}

const struct gd_format gd_json_format = {
    "json", {".json", ".jsonl", ".ndjson"}, .render = render, .resume = resume};
