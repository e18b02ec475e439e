/* One row for each key of each sample, with the fields of the JSON. */
#include "report/format.h"

#include <inttypes.h>

#define COLUMNS "time,timestamp,pid,rss,pause,complete,key,count,size,max"

static void header(GString *out, const struct ghcdebug_sample *first)
{
    (void)first;
    g_string_append(out, COLUMNS "\n");
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    (void)state;
    g_autoptr(GString) shared = g_string_new(NULL);
    gd_append_decimal(shared, sample->time, 3);
    g_autofree char *timestamp = ghcdebug_facts_time(sample->facts);
    g_string_append_printf(shared, ",%s,%" PRId64 ",%" PRIu64 ",", timestamp, sample->facts->pid,
                           sample->facts->rss);
    gd_append_decimal(shared, (double)sample->facts->pause_ns / 1e9, 6);
    g_string_append(shared, sample->summary->complete ? ",true," : ",false,");
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(sample->census, i)); i++) {
        gd_append_escaped(g_string_append(out, shared->str), entry->key, GHCDEBUG_SYNTAX_CSV);
        g_string_append_printf(out, ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", entry->stats.count,
                               entry->stats.size, entry->stats.max);
    }
}

/* No key ends as these three numbers do, since one with a comma is quoted. */
static bool is_whole_row(const struct gd_ending *ending)
{
    return g_regex_match_simple("(,-?\\d+){3}$", ending->tail, G_REGEX_RAW, 0) &&
           !g_regex_match_simple("^[^,]*,[^,]*(,\\d+){3}$", ending->head, G_REGEX_RAW, 0);
}

static const char *resume(struct gd_ending *ending)
{
    if (!g_str_has_prefix(ending->opening, COLUMNS "\n"))
        return "its first line is not " COLUMNS;
    if (!ending->terminated && g_ascii_isdigit(ending->head[0]) && !is_whole_row(ending))
        gd_ending_previous(ending);
    ending->keep = ending->line_end;
    if (strcmp(ending->head, COLUMNS) == 0 ||
        (is_whole_row(ending) && gd_ending_read_time(ending, "", ",")))
        return NULL;
    return "its last line is not a row of " COLUMNS;
}

const struct gd_format gd_csv_format = {
    "csv", {".csv"}, .header = header, .render = render, .resume = resume};
