/* ghcdebug info */
#include "cli.h"

/* By bit, from the lowest. */
static const char *const ways[] = {"threaded", "profiled", "dynamic", "debug",
                                   "non-moving collector"};
static const char *const lacks[] = {
    "blocks' fill levels and generations",          "which roots are stable pointers",
    "weak pointers that nothing points to",         "the objects given to saveClosures",
    "strings, numbers and other values (redacted)", "the program's symbols",
    "the exact top of each running thread's stack", "how much freed heap is still resident",
};

static const char *origin_in_words(const char *origin)
{
    static const char *const words[][2] = {
        {"stub", "a running program with ghcdebug-stub"},
        {"process", "a running program"},
        {"core", "a core file"},
        {"ghc-debug-stub", "a running program with ghc-debug's stub"},
        {"ghc-debug-snapshot", "a snapshot by ghc-debug"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strcmp(origin, words[i][0]) == 0)
            return words[i][1];
    }
    return origin;
}

static void print_program(FILE *out, const struct ghcdebug_facts *facts)
{
    g_autofree char *version = ghcdebug_facts_ghc(facts), *time = ghcdebug_facts_time(facts);
    g_autoptr(GString) ghc = g_string_new(version);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        if (facts->way >> i & 1)
            g_string_append_printf(ghc, ", %s", ways[i]);
    }
    cli_print(out, facts->pid ? "Program     %s, pid %" PRId64 "\n" : "Program     %s\n",
              facts->program, facts->pid);
    cli_print(out, "GHC         %s\n", ghc->str);
    if (facts->architecture)
        cli_print(out, "Processor   %s\n", facts->architecture);
    if (time)
        cli_print(out, "Time        %s\n", time);
    if (facts->rss)
        cli_print(out, "Resident    %s\n", CLI_SIZE(facts->rss));
}

static void print_symbols(FILE *out, const struct ghcdebug_symbols *symbols)
{
    if (symbols->build_id)
        cli_print(out, "Build id    %s\n", symbols->build_id);
    if (symbols->file)
        cli_print(out, "Symbols     from %s\n", symbols->file);
    if (!symbols->missing)
        return;
    cli_print(out, "Symbols     none, as the binary is stripped or cannot be read\n");
    cli_print(out,
              "%12sfunctions, thunks, frames and CAFs go by address, but for those built "
              "with -finfo-table-map\n",
              "");
    cli_print(out, "%12sto name them, give --symbols with %s\n", "",
              symbols->debug_link ? symbols->debug_link
                                  : "its debug file, or the binary before stripping");
}

static void print_table(FILE *out, struct ghcdebug_heap *heap, uint64_t block_size,
                        const struct ghcdebug_symbols *symbols)
{
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(heap);
    const struct ghcdebug_snapshot_summary *snapshot = ghcdebug_heap_snapshot_summary(heap);
    if (snapshot)
        cli_print(out, "Kind        a snapshot, format %" PRIu64 ", %s\n", snapshot->format_version,
                  CLI_SIZE(snapshot->file_size));
    cli_print(out, "%-12s%s\n", snapshot ? "Taken from" : "Kind",
              origin_in_words(snapshot ? snapshot->taken_from : facts->origin));
    print_program(out, facts);
    print_symbols(out, symbols);
    cli_print(out, "Blocks      %s in use\n", CLI_SIZE(block_size));
    if (snapshot)
        cli_print(out, "Live        %s in %s closures\n", CLI_SIZE(snapshot->size),
                  CLI_COUNT(snapshot->count));
    if (snapshot && !snapshot->complete)
        cli_print(out, "Incomplete  %s closures could not be followed; the first: %s\n",
                  CLI_COUNT(snapshot->missed), snapshot->problem ? snapshot->problem : "unknown");
    for (size_t i = 0, shown = 0; i < G_N_ELEMENTS(lacks); i++) {
        if (facts->lacks >> i & 1)
            cli_print(out, "%-12s%s\n", shown++ ? "" : "Missing", lacks[i]);
    }
}

static struct ghcdebug_error *describe(struct cli *cli, struct ghcdebug_heap *heap)
{
    char *json;
    uint64_t block_size;
    if (cli->json) {
        CLI_TRY(ghcdebug_heap_info_json(heap, &json));
        cli_put_result(cli, json);
        return NULL;
    }
    CLI_TRY(ghcdebug_heap_block_size(heap, &block_size));
    const struct ghcdebug_symbols *symbols;
    CLI_TRY(ghcdebug_heap_symbols(heap, &symbols));
    cli_clear_progress();
    print_table(cli->out, heap, block_size, symbols);
    return NULL;
}

CLI_COMMAND(40) = {
    .name = "info",
    .arguments = "TARGET",
    .summary = "Say what a file or program is, and what it cannot tell",
    .examples = "Examples:\n"
                "  ghcdebug info heap.snapshot\n"
                "  ghcdebug info --format json --pid 4321\n",
    .traits = CLI_REPORTS,
    .on_heap = describe,
};
