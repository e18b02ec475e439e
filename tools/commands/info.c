/* ghcdebug info */
#include "cli.h"

#include <inttypes.h>

/* By bit, from the lowest. */
static const char *const ways[] = {"threaded", "profiled", "dynamic", "debug",
                                   "non-moving collector"};
static const char *const lacks[] = {
    "blocks' fill levels and generations",          "which roots are stable pointers",
    "weak pointers that nothing points to",         "the objects given to saveClosures",
    "strings, numbers and other values (redacted)", "the program's symbols",
    "the exact top of each running thread's stack", "how much freed heap is still resident",
};

G_GNUC_PRINTF(3, 4) static void row(FILE *out, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(out, "%-12s", label);
    cli_put_text(out, text);
    fputc('\n', out);
}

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
    row(out, "Program", facts->pid ? "%s, pid %" PRId64 : "%s", facts->program, facts->pid);
    row(out, "GHC", "%s", ghc->str);
    if (time)
        row(out, "Time", "%s", time);
    if (facts->rss)
        row(out, "Resident", "%s", ghcdebug_format_size((int64_t)facts->rss).text);
}

static void print_table(FILE *out, struct ghcdebug_heap *heap, uint64_t block_size)
{
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(heap);
    const struct ghcdebug_snapshot_summary *snapshot = ghcdebug_heap_snapshot_summary(heap);
    if (snapshot)
        row(out, "Kind", "a snapshot, format %" PRIu64 ", %s", snapshot->format_version,
            ghcdebug_format_size((int64_t)snapshot->file_size).text);
    row(out, snapshot ? "Taken from" : "Kind", "%s",
        origin_in_words(snapshot ? snapshot->taken_from : facts->origin));
    print_program(out, facts);
    row(out, "Blocks", "%s in use", ghcdebug_format_size((int64_t)block_size).text);
    if (snapshot)
        row(out, "Live", "%s in %s closures", ghcdebug_format_size((int64_t)snapshot->size).text,
            ghcdebug_format_count((int64_t)snapshot->count).text);
    if (snapshot && !snapshot->complete)
        row(out, "Incomplete", "%s closures could not be followed; the first: %s",
            ghcdebug_format_count((int64_t)snapshot->missed).text,
            snapshot->problem ? snapshot->problem : "unknown");
    for (size_t i = 0, shown = 0; i < G_N_ELEMENTS(lacks); i++) {
        if (facts->lacks >> i & 1)
            row(out, shown++ ? "" : "Missing", "%s", lacks[i]);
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
    cli_clear_progress();
    print_table(cli->out, heap, block_size);
    return NULL;
}

static int run_info(struct cli *cli)
{
    return cli_with_heap(cli, describe);
}

CLI_COMMAND(40) = {
    .name = "info",
    .arguments = "TARGET",
    .summary = "Say what a file or program is, and what it cannot tell",
    .examples = "Examples:\n"
                "  ghcdebug info heap.snapshot\n"
                "  ghcdebug info --format json --pid 4321\n",
    .least_targets = 1,
    .most_targets = 1,
    .traits = CLI_REPORTS,
    .run = run_info,
};
