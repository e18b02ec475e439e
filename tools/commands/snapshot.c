/* ghcdebug snapshot */
#include "cli.h"

#include <ghcdebug/snapshot.h>
#include <unistd.h>

static struct ghcdebug_snapshot_series_opts series = {.size = sizeof series};
static const char *output, *outputs[2];
static char **conditions;
static bool peak, incomplete;

static const struct cli_option options[] = {
    {"output", "The file to write, or - for standard output", "FILE", 'o', .text = &output},
    {"redact", "Leave out strings, numbers and all other values", .flags = &series.flags,
     GHCDEBUG_SNAPSHOT_REDACT},
    {"interval", "Write one now and one per interval, into numbered files", "TIME", 'i',
     .ms = &series.interval_ms},
    {"peak", "Keep the largest heap, until the program ends", .is_set = &peak},
    {"when", "Wait for live=2G, rss=80%, growth=20% or overflow; may be repeated", "CONDITION",
     .texts = &conditions},
    {"samples", "Stop after this many", "N", .count = &series.samples},
    {"keep", "Write numbered files, and keep the first and the latest N", "N",
     .count = &series.keep},
    {0},
};

static struct ghcdebug_error *report(void *context, const struct ghcdebug_snapshot_summary *summary)
{
    struct cli *cli = context;
    bool piped = strcmp(summary->path, "-") == 0;
    g_autofree char *path =
        ghcdebug_escape(piped ? "standard output" : summary->path, GHCDEBUG_SYNTAX_TERMINAL);
    cli_clear_progress();
    if (piped)
        cli->out = stderr;
    if (cli->json)
        cli_put_result(cli, ghcdebug_snapshot_summary_json(summary));
    else
        cli_say("wrote %s (%s): %s closures, %s live", path, CLI_SIZE(summary->file_size),
                CLI_COUNT(summary->count), CLI_SIZE(summary->size));
    if (!summary->complete)
        cli_say("%s is incomplete: %s closures could not be followed; the first: %s", path,
                CLI_COUNT(summary->missed), summary->problem);
    fflush(cli->out);
    incomplete |= !summary->complete;
    return NULL;
}

static struct ghcdebug_error *check_options(const struct cli *cli)
{
    if (!output || !*output)
        return cli_usage_error("name the file to write with -o FILE");
    if (series.interval_ms || *series.when)
        return ghcdebug_snapshot_series_check(output, &series);
    if (series.keep || series.samples > 1)
        return cli_usage_error("%s needs --interval or --when",
                               series.keep ? "--keep" : "--samples");
    if (strcmp(output, "-") != 0)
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

static struct ghcdebug_error *take(struct ghcdebug_target *target)
{
    if (*series.when)
        volunteer_for_oom();
    if (series.interval_ms || *series.when)
        return ghcdebug_snapshot_series(target, output, &series);
    struct ghcdebug_snapshot_opts opts = {.size = sizeof opts, .flags = series.flags};
    struct ghcdebug_snapshot_summary *summary;
    CLI_TRY(ghcdebug_target_snapshot(target, output, &opts, &summary));
    struct ghcdebug_error *err = report(series.context, summary);
    ghcdebug_snapshot_summary_free(summary);
    return err;
}

static int run_snapshot(struct cli *cli)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (peak)
        g_strv_builder_add(builder, "peak");
    for (char **text = conditions; text && *text; text++)
        g_strv_builder_add(builder, *text);
    g_auto(GStrv) when = g_strv_builder_end(builder);
    series.when = (const char *const *)when;
    series.written = report;
    series.context = cli;
    /* At an interval, only numbered files are written. */
    outputs[0] = series.interval_ms && !*when ? NULL : output;
    cli->outputs = outputs;
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = check_options(cli);
    if (!err)
        err = cli_open(cli, 0, &target);
    if (!err)
        err = take(target);
    return cli_close(target, err ? cli_fail(err) : incomplete ? CLI_FAILED : CLI_DONE);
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
    .traits = CLI_REPORTS,
    .run = run_snapshot,
};
