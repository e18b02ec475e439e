/* ghcdebug leaks */
#include "graphs.h"

#include <ghcdebug/leaks.h>

#define LINE_WIDTH 96
#define INDENT 3

static struct {
    char *top, *min_size, *interval;
} given;

static struct ghcdebug_leaks_opts opts = {.size = sizeof opts};
static struct ghcdebug_leaks *earlier;

#define TEXT G_OPTION_ARG_FILENAME
static const GOptionEntry options[] = {
    {"top", 0, 0, TEXT, &given.top, "How many findings to list (5)", "N"},
    {"min-size", 0, 0, TEXT, &given.min_size, "Least size of a finding, or least growth", "SIZE"},
    {"interval", 'i', 0, TEXT, &given.interval, "Compare one target with itself, this much later",
     "TIME"},
    {0},
};

static void print_paragraph(FILE *out, const char *text)
{
    char *safe = ghcdebug_escape(text, GHCDEBUG_SYNTAX_TERMINAL);
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    free(safe);
    long column = 0;
    for (char **word = words; *word; word++) {
        long width = g_utf8_strlen(*word, -1);
        if (column && column + 1 + width > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = column ? 1 : INDENT;
        fprintf(out, "%*s%s", gap, "", *word);
        column += gap + width;
    }
    fputc('\n', out);
}

static void print_table(FILE *out, const struct ghcdebug_leaks *leaks)
{
    const struct ghcdebug_leaks_overview *summary = ghcdebug_leaks_summary(leaks);
    fprintf(out, "The live heap is %s", CLI_SIZE(summary->size));
    if (earlier)
        fprintf(out, " (%s)", cli_format_growth(summary->growth).text);
    fputs(".\n", out);
    const struct ghcdebug_finding *finding;
    for (size_t i = 0; (finding = ghcdebug_leaks_finding(leaks, i)); i++) {
        fprintf(out, "\n%zu. %s: %s", i + 1, finding->kind, CLI_SIZE(finding->size));
        if (earlier)
            fprintf(out, " (%s)", cli_format_growth(finding->growth).text);
        fputc('\n', out);
        print_paragraph(out, finding->summary);
        cli_print_path(out, finding->path, false, INDENT + 2);
        print_paragraph(out, finding->remedy);
    }
    if (!ghcdebug_leaks_finding(leaks, 0))
        fputs("No findings: nothing in it looks like a leak. If the process grows all the same, "
              "try\n`ghcdebug memory`.\n",
              out);
    if (summary->skipped)
        fprintf(out, "\nNot looked for: %s.\n", summary->skipped);
}

static struct ghcdebug_error *remember(struct cli *cli, struct ghcdebug_graph *graph)
{
    (void)cli;
    return ghcdebug_graph_leaks(graph, &opts, &earlier);
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_graph *graph)
{
    struct ghcdebug_leaks *leaks;
    opts.earlier = earlier;
    CLI_TRY(ghcdebug_graph_leaks(graph, &opts, &leaks));
    cli_clear_progress();
    if (cli->json)
        cli_put_result(cli, ghcdebug_leaks_json(leaks));
    else
        print_table(cli->out, leaks);
    const struct ghcdebug_leaks_overview *summary = ghcdebug_leaks_summary(leaks);
    struct ghcdebug_error *err = cli_incomplete(summary->complete, summary->problem);
    ghcdebug_leaks_free(leaks);
    return err;
}

static struct ghcdebug_error *use_earlier(struct cli *cli, struct ghcdebug_heap *heap)
{
    return cli_with_graph(cli, heap, remember);
}

static struct ghcdebug_error *use_later(struct cli *cli, struct ghcdebug_heap *heap)
{
    return cli_with_graph(cli, heap, report);
}

static int run(struct cli *cli)
{
    struct ghcdebug_error *err = cli_parse_count("--top", given.top, 1, &opts.limit);
    if (!err)
        err = cli_parse_size("--min-size", given.min_size, &opts.min_size);
    if (err)
        return cli_fail(err);
    if (given.min_size)
        opts.min_size = MAX(opts.min_size, 1);
    if (cli->target_count == 1 && !given.interval)
        return cli_with_heap(cli, use_later);
    int status = cli_with_two_heaps(cli, given.interval, use_earlier, use_later);
    ghcdebug_leaks_free(earlier);
    return status;
}

CLI_COMMAND(50) = {
    .name = "leaks",
    .arguments = "TARGET [LATER]",
    .summary = "Name the likeliest leaks, who holds them, and the usual remedy.",
    .examples = "With two heaps it lists only what grew, and ranks by growth.\n\n"
                "Examples:\n"
                "  ghcdebug leaks app.sock\n"
                "  ghcdebug leaks --interval 60 --pid 4100\n"
                "  ghcdebug leaks --format json monday.snapshot tuesday.snapshot",
    .options = options,
    .least_targets = 1,
    .most_targets = 2,
    .traits = CLI_REPORTS,
    .run = run,
};
