/* ghcdebug leaks */
#include "graphs.h"

#include <ghcdebug/leaks.h>

#define LINE_WIDTH 96
#define INDENT 3

static uint64_t interval_ms, samples;
static bool raw;

static struct ghcdebug_leaks_opts opts = {.size = sizeof opts, .flags = GHCDEBUG_LEAKS_SERIES};
static struct ghcdebug_leaks *latest;

static const struct cli_option options[] = {
    {"top", "How many findings to list (5)", "N", .count = &opts.limit},
    {"min-size", "Least size of a finding, or least growth", "SIZE", .size = &opts.min_size},
    {"interval", "Compare one target with itself, this much later", "TIME", 'i',
     .ms = &interval_ms},
    {"samples", "How many heaps to take at that interval (2)", "N", 'n', .count = &samples},
    {"raw", CLI_RAW_HELP, .is_set = &raw},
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

static void print_size(FILE *out, uint64_t size, int64_t growth)
{
    fputs(CLI_SIZE(size), out);
    if (ghcdebug_leaks_summary(latest)->heaps > 1)
        fprintf(out, " (%s)", cli_format_growth(growth).text);
}

static void print_finding(FILE *out, const struct ghcdebug_finding *finding)
{
    fprintf(out, "%s: ", finding->kind);
    print_size(out, finding->size, finding->growth);
    fputc('\n', out);
    print_paragraph(out, finding->summary);
    cli_print_path(out, finding->path, raw, INDENT + 2);
    print_paragraph(out, finding->remedy);
}

static void print_lists(FILE *out)
{
    const struct ghcdebug_finding *item;
    for (size_t i = 0; (item = ghcdebug_leaks_finding(latest, i)); i++) {
        fprintf(out, "\n%zu. ", i + 1);
        print_finding(out, item);
    }
    for (size_t i = 0; (item = ghcdebug_leaks_settled(latest, i)); i++) {
        fputs(i ? "\n-  " : "\nNot growing steadily:\n\n-  ", out);
        print_finding(out, item);
    }
    for (size_t i = 0; (item = ghcdebug_leaks_largest(latest, i)); i++) {
        fputs(i ? "-  " : "\nThe largest data that shows no sign of a fault:\n-  ", out);
        print_size(out, item->size, item->growth);
        fputc('\n', out);
        print_paragraph(out, item->summary);
    }
}

static void print_table(FILE *out)
{
    const struct ghcdebug_leaks_overview *summary = ghcdebug_leaks_summary(latest);
    fputs("The live heap is ", out);
    print_size(out, summary->size, summary->growth);
    if (summary->heaps > 2)
        fprintf(out, ", over %s heaps", CLI_COUNT(summary->heaps));
    fputs(".\n", out);
    if (!ghcdebug_leaks_finding(latest, 0))
        fputs(summary->heaps > 1
                  ? "No findings: nothing in it goes on growing. If the process does, "
                    "try `ghcdebug memory`.\n"
                  : "No findings: one heap shows no fault. To see what grows, give "
                    "--interval or a later heap.\n",
              out);
    print_lists(out);
    if (summary->skipped)
        fprintf(out, "\nNot looked for: %s.\n", summary->skipped);
}

/* A series that is cut short still tells what it saw. */
static struct ghcdebug_error *report(struct cli *cli)
{
    const struct ghcdebug_leaks_overview *summary = ghcdebug_leaks_summary(latest);
    if (summary->heaps < samples)
        cli_say("the run ended after %s heaps", CLI_COUNT(summary->heaps));
    CLI_REPORT(cli, ghcdebug_leaks_json(latest), print_table(cli->out));
    return cli_incomplete(summary->complete, summary->problem);
}

static struct ghcdebug_error *look(struct cli *cli, struct ghcdebug_heap *heap)
{
    (void)cli;
    g_autoptr(ghcdebug_graph) graph = NULL;
    struct ghcdebug_leaks *leaks;
    opts.earlier = latest;
    CLI_TRY(cli_graph_of(heap, &graph));
    CLI_TRY(ghcdebug_graph_leaks(graph, &opts, &leaks));
    ghcdebug_leaks_free(latest);
    latest = leaks;
    return NULL;
}

static struct ghcdebug_error *report_on_one(struct cli *cli, struct ghcdebug_heap *heap)
{
    CLI_TRY(look(cli, heap));
    return report(cli);
}

static int run_on_targets(struct cli *cli)
{
    if (samples && !interval_ms)
        return cli_usage("--samples needs --interval");
    if (samples == 1)
        return cli_usage("--samples takes a whole number, 2 or more, not '1'");
    if (*cli->words && !(cli->targets[0].name && cli->targets[1].name))
        return cli_usage("give each of more than two targets by its name");
    if (cli->target_count == 1 && !interval_ms)
        return cli_with_heap(cli, report_on_one);
    return cli_with_heaps(cli, interval_ms, samples ? samples : 2, look, report);
}

static int run(struct cli *cli)
{
    int status = run_on_targets(cli);
    ghcdebug_leaks_free(latest);
    return status;
}

CLI_COMMAND(50) = {
    .name = "leaks",
    .arguments = "TARGET [LATER...]",
    .summary = "Name the likeliest leaks, the fields that hold them, and their cures",
    .examples =
        "One heap shows faults such as chains of thunks. Two show what grows, and more tell\n"
        "steady growth from a warm-up.\n\n"
        "Examples:\n"
        "  ghcdebug leaks app.sock\n"
        "  ghcdebug leaks --interval 20s --samples 6 --pid 4100\n"
        "  ghcdebug leaks --format json monday.snapshot tuesday.snapshot",
    .options = options,
    .traits = CLI_TWO_TARGETS | CLI_REPORTS | CLI_TAKES_WORDS,
    .run = run,
};
