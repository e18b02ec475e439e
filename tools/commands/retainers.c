/* ghcdebug retainers */
#include "graphs.h"

static char **texts[GHCDEBUG_FILTER_ADDRESS + 1][2]; /* By kind, and then plain or inverted. */
static GArray *filters;

static struct ghcdebug_retainers_opts opts = {.size = sizeof opts};

#define FILTER(kind, inverted) (&texts[GHCDEBUG_FILTER_##kind][inverted])

static const struct cli_option options[] = {
    {"of", "Closures with this census key, or its end; * and ? are wildcards", "KEY",
     .texts = FILTER(KEY, 0)},
    {"module", "Closures of this module", "MODULE", .texts = FILTER(MODULE, 0)},
    {"package", "Closures of this package", "PACKAGE", .texts = FILTER(PACKAGE, 0)},
    {"size", "Closures of at least this size", "SIZE", .texts = FILTER(SIZE, 0)},
    {"address", "The closure at this address", "ADDRESS", .texts = FILTER(ADDRESS, 0)},
    {"not-of", "Leave out this key", "KEY", .texts = FILTER(KEY, 1)},
    {"not-module", "Leave out this module", "MODULE", .texts = FILTER(MODULE, 1)},
    {"not-package", "Leave out this package", "PACKAGE", .texts = FILTER(PACKAGE, 1)},
    {"not-size", "Leave out closures of at least this size", "SIZE", .texts = FILTER(SIZE, 1)},
    {"not-address", "Leave out the closure at this address", "ADDRESS",
     .texts = FILTER(ADDRESS, 1)},
    {"top", "How many paths to list (10)", "N", .count = &opts.limit},
    {"raw", CLI_RAW_HELP, .flags = &opts.flags, GHCDEBUG_RETAINERS_RAW},
    {0},
};

static struct ghcdebug_error *add_filters(uint64_t kind, bool inverted)
{
    for (char **text = texts[kind][inverted]; text && *text; text++) {
        struct ghcdebug_filter filter = {.kind = kind, .inverted = inverted, .text = *text};
        if (!g_utf8_validate(*text, -1, NULL))
            return cli_usage_error("a filter needs a text in UTF-8");
        if (kind == GHCDEBUG_FILTER_SIZE)
            CLI_TRY(cli_read_number(inverted ? "--not-size" : "--size",
                                    &(struct cli_option){.size = &filter.number}, *text));
        if (kind == GHCDEBUG_FILTER_ADDRESS)
            CLI_TRY(cli_read_number(inverted ? "--not-address" : "--address",
                                    &(struct cli_option){.address = &filter.number}, *text));
        g_array_append_val(filters, filter);
    }
    return NULL;
}

static struct ghcdebug_error *prepare(struct cli *cli)
{
    (void)cli;
    filters = g_array_new(false, false, sizeof(struct ghcdebug_filter));
    for (uint64_t kind = GHCDEBUG_FILTER_KEY; kind <= GHCDEBUG_FILTER_ADDRESS; kind++) {
        CLI_TRY(add_filters(kind, false));
        CLI_TRY(add_filters(kind, true));
    }
    opts.filters = (const struct ghcdebug_filter *)filters->data;
    opts.filter_count = filters->len;
    return NULL;
}

static const char *closures(uint64_t count)
{
    return count == 1 ? "closure" : "closures";
}

static void print_table(FILE *out, const struct ghcdebug_retainers *retainers)
{
    struct ghcdebug_stats left = ghcdebug_retainers_total(retainers);
    if (!left.count) {
        fputs("No live closure matches. A census lists the keys.\n", out);
        return;
    }
    fprintf(out, "%s in %s %s\n", CLI_SIZE(left.size), CLI_COUNT(left.count), closures(left.count));
    const struct ghcdebug_path *path;
    for (size_t i = 0; (path = ghcdebug_retainers_path(retainers, i)); i++) {
        fprintf(out, "\n%zu. %s in %s %s", i + 1, CLI_SIZE(path->size), CLI_COUNT(path->count),
                closures(path->count));
        if (path->step_count)
            fprintf(out, ", %sat 0x%" PRIx64, path->count > 1 ? "one " : "",
                    path->steps[path->step_count - 1]->address);
        fputc('\n', out);
        cli_print_path(out, path, opts.flags & GHCDEBUG_RETAINERS_RAW, 3);
        left.count -= (int64_t)path->count;
        left.size -= (int64_t)path->size;
    }
    if (left.count)
        fprintf(out, "\nOn other paths, which --top lists: %s in %s %s\n", CLI_SIZE(left.size),
                CLI_COUNT(left.count), closures(left.count));
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_graph *graph)
{
    const struct ghcdebug_summary *summary = ghcdebug_graph_summary(graph);
    g_autoptr(ghcdebug_retainers) retainers = NULL;
    CLI_TRY(ghcdebug_graph_retainers(graph, &opts, &retainers));
    CLI_REPORT(cli, ghcdebug_retainers_json(retainers), print_table(cli->out, retainers));
    return cli_incomplete(summary->complete, summary->problem);
}

CLI_COMMAND(60) = {
    .name = "retainers",
    .arguments = "TARGET",
    .summary = "Show who holds closures: the routes from the roots to them, largest first",
    .examples = "A closure must pass each kind of filter. Repeat one to allow several values.\n\n"
                "Examples:\n"
                "  ghcdebug retainers --of Main.Session app.sock\n"
                "  ghcdebug retainers --of ARR_WORDS --size 4k --pid 4100\n"
                "  ghcdebug retainers --of 'THUNK*' --not-package base heap.snapshot",
    .options = options,
    .traits = CLI_REPORTS,
    .prepare = prepare,
    .on_graph = report,
};
