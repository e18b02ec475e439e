/* ghcdebug snapshot */
#include "cli.h"

#include <ghcdebug/snapshot.h>
#include <unistd.h>

static struct {
    char *output, *interval, *samples, *keep;
    char **when;
    gboolean redact, peak;
} given;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &given.output,
     "The file to write, or - for standard output", "FILE"},
    {"redact", 0, 0, G_OPTION_ARG_NONE, &given.redact,
     "Leave out strings, numbers and all other values", NULL},
    {"interval", 'i', 0, G_OPTION_ARG_FILENAME, &given.interval,
     "Write one now and one per interval, into numbered files", "TIME"},
    {"peak", 0, 0, G_OPTION_ARG_NONE, &given.peak, "Keep the largest heap, until the program ends",
     NULL},
    {"when", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.when,
     "Wait for live=2G, rss=80%, growth=20% or overflow; may be repeated", "CONDITION"},
    {"samples", 0, 0, G_OPTION_ARG_FILENAME, &given.samples, "Stop after this many", "N"},
    {"keep", 0, 0, G_OPTION_ARG_FILENAME, &given.keep,
     "Write numbered files, and keep the first and the latest N", "N"},
    {0},
};

struct run {
    struct cli *cli;
    bool incomplete;
};

static struct ghcdebug_error *report(void *context, const struct ghcdebug_snapshot_summary *summary)
{
    struct run *run = context;
    bool piped = strcmp(summary->path, "-") == 0;
    g_autofree char *path =
        ghcdebug_escape(piped ? "standard output" : summary->path, GHCDEBUG_SYNTAX_TERMINAL);
    cli_clear_progress();
    if (piped)
        run->cli->out = stderr;
    if (run->cli->json)
        cli_put_result(run->cli, ghcdebug_snapshot_summary_json(summary));
    else
        cli_say("wrote %s (%s): %s closures, %s live", path,
                ghcdebug_format_size((int64_t)summary->file_size).text,
                ghcdebug_format_count((int64_t)summary->count).text,
                ghcdebug_format_size((int64_t)summary->size).text);
    if (!summary->complete)
        cli_say("%s is incomplete: %s closures could not be followed; the first: %s", path,
                ghcdebug_format_count((int64_t)summary->missed).text, summary->problem);
    fflush(run->cli->out);
    run->incomplete |= !summary->complete;
    return NULL;
}

static struct ghcdebug_error *read_options(const struct cli *cli,
                                           struct ghcdebug_snapshot_series_opts *opts)
{
    CLI_TRY(cli_parse_seconds("--interval", given.interval, &opts->interval_ms));
    CLI_TRY(cli_parse_count("--samples", given.samples, 1, &opts->samples));
    CLI_TRY(cli_parse_count("--keep", given.keep, 1, &opts->keep));
    if (!given.output || !*given.output)
        return cli_usage_error("name the file to write with -o FILE");
    if (given.interval || *opts->when)
        return ghcdebug_snapshot_series_check(given.output, opts);
    if (given.keep || opts->samples > 1)
        return cli_usage_error("%s needs --interval or --when",
                               given.keep ? "--keep" : "--samples");
    if (strcmp(given.output, "-") != 0)
        return NULL;
    if (cli->targets[0].command)
        return cli_usage_error("-o - does not work with a command, which has standard output");
    if (isatty(STDOUT_FILENO))
        return cli_usage_error("a snapshot is binary; redirect standard output, or give -o FILE");
    return NULL;
}

/* If memory runs out all the same, the kernel is to kill us and not the program. A launched
 * command would inherit this, so it comes after the launch. */
static void volunteer_for_oom(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

static struct ghcdebug_error *take(struct ghcdebug_target *target,
                                   const struct ghcdebug_snapshot_series_opts *series)
{
    if (*series->when)
        volunteer_for_oom();
    if (given.interval || *series->when)
        return ghcdebug_snapshot_series(target, given.output, series);
    struct ghcdebug_snapshot_opts opts = {.size = sizeof opts, .flags = series->flags};
    struct ghcdebug_snapshot_summary *summary;
    CLI_TRY(ghcdebug_target_snapshot(target, given.output, &opts, &summary));
    struct ghcdebug_error *err = report(series->context, summary);
    ghcdebug_snapshot_summary_free(summary);
    return err;
}

static int run_snapshot(struct cli *cli)
{
    struct run run = {.cli = cli};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (given.peak)
        g_strv_builder_add(builder, "peak");
    for (char **text = given.when; text && *text; text++)
        g_strv_builder_add(builder, *text);
    g_auto(GStrv) when = g_strv_builder_end(builder);
    struct ghcdebug_snapshot_series_opts opts = {
        .size = sizeof opts,
        .flags = given.redact ? GHCDEBUG_SNAPSHOT_REDACT : 0,
        .written = report,
        .context = &run,
        .when = (const char *const *)when,
    };
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = read_options(cli, &opts);
    if (!err)
        err = cli_open(cli, 0, &target);
    if (!err)
        err = take(target, &opts);
    return cli_close(target, err ? cli_fail(err) : run.incomplete ? CLI_FAILED : CLI_DONE);
}

CLI_COMMAND(20) = {
    .name = "snapshot",
    .arguments = "TARGET -o FILE",
    .summary = "Save the live heap to a file that every command can open",
    .examples = "Examples:\n"
                "  ghcdebug snapshot /tmp/ghc-debug.sock -o heap.snapshot\n"
                "  ghcdebug snapshot --pid 4321 --redact -o report.snapshot\n"
                "  ghcdebug snapshot --pid 4321 --interval 10m --keep 3 -o heap.snapshot\n"
                "  ghcdebug snapshot --pid 4321 --when rss=80% -o heap.snapshot\n"
                "  ghcdebug snapshot --peak -o peak.snapshot -- pandoc book.md -o book.html\n"
                "  ssh server ghcdebug snapshot --pid 4321 -o - > heap.snapshot\n"
                "  ghcdebug snapshot from-ghc-debug.xz -o heap.snapshot\n",
    .options = options,
    .least_targets = 1,
    .most_targets = 1,
    .traits = CLI_REPORTS,
    .run = run_snapshot,
};
