/* ghcdebug diff */
#include "graphs.h"

#define DEFAULT_TOP 10

static const char *by_name;
static uint64_t top, interval_ms;
static struct ghcdebug_retainers_opts opts = {.size = sizeof opts};

static const struct cli_option options[] = {
    {"by", "The keys, as for a census", "KEY", .text = &by_name},
    {"top", "How many paths to list, and in a table how many keys (10)", "N", .count = &top},
    {"interval", "Compare one target with itself, this much later", "TIME", 'i',
     .ms = &interval_ms},
    {"raw", CLI_RAW_HELP, .flags = &opts.flags, GHCDEBUG_RETAINERS_RAW},
    {0},
};

static struct {
    enum ghcdebug_by by;
    struct ghcdebug_census *before, *after, *growth;
    struct ghcdebug_baseline *baseline;
    struct ghcdebug_retainers *paths;
} diff;

static int64_t size_in(const struct ghcdebug_census *census, const char *key)
{
    const struct ghcdebug_entry *entry = ghcdebug_census_find(census, key);
    return entry ? entry->stats.size : 0;
}

/* Entries run from most growth to most loss, so the greatest changes are at the two ends. */
static void print_keys(FILE *out)
{
    size_t length = ghcdebug_census_length(diff.growth), grown = 0, shrunk = length;
    while (grown < shrunk && grown + length - shrunk < opts.limit) {
        if (ghcdebug_census_entry(diff.growth, grown)->stats.size >=
            -ghcdebug_census_entry(diff.growth, shrunk - 1)->stats.size)
            grown++;
        else
            shrunk--;
    }
    fprintf(out, "\n%11s %12s %10s %10s  %s\n", "GROWTH", "CLOSURES", "BEFORE", "AFTER", "KEY");
    for (size_t i = 0; i < length; i++) {
        const struct ghcdebug_entry *entry = ghcdebug_census_entry(diff.growth, i);
        if (i == grown && grown < shrunk)
            fprintf(out, "%48s(%s more)\n", "", CLI_COUNT(shrunk - grown));
        if (i >= grown && i < shrunk)
            continue;
        cli_print(out, "%11s %12s %10s %10s  %s\n", cli_format_growth(entry->stats.size).text,
                  CLI_COUNT(entry->stats.count), CLI_SIZE(size_in(diff.before, entry->key)),
                  CLI_SIZE(size_in(diff.after, entry->key)), entry->key);
    }
}

static void print_table(FILE *out)
{
    int64_t before = ghcdebug_census_summary(diff.before)->total.size;
    int64_t after = ghcdebug_census_summary(diff.after)->total.size;
    fprintf(out, "The live heap went from %s to %s (%s).\n", CLI_SIZE(before), CLI_SIZE(after),
            cli_format_growth(after - before).text);
    if (ghcdebug_census_length(diff.growth))
        print_keys(out);
    const struct ghcdebug_path *path;
    for (size_t i = 0; (path = ghcdebug_retainers_path(diff.paths, i)); i++) {
        /* Beside a real leak, such paths are noise. */
        if (!top && path->growth < ghcdebug_retainers_path(diff.paths, 0)->growth / 100)
            break;
        fprintf(out, "%s\n%zu. %s, to %s\n", i ? "" : "\nThe paths that grew:\n", i + 1,
                cli_format_growth(path->growth).text, CLI_SIZE(path->size));
        cli_print_path(out, path, opts.flags & GHCDEBUG_RETAINERS_RAW, 3);
    }
}

static struct ghcdebug_error *look(struct cli *cli, struct ghcdebug_heap *heap)
{
    (void)cli;
    g_autoptr(ghcdebug_graph) graph = NULL;
    struct ghcdebug_census_opts census = {.size = sizeof census, .by = diff.by};
    CLI_TRY(ghcdebug_heap_detach(heap));
    CLI_TRY(ghcdebug_heap_census(heap, &census, diff.before ? &diff.after : &diff.before));
    CLI_TRY(ghcdebug_heap_graph(heap, &graph));
    opts.baseline = diff.baseline;
    return diff.baseline ? ghcdebug_graph_retainers(graph, &opts, &diff.paths)
                         : ghcdebug_graph_baseline(graph, &opts, &diff.baseline);
}

static struct ghcdebug_error *report(struct cli *cli)
{
    diff.growth = ghcdebug_census_new();
    CLI_TRY(ghcdebug_census_merge(diff.growth, diff.after));
    ghcdebug_census_subtract(diff.growth, diff.before);
    CLI_REPORT(cli, ghcdebug_diff_json(diff.growth, diff.after, diff.paths), print_table(cli->out));
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(diff.growth);
    return cli_incomplete(summary->complete, summary->problem);
}

static int run(struct cli *cli)
{
    opts.limit = top ? top : DEFAULT_TOP;
    struct ghcdebug_error *err = by_name ? ghcdebug_parse_by(by_name, &diff.by) : NULL;
    int status = err ? cli_fail(err) : cli_with_heaps(cli, interval_ms, 2, look, report);
    ghcdebug_census_free(diff.before);
    ghcdebug_census_free(diff.after);
    ghcdebug_census_free(diff.growth);
    ghcdebug_baseline_free(diff.baseline);
    ghcdebug_retainers_free(diff.paths);
    return status;
}

CLI_COMMAND(80) = {
    .name = "diff",
    .arguments = "TARGET LATER",
    .summary = "Show what grew between two heaps, by key and by retaining path",
    .examples = "Examples:\n"
                "  ghcdebug diff monday.snapshot tuesday.snapshot\n"
                "  ghcdebug diff --by module monday.snapshot app.sock\n"
                "  ghcdebug diff --interval 60 --pid 4100",
    .options = options,
    .traits = CLI_TWO_TARGETS | CLI_REPORTS,
    .run = run,
};
