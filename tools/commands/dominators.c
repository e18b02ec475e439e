/* ghcdebug dominators */
#include "graphs.h"

#include <ghcdebug/dominators.h>

/* Each level is two in JSON, and some parsers stop at 100. */
#define DEFAULT_DEPTH 24
#define DEFAULT_TOP 20
#define TABLE_SHARE 100
#define JSON_SHARE 1000

static struct {
    char *address, *depth, *top, *min_size;
    gboolean ungrouped, unfolded, raw;
} given;

static struct ghcdebug_dominators_opts opts = {
    .size = sizeof opts, .depth = DEFAULT_DEPTH, .limit = DEFAULT_TOP};

#define TEXT G_OPTION_ARG_FILENAME
static const GOptionEntry options[] = {
    {"address", 0, 0, TEXT, &given.address, "Show only what this closure retains", "ADDRESS"},
    {"depth", 0, 0, TEXT, &given.depth, "Levels to show, up to 100 (24)", "N"},
    {"top", 0, 0, TEXT, &given.top, "Most children of one entry (20)", "N"},
    {"min-size", 0, 0, TEXT, &given.min_size, "Leave out smaller entries (1%; in JSON 0.1%)",
     "SIZE"},
    {"ungrouped", 0, 0, G_OPTION_ARG_NONE, &given.ungrouped, "Do not merge alike siblings", NULL},
    {"unfolded", 0, 0, G_OPTION_ARG_NONE, &given.unfolded, "Do not fold spines", NULL},
    CLI_RAW_OPTION(&given.raw),
    {0},
};

static struct ghcdebug_error *read_options(void)
{
    CLI_TRY(cli_parse_address("--address", given.address, &opts.address));
    CLI_TRY(cli_parse_count("--depth", given.depth, 1, &opts.depth));
    CLI_TRY(cli_parse_count("--top", given.top, 1, &opts.limit));
    CLI_TRY(cli_parse_size("--min-size", given.min_size, &opts.min_size));
    if (opts.depth > GHCDEBUG_MAX_DOMINATOR_DEPTH)
        return cli_usage_error("--depth is at most %d; to see further, use --address",
                               GHCDEBUG_MAX_DOMINATOR_DEPTH);
    opts.flags = (given.ungrouped ? GHCDEBUG_DOMINATORS_UNGROUPED : 0) |
                 (given.unfolded ? GHCDEBUG_DOMINATORS_UNFOLDED : 0) |
                 (given.raw ? GHCDEBUG_DOMINATORS_RAW : 0);
    return NULL;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 100.0;
}

static void print_entry(FILE *out, const struct ghcdebug_dominator *entry, uint64_t total,
                        int level)
{
    char address[24] = "";
    if (entry->address)
        g_snprintf(address, sizeof address, "0x%" PRIx64, entry->address);
    fprintf(out, "%10s %5.1f%% %10s  %-14s %*s", CLI_SIZE(entry->retained),
            percent(entry->retained, total), CLI_SIZE(entry->size), address, 2 * level, "");
    cli_put_text(out, entry->text);
    fputc('\n', out);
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
    if (!given.min_size)
        opts.min_size = (uint64_t)whole.size / (cli->json ? JSON_SHARE : TABLE_SHARE);
    opts.min_size = MAX(opts.min_size, 1);
    return NULL;
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_graph *graph)
{
    const struct ghcdebug_summary *summary = ghcdebug_graph_summary(graph);
    struct ghcdebug_dominators *dominators;
    CLI_TRY(choose_min_size(cli, graph));
    CLI_TRY(ghcdebug_graph_dominators(graph, &opts, &dominators));
    const struct ghcdebug_dominator *top = ghcdebug_dominators_top(dominators);
    cli_clear_progress();
    if (cli->json) {
        cli_put_result(cli, ghcdebug_dominators_json(dominators));
    } else {
        fprintf(cli->out, "%10s %6s %10s  %-14s %s\n", "RETAINED", "SHARE", "OWN", "ADDRESS",
                "CLOSURES");
        print_entry(cli->out, top, (uint64_t)summary->total.size, 0);
    }
    ghcdebug_dominators_free(dominators);
    return cli_incomplete(summary->complete, summary->problem);
}

static struct ghcdebug_error *use_heap(struct cli *cli, struct ghcdebug_heap *heap)
{
    return cli_with_graph(cli, heap, report);
}

static int run(struct cli *cli)
{
    struct ghcdebug_error *err = read_options();
    return err ? cli_fail(err) : cli_with_heap(cli, use_heap);
}

CLI_COMMAND(70) = {
    .name = "dominators",
    .arguments = "TARGET",
    .summary = "Show what would be freed if a closure were gone, as a tree of retained sizes.",
    .examples = "It takes up to 24 bytes per closure. With --memory-limit it works on disk.\n\n"
                "Examples:\n"
                "  ghcdebug dominators app.sock\n"
                "  ghcdebug dominators --depth 4 --min-size 1M --pid 4100\n"
                "  ghcdebug dominators --address 0x4200104010 --format json heap.snapshot",
    .options = options,
    .least_targets = 1,
    .most_targets = 1,
    .traits = CLI_REPORTS,
    .run = run,
};
