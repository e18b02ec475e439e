/* ghcdebug info */
#include "cli.h"

#include <ghcdebug/snapshot.h>
#include <inttypes.h>

struct bit_name {
    uint64_t bit;
    const char *name, *words;
};

static const struct bit_name ways[] = {
    {GHCDEBUG_WAY_THREADED, "threaded", "threaded"},
    {GHCDEBUG_WAY_PROFILED, "profiled", "profiled"},
    {GHCDEBUG_WAY_DYNAMIC, "dynamic", "dynamic"},
    {GHCDEBUG_WAY_DEBUG, "debug", "debug"},
    {GHCDEBUG_WAY_NONMOVING, "nonmoving", "non-moving collector"},
    {0},
};

static const struct bit_name lacks[] = {
    {GHCDEBUG_LACKS_BLOCK_DETAIL, "block-detail", "blocks' fill levels and generations"},
    {GHCDEBUG_LACKS_ROOT_KINDS, "root-kinds", "which roots are stable pointers"},
    {GHCDEBUG_LACKS_WEAK_LIST, "weak-list", "weak pointers that nothing points to"},
    {GHCDEBUG_LACKS_SAVED, "saved", "the objects given to saveClosures"},
    {GHCDEBUG_LACKS_PAYLOADS, "payloads", "strings, numbers and other values (redacted)"},
    {GHCDEBUG_LACKS_SYMBOLS, "symbols", "the program's symbols"},
    {GHCDEBUG_LACKS_EXACT_STACKS, "exact-stacks", "the exact top of each running thread's stack"},
    {0},
};

struct description {
    const struct ghcdebug_facts *facts;
    const struct ghcdebug_snapshot_summary *snapshot; /* Or NULL. */
    char *ghc;
    char *timestamp; /* Or NULL. */
    uint64_t block_bytes;
};

static void put_json_bits(FILE *out, const char *field, const struct bit_name *names, uint64_t bits)
{
    fprintf(out, ",\"%s\":[", field);
    for (const char *comma = ""; names->bit; names++) {
        if (bits & names->bit) {
            fprintf(out, "%s\"%s\"", comma, names->name);
            comma = ",";
        }
    }
    fputc(']', out);
}

static void put_json_text(FILE *out, const char *field, const char *text)
{
    fprintf(out, ",\"%s\":", field);
    cli_put_json(out, text);
}

static void print_json(FILE *out, const struct description *description)
{
    const struct ghcdebug_facts *facts = description->facts;
    const struct ghcdebug_snapshot_summary *snapshot = description->snapshot;
    fputs("{\"origin\":", out);
    cli_put_json(out, facts->origin);
    put_json_text(out, "program", facts->program);
    put_json_text(out, "ghc", description->ghc);
    put_json_bits(out, "way", ways, facts->way);
    put_json_text(out, "timestamp", description->timestamp);
    fprintf(out, ",\"pid\":%" PRId64 ",\"rss\":%" PRIu64 ",\"block_size\":%" PRIu64, facts->pid,
            facts->rss, description->block_bytes);
    put_json_bits(out, "lacks", lacks, facts->lacks);
    fprintf(out, ",\"redacted\":%s", facts->lacks & GHCDEBUG_LACKS_PAYLOADS ? "true" : "false");
    if (snapshot) {
        put_json_text(out, "taken_from", snapshot->taken_from);
        fprintf(out,
                ",\"format_version\":%" PRIu64 ",\"file_size\":%" PRIu64 ",\"count\":%" PRIu64
                ",\"size\":%" PRIu64 ",\"complete\":%s,\"missed\":%" PRIu64,
                snapshot->format_version, snapshot->file_size, snapshot->count, snapshot->size,
                snapshot->complete ? "true" : "false", snapshot->missed);
        put_json_text(out, "problem", snapshot->problem);
    }
    fputs("}\n", out);
}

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

static void print_kind(FILE *out, const struct description *description)
{
    const struct ghcdebug_snapshot_summary *snapshot = description->snapshot;
    if (!snapshot) {
        row(out, "Kind", "%s", origin_in_words(description->facts->origin));
        return;
    }
    row(out, "Kind", "a snapshot, format %" PRIu64 ", %s", snapshot->format_version,
        ghcdebug_format_size((int64_t)snapshot->file_size).text);
    row(out, "Taken from", "%s", origin_in_words(snapshot->taken_from));
}

static void print_program(FILE *out, const struct description *description)
{
    const struct ghcdebug_facts *facts = description->facts;
    g_autoptr(GString) ghc = g_string_new(description->ghc);
    for (const struct bit_name *way = ways; way->bit; way++) {
        if (facts->way & way->bit)
            g_string_append_printf(ghc, ", %s", way->words);
    }
    if (facts->pid)
        row(out, "Program", "%s, pid %" PRId64, facts->program, facts->pid);
    else
        row(out, "Program", "%s", facts->program);
    row(out, "GHC", "%s", ghc->str);
    if (description->timestamp)
        row(out, "Time", "%s", description->timestamp);
}

static void print_table(FILE *out, const struct description *description)
{
    const struct ghcdebug_facts *facts = description->facts;
    const struct ghcdebug_snapshot_summary *snapshot = description->snapshot;
    print_kind(out, description);
    print_program(out, description);
    if (facts->rss)
        row(out, "Resident", "%s", ghcdebug_format_size((int64_t)facts->rss).text);
    row(out, "Blocks", "%s in use", ghcdebug_format_size((int64_t)description->block_bytes).text);
    if (snapshot)
        row(out, "Live", "%s in %s closures", ghcdebug_format_size((int64_t)snapshot->size).text,
            ghcdebug_format_count((int64_t)snapshot->count).text);
    if (snapshot && !snapshot->complete)
        row(out, "Incomplete", "%s closures could not be followed; the first: %s",
            ghcdebug_format_count((int64_t)snapshot->missed).text,
            snapshot->problem ? snapshot->problem : "unknown");
    const char *label = "Missing";
    for (const struct bit_name *lack = lacks; lack->bit; lack++) {
        if (facts->lacks & lack->bit) {
            row(out, label, "%s", lack->words);
            label = "";
        }
    }
}

static bool add_block(void *context, const struct ghcdebug_block *block)
{
    *(uint64_t *)context += block->flags & GHCDEBUG_BLOCK_FREE ? 0 : block->size;
    return true;
}

static struct ghcdebug_error *describe(struct cli *cli, struct ghcdebug_heap *heap)
{
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(heap);
    g_autoptr(GString) ghc = g_string_new(NULL);
    g_string_printf(ghc, "%u.%u", facts->ghc_version / 100, facts->ghc_version % 100);
    if (facts->ghc_patch)
        g_string_append_printf(ghc, ".%u", facts->ghc_patch);
    g_autoptr(GDateTime) time =
        facts->timestamp_ns ? g_date_time_new_from_unix_utc(facts->timestamp_ns / 1000000000)
                            : NULL;
    g_autofree char *timestamp = time ? g_date_time_format_iso8601(time) : NULL;
    struct description description = {facts, ghcdebug_heap_snapshot_summary(heap), ghc->str,
                                      timestamp, 0};
    CLI_TRY(ghcdebug_heap_blocks(heap, add_block, &description.block_bytes));
    cli_clear_progress();
    (cli->json ? print_json : print_table)(cli->out, &description);
    return NULL;
}

static int run_info(struct cli *cli)
{
    return cli_with_heap(cli, describe);
}

const struct cli_command cli_info_command = {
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
