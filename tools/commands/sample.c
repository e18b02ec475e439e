/* ghcdebug sample */
#include "cli.h"

#include <errno.h>
#include <ghcdebug/sample.h>
#include <unistd.h>

#define TABLE_ROWS 25

static struct ghcdebug_sample_opts opts = {.size = sizeof opts};
static uint64_t top;
static const char *format;
static char **paths;

enum layout {
    TABLE,
    JSON,
    STACKS
};

struct output {
    const char *path; /* "-" is standard output, and NULL wherever our table goes. */
    enum layout layout;
    enum ghcdebug_stacks_format stacks;
};

static bool is_file(const struct output *output)
{
    return output->path && strcmp(output->path, "-") != 0;
}

static struct ghcdebug_error *name_format(const char *name, struct output *output)
{
    output->layout = strcmp(name, "table") == 0 ? TABLE : strcmp(name, "json") == 0 ? JSON : STACKS;
    struct ghcdebug_error *unknown =
        output->layout == STACKS ? ghcdebug_parse_stacks_format(name, NULL, &output->stacks) : NULL;
    if (!unknown)
        return NULL;
    ghcdebug_error_free(unknown);
    g_autofree char *names = ghcdebug_format_names(GHCDEBUG_FORMAT_STACKS);
    return cli_usage_error("--format takes table, json, %s, not '%s'", names, name);
}

/* A file goes by its extension, and else by --format. */
static struct ghcdebug_error *choose_format(struct output *output)
{
    if (!is_file(output))
        return name_format(format ? format : "table", output);
    output->layout = STACKS;
    struct ghcdebug_error *unknown =
        ghcdebug_parse_stacks_format(NULL, output->path, &output->stacks);
    if (!unknown)
        return NULL;
    g_autofree char *lower = g_ascii_strdown(output->path, -1);
    const char *name = g_str_has_suffix(lower, ".json")  ? "json"
                       : g_str_has_suffix(lower, ".txt") ? "table"
                                                         : format;
    if (!name)
        return unknown;
    ghcdebug_error_free(unknown);
    return name_format(name, output);
}

static struct ghcdebug_error *add_output(const struct cli *cli, const char *path, GArray *outputs)
{
    struct output output = {.path = path};
    CLI_TRY(choose_format(&output));
    if (path && is_file(&output)) {
        /* Better now than after an hour of sampling. */
        CLI_TRY(ghcdebug_output_check(path));
    } else if (output.layout == STACKS) {
        if (!path && cli->targets[0].command)
            return cli_usage_error("standard output is the command's; give -o FILE for --format %s",
                                   format);
        if (output.stacks == GHCDEBUG_STACKS_PPROF && isatty(STDOUT_FILENO))
            return cli_usage_error("--format pprof is not for a terminal; give -o FILE.pb.gz");
        output.path = "-";
    }
    g_array_append_val(outputs, output);
    return NULL;
}

/* Beside files, a person gets the table, unless --format asks for something that none of them is.
 */
static struct ghcdebug_error *read_outputs(const struct cli *cli, GArray *outputs)
{
    struct output asked = {0};
    CLI_TRY(choose_format(&asked));
    bool served = false;
    for (char **path = paths; path && *path; path++) {
        CLI_TRY(add_output(cli, *path, outputs));
        const struct output *added = &g_array_index(outputs, struct output, outputs->len - 1);
        served |= added->layout == asked.layout &&
                  (asked.layout != STACKS || added->stacks == asked.stacks);
    }
    return served ? NULL : add_output(cli, NULL, outputs);
}

/* The library refuses these too, but only once a command has been launched. */
static struct ghcdebug_error *refuse_options(const struct ghcdebug_target_opts *target)
{
    const char *option = target->flags & GHCDEBUG_TARGET_GC      ? "--gc"
                         : target->flags & GHCDEBUG_TARGET_PAUSE ? "--pause"
                         : target->max_pause_ms                  ? "--max-pause"
                         : target->threads                       ? "--threads"
                                                                 : NULL;
    return option
               ? cli_usage_error("%s does not work on a time profile, which reads no heap", option)
               : NULL;
}

static struct ghcdebug_error *read_request(const struct cli *cli, GArray *outputs)
{
    if (cli->targets[0].name)
        return cli_usage_error("%s cannot be sampled, as that takes a running process; give --pid "
                               "N or -- COMMAND",
                               cli->targets[0].name);
    CLI_TRY(refuse_options(&cli->opts));
    CLI_TRY(ghcdebug_check_sample_opts(&opts));
    return read_outputs(cli, outputs);
}

static double percent(const struct ghcdebug_time_summary *summary, uint64_t samples)
{
    return 100.0 * (double)samples / (double)summary->samples;
}

static void print_summary(FILE *out, const struct ghcdebug_time_summary *summary)
{
    cli_print(out, "%s (pid %" PRId64 "): %s sample%s in %.1f s\n", summary->program, summary->pid,
              CLI_COUNT(summary->samples), summary->samples == 1 ? "" : "s",
              (double)summary->duration_ns / 1e9);
    const char *const kinds[] = {"Haskell", "collector", "foreign calls", "runtime",
                                 "other threads"};
    const uint64_t counts[] = {summary->haskell, summary->collector, summary->foreign,
                               summary->runtime, summary->other};
    for (size_t i = 0, shown = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (counts[i])
            fprintf(out, "%s%s %.1f%%", shown++ ? ", " : "", kinds[i], percent(summary, counts[i]));
    }
    fputc('\n', out);
}

static void print_function(FILE *out, const struct ghcdebug_time_summary *summary,
                           const struct ghcdebug_time_function *function)
{
    cli_print(out, "%5.1f%%  %5.1f%%  %9s  %s%s%s\n", percent(summary, function->self),
              percent(summary, function->total), CLI_COUNT(function->self), function->name,
              function->location ? "  " : "", function->location ? function->location : "");
}

static void print_account(FILE *out, const struct ghcdebug_time_profile *profile)
{
    const struct ghcdebug_time_summary *summary = ghcdebug_time_profile_summary(profile);
    print_summary(out, summary);
    fputs("\n  self   total    samples  function\n", out);
    size_t count = 0, rows = top ? top : TABLE_ROWS;
    const struct ghcdebug_time_function *function;
    for (; (function = ghcdebug_time_profile_function(profile, count)); count++) {
        if (count < rows)
            print_function(out, summary, function);
    }
    if (count > rows)
        fprintf(out, "and %s more; see --top\n", CLI_COUNT(count - rows));
}

static struct ghcdebug_error *write_output(const struct cli *cli,
                                           const struct ghcdebug_time_profile *profile,
                                           const struct output *output)
{
    if (output->layout == STACKS)
        return ghcdebug_stacks_write(ghcdebug_time_profile_stacks(profile), output->stacks,
                                     output->path);
    CLI_TRY(is_file(output) ? ghcdebug_output_check(output->path) : NULL);
    FILE *out = is_file(output) ? fopen(output->path, "we") : output->path ? stdout : cli->out;
    g_autofree char *json =
        output->layout == JSON ? ghcdebug_time_profile_json(profile, top) : NULL;
    if (out && json)
        fprintf(out, "%s\n", json);
    else if (out)
        print_account(out, profile);
    bool failed = !out || fflush(out) || ferror(out);
    if (!is_file(output) || (out && fclose(out) == 0 && !failed))
        return NULL;
    return cli_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", output->path, g_strerror(errno));
}

/* What is too little to change a reading of the profile is left to the JSON. */
static void say_what_is_missing(const struct ghcdebug_time_summary *summary)
{
    if (summary->advice)
        cli_say("%" PRIu64 " of %" PRIu64 " samples are in code that the binary does not name (~ "
                "marks a guess from the next symbol); %s",
                summary->guessed, summary->samples, summary->advice);
    if (summary->truncated * 100 > summary->samples)
        cli_say("%" PRIu64 " of %" PRIu64 " stacks lack their outer frames, and are shown under "
                "(truncated)",
                summary->truncated, summary->samples);
    if (summary->skipped * summary->period_ns * 10 > summary->duration_ns)
        cli_say("%.1f s went unsampled, as the machine was too busy for this --rate",
                (double)(summary->skipped * summary->period_ns) / 1e9);
}

static int report(const struct cli *cli, GArray *outputs,
                  const struct ghcdebug_time_profile *profile)
{
    const struct ghcdebug_time_summary *summary = ghcdebug_time_profile_summary(profile);
    if (!summary->samples) {
        cli_say("no sample was taken: no thread of %s was seen running in %.2f s; sample for "
                "longer, or while it has work to do",
                summary->program, (double)summary->duration_ns / 1e9);
        return CLI_FAILED;
    }
    cli_clear_progress();
    int status = CLI_DONE;
    for (guint i = 0; i < outputs->len; i++) {
        const struct output *output = &g_array_index(outputs, struct output, i);
        if (cli_fail(write_output(cli, profile, output)))
            status = CLI_FAILED;
    }
    say_what_is_missing(summary);
    if (summary->problem)
        cli_say("sampling ended early: %s", summary->problem);
    return summary->problem ? CLI_FAILED : status;
}

static int run(struct cli *cli)
{
    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(struct output));
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_time_profile *profile = NULL;
    cli->outputs = (const char *const *)paths;
    struct ghcdebug_error *err = read_request(cli, outputs);
    if (!err)
        err = cli_open(cli, 0, &target);
    if (!err && cli->targets[0].pid && !opts.duration_ms && !opts.samples)
        cli_say("sampling until Ctrl-C, or until the program ends");
    if (!err)
        err = ghcdebug_target_sample(target, &opts, &profile);
    int status = err ? cli_fail(err) : report(cli, outputs, profile);
    ghcdebug_time_profile_free(profile);
    return cli_close(target, status);
}

static const struct cli_option options[] = {
    {"rate", "Samples a second of each running thread (100)", "HZ", .count = &opts.rate},
    {"duration", "Stop sampling after this long", "TIME", .ms = &opts.duration_ms},
    {"samples", "Stop sampling after this many", "N", .count = &opts.samples},
    {"top", "Functions to list (25; in JSON, all)", "N", .count = &top},
    {"format", "", "FORMAT", .text = &format, .choices = "table (the default), json, {stacks}"},
    {"output", "Write a .speedscope.json, .pb.gz, .folded, .json or .txt", "FILE", 'o',
     .texts = &paths},
    {0},
};

CLI_COMMAND(150) = {
    .name = "sample",
    .arguments = "TARGET",
    .summary = "Show where a running program's time goes, with no -prof",
    .examples = "Examples:\n"
                "  ghcdebug sample --pid 41 --duration 10\n"
                "  ghcdebug sample -o app.speedscope.json -- ./app input.txt\n"
                "  ghcdebug sample -o ghc.pb.gz -- ghc -fplugin=MyPlugin Main.hs\n",
    .options = options,
    .traits = CLI_PROCESS_ONLY,
    .run = run,
};
