#include "account.h"

#include "graphs.h"

#define PLACES 5

struct place {
    const char *key, *words;
    uint64_t samples;
};

static void list_places(const struct ghcdebug_time_summary *summary, struct place out[PLACES])
{
    out[0] = (struct place){"haskell", "Haskell", summary->haskell};
    out[1] = (struct place){"collector", "collector", summary->collector};
    out[2] = (struct place){"foreign", "foreign calls", summary->foreign};
    out[3] = (struct place){"runtime", "runtime", summary->runtime};
    out[4] = (struct place){"other", "other threads", summary->other};
}

static double percent(const struct ghcdebug_time_summary *summary, uint64_t samples)
{
    return 100.0 * (double)samples / (double)summary->samples;
}

static void print_summary(FILE *out, const struct ghcdebug_time_summary *summary)
{
    cli_put_text(out, summary->program);
    fprintf(out, " (pid %" PRId64 "): %s sample%s in %.1f s\n", summary->pid,
            CLI_COUNT(summary->samples), summary->samples == 1 ? "" : "s",
            (double)summary->duration_ns / 1e9);
    struct place places[PLACES];
    list_places(summary, places);
    const char *separator = "";
    for (const struct place *place = places; place < places + PLACES; place++) {
        if (place->samples) {
            fprintf(out, "%s%s %.1f%%", separator, place->words, percent(summary, place->samples));
            separator = ", ";
        }
    }
    fputc('\n', out);
}

static void print_function(FILE *out, const struct ghcdebug_time_summary *summary,
                           const struct ghcdebug_time_function *function)
{
    fprintf(out, "%5.1f%%  %5.1f%%  %9s  ", percent(summary, function->self),
            percent(summary, function->total), CLI_COUNT(function->self));
    cli_put_text(out, function->name);
    if (function->location) {
        fputs("  ", out);
        cli_put_text(out, function->location);
    }
    fputc('\n', out);
}

void cli_print_account(FILE *out, const struct ghcdebug_time_profile *profile, uint64_t top)
{
    const struct ghcdebug_time_summary *summary = ghcdebug_time_profile_summary(profile);
    print_summary(out, summary);
    fputs("\n  self   total    samples  function\n", out);
    size_t count = 0;
    const struct ghcdebug_time_function *function;
    for (; (function = ghcdebug_time_profile_function(profile, count)); count++) {
        if (count < top)
            print_function(out, summary, function);
    }
    if (count > top)
        fprintf(out, "and %s more; see --top\n", CLI_COUNT(count - top));
}

static void put_seconds(FILE *out, const char *key, uint64_t ns)
{
    fprintf(out, ",\"%s\":%" PRIu64 ".%09" PRIu64, key, ns / 1000000000, ns % 1000000000);
}

static void put_summary(FILE *out, const struct ghcdebug_time_summary *summary)
{
    fputs("\"program\":", out);
    cli_put_json(out, summary->program);
    fprintf(out, ",\"pid\":%" PRId64 ",\"complete\":%s", summary->pid,
            summary->problem ? "false" : "true");
    put_seconds(out, "duration", summary->duration_ns);
    put_seconds(out, "period", summary->period_ns);
    fprintf(out, ",\"samples\":%" PRIu64, summary->samples);
    struct place places[PLACES];
    list_places(summary, places);
    for (const struct place *place = places; place < places + PLACES; place++)
        fprintf(out, ",\"%s\":%" PRIu64, place->key, place->samples);
    fprintf(out,
            ",\"truncated\":%" PRIu64 ",\"guessed\":%" PRIu64 ",\"skipped\":%" PRIu64
            ",\"advice\":",
            summary->truncated, summary->guessed, summary->skipped);
    cli_put_json(out, summary->advice);
}

void cli_put_account_json(FILE *out, const struct ghcdebug_time_profile *profile, uint64_t top)
{
    fputc('{', out);
    put_summary(out, ghcdebug_time_profile_summary(profile));
    fputs(",\"functions\":[", out);
    const struct ghcdebug_time_function *function;
    for (size_t i = 0; i < top && (function = ghcdebug_time_profile_function(profile, i)); i++) {
        fputs(i ? ",{\"name\":" : "{\"name\":", out);
        cli_put_json(out, function->name);
        fputs(",\"location\":", out);
        cli_put_json(out, function->location);
        fprintf(out, ",\"guess\":%s,\"self\":%" PRIu64 ",\"total\":%" PRIu64 "}",
                function->guess ? "true" : "false", function->self, function->total);
    }
    fputs("]}\n", out);
}
