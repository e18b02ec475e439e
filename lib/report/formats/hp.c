/* The runtime's own heap profile, as hp2ps, hp2pretty and eventlog2html read it. */
#include "report/format.h"

#include <inttypes.h>

static void header(GString *out, const struct ghcdebug_sample *first)
{
    g_autofree char *job = ghcdebug_escape(first->facts->program, GHCDEBUG_SYNTAX_TERMINAL);
    g_autofree char *date = ghcdebug_facts_time(first->facts);
    g_string_append_printf(out, "JOB \"%s\"\nDATE \"%s\"\n", g_strdelimit(job, "\"\\", '_'), date);
    g_string_append(out, "SAMPLE_UNIT \"seconds\"\nVALUE_UNIT \"bytes\"\n");
}

/* Whether a reader would take the name for a number, a string or a keyword. */
static bool needs_guard(const char *name)
{
    static const char *const keywords[] = {"JOB",  "DATE",         "SAMPLE_UNIT", "VALUE_UNIT",
                                           "MARK", "BEGIN_SAMPLE", "END_SAMPLE"};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        if (g_str_has_prefix(name, keywords[i]))
            return true;
    }
    return g_ascii_isdigit(*name) || *name == '"';
}

static void append_marker(GString *out, const char *marker, double time)
{
    gd_append_decimal(g_string_append(out, marker), time, 3);
    g_string_append_c(out, '\n');
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    (void)state;
    struct ghcdebug_census *words = gd_census_escaped(sample->census, GHCDEBUG_SYNTAX_WORD);
    append_marker(out, "BEGIN_SAMPLE ", sample->time);
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(words, i)) && entry->stats.size > 0; i++)
        g_string_append_printf(out, "%s%s\t%" PRId64 "\n", needs_guard(entry->key) ? "_" : "",
                               entry->key, entry->stats.size);
    append_marker(out, "END_SAMPLE ", sample->time);
    ghcdebug_census_free(words);
}

/* Moves back to the end of the last whole sample, or of the header. The runtime's own files often
 * end within a sample. */
static bool skip_cut_sample(struct gd_ending *ending)
{
    bool at_sample_start = true;
    while (!g_str_has_prefix(ending->head, "END_SAMPLE ") &&
           !g_str_has_prefix(ending->head, "VALUE_UNIT ")) {
        at_sample_start = gd_ending_may_begin(ending, "BEGIN_SAMPLE ");
        if (!gd_ending_previous(ending))
            return false;
    }
    return at_sample_start;
}

static const char *resume(struct gd_ending *ending)
{
    if (!g_str_has_prefix(ending->opening, "JOB "))
        return "it does not begin with JOB, as a heap profile does";
    if (!skip_cut_sample(ending))
        return "something other than a sample is at its end";
    ending->keep = ending->line_end;
    if (g_str_has_prefix(ending->head, "VALUE_UNIT "))
        return NULL;
    /* The time at the end may be cut short; the one at the beginning is not. */
    while (!g_str_has_prefix(ending->head, "BEGIN_SAMPLE ") && gd_ending_previous(ending))
        continue;
    return gd_ending_read_time(ending, "BEGIN_SAMPLE ", "") ? NULL : "its last sample has no time";
}

const struct gd_format gd_hp_format = {
    "hp", {".hp"}, .header = header, .render = render, .resume = resume};
