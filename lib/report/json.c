/* One line of JSON for each sample. */
#include "report/format.h"

#include <inttypes.h>

#define OPENING "{\"time\":"

static void append_problem(GString *out, const struct ghcdebug_summary *summary)
{
    g_string_append_printf(out, ",\"missed\":%" PRIu64 ",\"problem\":", summary->missed);
    gd_append_escaped(out, summary->problem, GHCDEBUG_SYNTAX_JSON);
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    (void)state;
    const struct ghcdebug_summary *summary = sample->summary;
    g_string_append(out, OPENING);
    gd_append_decimal(out, sample->time, 3);
    g_string_append(out, ",\"timestamp\":\"");
    gd_append_timestamp(out, sample->facts);
    g_string_append_printf(out, "\",\"pid\":%" PRId64 ",\"rss\":%" PRIu64 ",\"pause\":",
                           sample->facts->pid, sample->facts->rss);
    gd_append_decimal(out, (double)sample->facts->pause_ns / 1e9, 6);
    g_string_append_printf(out, ",\"complete\":%s", summary->complete ? "true" : "false");
    if (!summary->complete)
        append_problem(out, summary);
    if (sample->facts->lacks & GHCDEBUG_LACKS_EXACT_STACKS)
        g_string_append(out, ",\"approximate\":true");
    g_string_append_printf(out, ",\"count\":%" PRId64 ",\"size\":%" PRId64 ",\"entries\":[",
                           summary->total.count, summary->total.size);
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(sample->census, i)); i++) {
        g_string_append(out, i ? ",{\"key\":" : "{\"key\":");
        gd_append_escaped(out, entry->key, GHCDEBUG_SYNTAX_JSON);
        g_string_append_printf(out,
                               ",\"count\":%" PRId64 ",\"size\":%" PRId64 ",\"max\":%" PRId64 "}",
                               entry->stats.count, entry->stats.size, entry->stats.max);
    }
    g_string_append(out, "]}\n");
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

const struct gd_format gd_json_format = {.render = render, .resume = resume};
