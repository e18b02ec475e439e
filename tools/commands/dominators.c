/* ghcdebug dominators */
#include "graphs.h"

#include <ghcdebug/dominators.h>

/* Each level is two in JSON, and some parsers stop at 100. */
#define DEFAULT_DEPTH 24
#define DEFAULT_TOP 20
#define TABLE_SHARE 100
#define JSON_SHARE 1000

static struct ghcdebug_dominators_opts opts = {
    .size = sizeof opts, .depth = DEFAULT_DEPTH, .limit = DEFAULT_TOP};

static const struct cli_option options[] = {
    {"address", "Show only what this closure retains", "ADDRESS", .address = &opts.address},
    {"depth", "Levels to show, up to 100 (24)", "N", .count = &opts.depth},
    {"top", "Most children of one entry (20)", "N", .count = &opts.limit},
    {"min-size", "Leave out smaller entries (1%; in JSON 0.1%)", "SIZE", .size = &opts.min_size},
    {"ungrouped", "Do not merge alike siblings", .flags = &opts.flags,
     GHCDEBUG_DOMINATORS_UNGROUPED},
    {"unfolded", "Do not fold spines", .flags = &opts.flags, GHCDEBUG_DOMINATORS_UNFOLDED},
    {"raw", CLI_RAW_HELP, .flags = &opts.flags, GHCDEBUG_DOMINATORS_RAW},
    {0},
};

static struct ghcdebug_error *prepare(struct cli *cli)
{
    (void)cli;
    if (opts.depth > GHCDEBUG_MAX_DOMINATOR_DEPTH)
        return cli_usage_error("--depth is at most %d; to see further, use --address",
                               GHCDEBUG_MAX_DOMINATOR_DEPTH);
    return NULL;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 100.0;
}

static void print_entry(FILE *out, const struct ghcdebug_dominator *entry, uint64_t total,
                        int level)
{
    if (!level)
        fprintf(out, "%10s %6s %10s  %-14s %s\n", "RETAINED", "SHARE", "OWN", "ADDRESS",
                "CLOSURES");
    char address[24] = "";
    if (entry->address)
        g_snprintf(address, sizeof address, "0x%" PRIx64, entry->address);
    cli_print(out, "%10s %5.1f%% %10s  %-14s %*s%s\n", CLI_SIZE(entry->retained),
              percent(entry->retained, total), CLI_SIZE(entry->size), address, 2 * level, "",
              entry->text);
    for (uint64_t i = 0; i < entry->child_count; i++)
        print_entry(out, entry->children[i], total, level + 1);
    if (entry->omitted >= opts.min_size)
        fprintf(out, "%10s %5.1f%% %10s  %-14s %*s...\n", CLI_SIZE(entry->omitted),
                percent(entry->omitted, total), "", "", 2 * level + 2, "");
}

static struct ghcdebug_error *choose_min_size(struct cli *cli, struct ghcdebug_graph *graph)
{
    struct ghcdebug_stats whole = ghcdebug_graph_summary(graph)->total;
    if (opts.address)
        CLI_TRY(ghcdebug_graph_retained(graph, opts.address, &whole));
    if (!opts.min_size)
        opts.min_size = MAX((uint64_t)whole.size / (cli->json ? JSON_SHARE : TABLE_SHARE), 1);
    return NULL;
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_graph *graph)
{
    const struct ghcdebug_summary *summary = ghcdebug_graph_summary(graph);
    g_autoptr(ghcdebug_dominators) dominators = NULL;
    CLI_TRY(choose_min_size(cli, graph));
    CLI_TRY(ghcdebug_graph_dominators(graph, &opts, &dominators));
    CLI_REPORT(cli, ghcdebug_dominators_json(dominators),
               print_entry(cli->out, ghcdebug_dominators_top(dominators),
                           (uint64_t)summary->total.size, 0));
    return cli_incomplete(summary->complete, summary->problem);
}

CLI_COMMAND(70) = {
    .name = "dominators",
    .arguments = "TARGET",
    .summary = "Show what would be freed if a closure were gone, as a tree of retained sizes",
    .examples = "It takes 16 to 24 bytes per closure. With --memory-limit it works on disk.\n\n"
                "Examples:\n"
                "  ghcdebug dominators app.sock\n"
                "  ghcdebug dominators --depth 4 --min-size 1M --pid 4100\n"
                "  ghcdebug dominators --address 0x4200104010 --format json heap.snapshot",
    .options = options,
    .traits = CLI_REPORTS,
    .prepare = prepare,
    .on_graph = report,
};
