/* The table for people. From the second sample of each run of the program, growth since the first
 * takes the place of max. */
#include "report/format.h"

#include <inttypes.h>

#define ROW "%9s %6s %10s %11s  "
/* The title, a warning, the headings, the keys left out, and the total. */
#define ROWS_BESIDE_KEYS 5

struct table {
    GString *out;
    const struct ghcdebug_census *first; /* NULL in the first sample. */
    int64_t total;
    unsigned columns;
};

static size_t width_of(const char *from, const char *to)
{
    size_t width = 0;
    for (; from < to; from = g_utf8_next_char(from)) {
        gunichar c = g_utf8_get_char(from);
        width += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

/* Ends a line with untrusted text. On a terminal it must not wrap, so the middle of the text gives
 * way: the end of a key says most. */
static void end_line(const struct table *table, const char *untrusted)
{
    GString *out = table->out;
    const char *previous = memrchr(out->str, '\n', out->len);
    size_t start = previous ? (size_t)(previous + 1 - out->str) : 0;
    size_t used = out->len - start;
    g_autofree char *text = ghcdebug_escape(untrusted, GHCDEBUG_SYNTAX_TERMINAL);
    const char *end = text + strlen(text), *head = text, *tail = end;
    size_t room = table->columns > used ? table->columns - used : 0;
    if (!table->columns || width_of(text, end) <= room) {
        g_string_append(out, text);
    } else if (room < 4) {
        g_string_truncate(out, start + MIN(used, table->columns));
    } else {
        while (width_of(text, g_utf8_next_char(head)) <= room / 4)
            head = g_utf8_next_char(head);
        while (width_of(g_utf8_prev_char(tail), end) <= room - room / 4 - 2)
            tail = g_utf8_prev_char(tail);
        g_string_append_printf(out, "%.*s..%s", (int)(head - text), text, tail);
    }
    g_string_append_c(out, '\n');
}

static void append_row(const struct table *table, const char *key, struct ghcdebug_stats stats,
                       int64_t size_at_first)
{
    char share[16] = "", third[40];
    if (table->total > 0) {
        double percent = 100.0 * (double)stats.size / (double)table->total;
        g_ascii_formatd(share, sizeof share - 1, "%.1f", percent);
        g_strlcat(share, "%", sizeof share);
    }
    int64_t bytes = table->first ? stats.size - size_at_first : stats.max;
    g_snprintf(third, sizeof third, "%s%s", table->first && bytes > 0 ? "+" : "",
               ghcdebug_format_size(bytes).text);
    g_string_append_printf(table->out, ROW, ghcdebug_format_size(stats.size).text, share, third,
                           ghcdebug_format_count(stats.count).text);
    end_line(table, key);
}

static void append_title(const struct table *table, const struct ghcdebug_sample *sample)
{
    const struct ghcdebug_facts *facts = sample->facts;
    g_autoptr(GString) title = g_string_new(facts->program);
    if (facts->pid)
        g_string_append_printf(title, " (pid %" PRId64 ")", facts->pid);
    if (sample->time > 0) {
        gd_append_decimal(g_string_append(title, " at "), sample->time, 1);
        g_string_append(title, " s");
    }
    g_string_append_printf(title, ": %s live", ghcdebug_format_size(table->total).text);
    if (facts->rss)
        g_string_append_printf(title, ", %s resident",
                               ghcdebug_format_size((int64_t)facts->rss).text);
    if (facts->pause_ns) {
        gd_append_decimal(g_string_append(title, ", paused "), (double)facts->pause_ns / 1e6, 1);
        g_string_append(title, " ms");
    }
    end_line(table, title->str);
    if (!sample->summary->complete) {
        g_string_append(table->out, "INCOMPLETE: ");
        end_line(table, sample->summary->problem);
    }
}

static void append_keys(const struct table *table, const struct ghcdebug_census *census,
                        size_t most)
{
    size_t count = ghcdebug_census_length(census), shown = count > most + 1 ? most : count;
    struct ghcdebug_stats rest = {0};
    int64_t rest_at_first = table->first ? ghcdebug_census_summary(table->first)->total.size : 0;
    for (size_t i = 0; i < count; i++) {
        const struct ghcdebug_entry *entry = ghcdebug_census_entry(census, i);
        if (i >= shown) {
            rest = ghcdebug_stats_merge(rest, entry->stats);
            continue;
        }
        const struct ghcdebug_entry *was =
            table->first ? ghcdebug_census_find(table->first, entry->key) : NULL;
        append_row(table, entry->key, entry->stats, was ? was->stats.size : 0);
        rest_at_first -= was ? was->stats.size : 0;
    }
    g_autofree char *label = g_strdup_printf("(%zu more keys)", count - shown);
    if (shown < count)
        append_row(table, label, rest, rest_at_first);
}

static bool has_restarted(const struct ghcdebug_census *first, const struct ghcdebug_facts *now)
{
    const struct ghcdebug_facts *then = ghcdebug_census_summary(first)->facts;
    return then->pid != now->pid || then->instance != now->instance;
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    if (state->memory)
        g_string_append_c(out, '\n');
    if (state->memory && has_restarted(state->memory, sample->facts))
        g_clear_pointer(&state->memory, ghcdebug_census_free);
    struct table table = {out, state->memory, sample->summary->total.size, state->columns};
    append_title(&table, sample);
    g_string_append_printf(out, ROW, "size", "share", table.first ? "growth" : "max", "count");
    end_line(&table, "key");
    size_t most = MAX(state->rows, ROWS_BESIDE_KEYS + 1) - ROWS_BESIDE_KEYS;
    append_keys(&table, sample->census, state->rows ? most : SIZE_MAX - 1);
    append_row(&table, "(total)", sample->summary->total,
               table.first ? ghcdebug_census_summary(table.first)->total.size : 0);
    if (!table.first) {
        state->memory = ghcdebug_census_new();
        ghcdebug_error_free(ghcdebug_census_merge(state->memory, sample->census));
    }
}

static const char *resume(struct gd_ending *ending)
{
    ending->keep = ending->line_end;
    ending->separator = "\n\n";
    return NULL;
}

const struct gd_format gd_table_format = {"table", {NULL}, .render = render, .resume = resume};
