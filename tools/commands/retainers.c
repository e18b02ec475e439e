/* ghcdebug retainers */
#include "graphs.h"

static struct {
    char **texts[GHCDEBUG_FILTER_ADDRESS + 1][2]; /* By kind, and then plain or inverted. */
    char *top;
    gboolean raw;
} given;

static struct ghcdebug_retainers_opts opts = {.size = sizeof opts};

#define FILTER(name, kind, inverted, help, argument)                                               \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.texts[GHCDEBUG_FILTER_##kind][inverted],   \
            help, argument                                                                         \
    }

static const GOptionEntry options[] = {
    FILTER("of", KEY, 0, "Closures with this census key, or its end; * and ? are wildcards", "KEY"),
    FILTER("module", MODULE, 0, "Closures of this module", "MODULE"),
    FILTER("package", PACKAGE, 0, "Closures of this package", "PACKAGE"),
    FILTER("size", SIZE, 0, "Closures of at least this size", "SIZE"),
    FILTER("address", ADDRESS, 0, "The closure at this address", "ADDRESS"),
    FILTER("not-of", KEY, 1, "Leave out this key", "KEY"),
    FILTER("not-module", MODULE, 1, "Leave out this module", "MODULE"),
    FILTER("not-package", PACKAGE, 1, "Leave out this package", "PACKAGE"),
    FILTER("not-size", SIZE, 1, "Leave out closures of at least this size", "SIZE"),
    FILTER("not-address", ADDRESS, 1, "Leave out the closure at this address", "ADDRESS"),
    {"top", 0, 0, G_OPTION_ARG_FILENAME, &given.top, "How many paths to list (10)", "N"},
    CLI_RAW_OPTION(&given.raw),
    {0},
};

static struct ghcdebug_error *add_filters(GArray *filters, uint64_t kind, bool inverted)
{
    for (char **text = given.texts[kind][inverted]; text && *text; text++) {
        struct ghcdebug_filter filter = {.kind = kind, .inverted = inverted, .text = *text};
        if (kind == GHCDEBUG_FILTER_SIZE)
            CLI_TRY(cli_parse_size(inverted ? "--not-size" : "--size", *text, &filter.number));
        if (kind == GHCDEBUG_FILTER_ADDRESS)
            CLI_TRY(
                cli_parse_address(inverted ? "--not-address" : "--address", *text, &filter.number));
        g_array_append_val(filters, filter);
    }
    return NULL;
}

static struct ghcdebug_error *read_options(GArray *filters)
{
    for (uint64_t kind = GHCDEBUG_FILTER_KEY; kind <= GHCDEBUG_FILTER_ADDRESS; kind++) {
        CLI_TRY(add_filters(filters, kind, false));
        CLI_TRY(add_filters(filters, kind, true));
    }
    opts.filters = (const struct ghcdebug_filter *)filters->data;
    opts.flags = given.raw ? GHCDEBUG_RETAINERS_RAW : 0;
    opts.filter_count = filters->len;
    return cli_parse_count("--top", given.top, 1, &opts.limit);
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
        cli_print_path(out, path, given.raw, 3);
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
    struct ghcdebug_retainers *retainers;
    CLI_TRY(ghcdebug_graph_retainers(graph, &opts, &retainers));
    cli_clear_progress();
    if (cli->json)
        cli_put_result(cli, ghcdebug_retainers_json(retainers));
    else
        print_table(cli->out, retainers);
    ghcdebug_retainers_free(retainers);
    return cli_incomplete(summary->complete, summary->problem);
}

static struct ghcdebug_error *use_heap(struct cli *cli, struct ghcdebug_heap *heap)
{
    return cli_with_graph(cli, heap, report);
}

static int run(struct cli *cli)
{
    g_autoptr(GArray) filters = g_array_new(false, false, sizeof(struct ghcdebug_filter));
    struct ghcdebug_error *err = read_options(filters);
    return err ? cli_fail(err) : cli_with_heap(cli, use_heap);
}

CLI_COMMAND(60) = {
    .name = "retainers",
    .arguments = "TARGET",
    .summary = "Show who holds closures: the routes from the roots to them, largest first.",
    .examples = "A closure must pass each kind of filter. Repeat one to allow several values.\n\n"
                "Examples:\n"
                "  ghcdebug retainers --of Main.Session app.sock\n"
                "  ghcdebug retainers --of ARR_WORDS --size 4k --pid 4100\n"
                "  ghcdebug retainers --of 'THUNK*' --not-package base heap.snapshot",
    .options = options,
    .least_targets = 1,
    .most_targets = 1,
    .traits = CLI_REPORTS,
    .run = run,
};
