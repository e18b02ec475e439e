/* ghcdebug export */
#include "graphs.h"

#include <ghcdebug/export.h>

static char **outputs;
static const char *format, *by;
static uint64_t interval_ms;
static struct ghcdebug_export_opts opts = {.size = sizeof opts};
static struct ghcdebug_export_baseline *baseline;

static const struct cli_option options[] = {
    {"output", "Write this file, or - for standard output; may be repeated", "FILE", 'o',
     .texts = &outputs},
    {"format", "If not by the extension: ", "FORMAT", .text = &format, .choices = "{export}"},
    {"by", "", "KEY", .text = &by, .choices = "dominator (the default) or cost-centre"},
    {"contents", "Quote values from the heap, in files that only you can read",
     .flags = &opts.flags, GHCDEBUG_EXPORT_CONTENTS},
    {"interval", "Compare one target with itself, this much later", "TIME", 'i',
     .ms = &interval_ms},
    {0},
};

static bool compares(const struct cli *cli)
{
    return cli->target_count == 2 || interval_ms;
}

static struct ghcdebug_error *prepare(struct cli *cli)
{
    opts.paths = (const char *const *)outputs;
    /* As on every command, "json" asks for JSON, which here is speedscope's. */
    opts.format = g_strcmp0(format, "json") == 0 ? "speedscope" : format;
    if (g_strcmp0(by, "cost-centre") == 0)
        opts.by = GHCDEBUG_EXPORT_BY_COST_CENTRE;
    else if (by && strcmp(by, "dominator") != 0)
        return cli_usage_error("--by takes dominator or cost-centre, not '%s'", by);
    static const char *const standard_output[] = {"-", NULL};
    if (!opts.paths && opts.format)
        opts.paths = standard_output;
    cli->outputs = opts.paths;
    if (opts.paths && (cli->targets[0].command || cli->targets[1].command) &&
        g_strv_contains(opts.paths, "-"))
        return cli_usage_error("standard output is the command's; name a file with -o");
    return compares(cli) ? ghcdebug_export_baseline_check(&opts) : ghcdebug_export_check(&opts);
}

static struct ghcdebug_error *export(struct cli *cli, struct ghcdebug_heap *heap)
{
    if (compares(cli) && !baseline)
        return ghcdebug_heap_export_baseline(heap, &opts, &baseline);
    opts.baseline = baseline;
    return ghcdebug_heap_export(heap, &opts);
}

static int run(struct cli *cli)
{
    int status = compares(cli) ? cli_with_heaps(cli, interval_ms, 2, export, NULL)
                               : cli_with_heap(cli, export);
    ghcdebug_export_baseline_free(baseline);
    return status;
}

CLI_COMMAND(140) = {
    .name = "export",
    .arguments = "TARGET [LATER] -o FILE",
    .summary = "Write the heap as a flame graph, or as one page for a bug report",
    .examples = "Examples:\n"
                "  ghcdebug export --pid 4242 -o report.html\n"
                "  ghcdebug export monday.snapshot tuesday.snapshot -o growth.html\n"
                "  ghcdebug export heap.snapshot -o heap.speedscope.json -o heap.pb.gz\n"
                "  ghcdebug export app.sock --by cost-centre -o heap.folded\n",
    .options = options,
    .traits = CLI_TWO_TARGETS,
    .prepare = prepare,
    .run = run,
};
