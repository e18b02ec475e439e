/* ghcdebug export */
#include "cli.h"

#include <ghcdebug/export.h>

static struct {
    char **outputs;
    char *format, *by;
    gboolean contents;
} given;
static struct ghcdebug_export_opts opts = {.size = sizeof opts};

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &given.outputs,
     "Write this file, or - for standard output; may be repeated", "FILE"},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &given.format, "If not by the extension: {export}",
     "FORMAT"},
    {"by", 0, 0, G_OPTION_ARG_FILENAME, &given.by, "dominator (the default) or cost-centre", "KEY"},
    {"contents", 0, 0, G_OPTION_ARG_NONE, &given.contents,
     "Quote values from the heap, in files that only you can read", NULL},
    {0},
};

static struct ghcdebug_error *read_options(const struct cli *cli)
{
    opts.paths = (const char *const *)given.outputs;
    opts.flags = given.contents ? GHCDEBUG_EXPORT_CONTENTS : 0;
    /* As on every command, "json" asks for JSON, which here is speedscope's. */
    opts.format = g_strcmp0(given.format, "json") == 0 ? "speedscope" : given.format;
    if (g_strcmp0(given.by, "cost-centre") == 0)
        opts.by = GHCDEBUG_EXPORT_BY_COST_CENTRE;
    else if (given.by && strcmp(given.by, "dominator") != 0)
        return cli_usage_error("--by takes dominator or cost-centre, not '%s'", given.by);
    static const char *const standard_output[] = {"-", NULL};
    if (!opts.paths && opts.format)
        opts.paths = standard_output;
    if (opts.paths && cli->targets[0].command && g_strv_contains(opts.paths, "-"))
        return cli_usage_error("standard output is the command's; name a file with -o");
    return ghcdebug_export_check(&opts);
}

static struct ghcdebug_error *export(struct cli *cli, struct ghcdebug_heap *heap)
{
    (void)cli;
    return ghcdebug_heap_export(heap, &opts);
}

static int run(struct cli *cli)
{
    struct ghcdebug_error *err = read_options(cli);
    return err ? cli_fail(err) : cli_with_heap(cli, export);
}

CLI_COMMAND(140) = {
    .name = "export",
    .arguments = "TARGET -o FILE",
    .summary = "Write the heap as a flame graph, or as one page for a bug report",
    .examples = "Examples:\n"
                "  ghcdebug export --pid 4242 -o report.html\n"
                "  ghcdebug export heap.snapshot -o heap.speedscope.json -o heap.pb.gz\n"
                "  ghcdebug export app.sock --by cost-centre -o heap.folded\n",
    .options = options,
    .least_targets = 1,
    .most_targets = 1,
    .run = run,
};
