/* ghcdebug duplicates */
#include "graphs.h"

#include <ghcdebug/duplicates.h>

static struct ghcdebug_duplicates_opts opts = {.size = sizeof opts};

static void print_table(FILE *out, const struct ghcdebug_duplicates *duplicates)
{
    const struct ghcdebug_duplicates_overview *summary = ghcdebug_duplicates_summary(duplicates);
    const struct ghcdebug_duplicate *entry;
    fprintf(out, "%10s %11s %10s  %-6s  %-12s  %s\n", "WASTED", "COPIES", "EACH", "KIND", "EXAMPLE",
            "VALUE");
    for (size_t i = 0; (entry = ghcdebug_duplicates_entry(duplicates, i)); i++)
        cli_print(out, "%10s %11s %10s  %-6s  0x%-10" PRIx64 "  %s\n", CLI_SIZE(entry->wasted),
                  CLI_COUNT(entry->count), CLI_SIZE(entry->size), entry->kind, entry->address,
                  entry->value);
    fprintf(out, "%10s in all, of %s live. Values with copies: %s\n", CLI_SIZE(summary->wasted),
            CLI_SIZE(summary->live), CLI_COUNT(summary->values));
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_heap *heap)
{
    struct ghcdebug_duplicates *duplicates;
    CLI_TRY(ghcdebug_heap_detach(heap));
    CLI_TRY(ghcdebug_heap_duplicates(heap, &opts, &duplicates));
    CLI_REPORT(cli, ghcdebug_duplicates_json(duplicates), print_table(cli->out, duplicates));
    bool complete = ghcdebug_duplicates_summary(duplicates)->complete;
    ghcdebug_duplicates_free(duplicates);
    return cli_incomplete(complete, "a census of the same target tells more");
}

static const struct cli_option options[] = {
    {"top", "Values to list (20)", "N", .count = &opts.top, .most = GHCDEBUG_MAX_DUPLICATES_TOP},
    {0},
};

CLI_COMMAND(110) = {
    .name = "duplicates",
    .arguments = "TARGET",
    .summary = "List equal strings, byte arrays and small values, by the bytes they waste",
    .examples = "Examples:\n"
                "  ghcdebug duplicates --pid 41\n"
                "  ghcdebug duplicates --top 100 --format json app.snapshot\n",
    .options = options,
    .traits = CLI_REPORTS,
    .on_heap = report,
};
