/* ghcdebug memory */
#include "graphs.h"

#include <ghcdebug/memory.h>

#define BAR_WIDTH 40

static bool no_keepers;

static void print_parts(FILE *out, const struct ghcdebug_memory *memory)
{
    const struct ghcdebug_memory_overview *summary = ghcdebug_memory_summary(memory);
    const struct ghcdebug_memory_portion *part;
    /* Shares are of all that is listed, resident or not, so that they add up to 100%. */
    int64_t listed =
        (int64_t)summary->total - ghcdebug_memory_part(memory, GHCDEBUG_PART_NOT_RESIDENT)->size;
    fprintf(out, "%-24s %11s %6s\n", "PART", "SIZE", "SHARE");
    for (size_t i = 0; (part = ghcdebug_memory_part(memory, i)); i++) {
        if (!part->known)
            fprintf(out, "%-24s %11s %6s  the target does not tell\n", part->name, "unknown", "");
        else if (part->size < 0)
            fprintf(out, "%-24s %11s %6s  %s\n", part->name, CLI_SIZE(part->size), "",
                    part->meaning);
        else if (part->size || i < GHCDEBUG_PART_RETURNED)
            fprintf(out, "%-24s %11s %5.1f%%  %s\n", part->name, CLI_SIZE(part->size),
                    100.0 * (double)part->size / (double)MAX(listed, 1), part->meaning);
    }
    fprintf(out, "%-24s %11s\n", summary->total_is_rss ? "resident (RSS)" : "total of the known",
            CLI_SIZE(summary->total));
}

static void print_histogram(FILE *out, const char *title, const uint64_t *buckets)
{
    uint64_t most = 0;
    for (size_t i = 0; i < GHCDEBUG_BUCKETS; i++)
        most = MAX(most, buckets[i]);
    if (!most)
        return;
    fprintf(out, "\n%s, by how much of each is live:\n", title);
    for (size_t i = 0; i < GHCDEBUG_BUCKETS; i++) {
        g_autofree char *bar = g_strnfill((buckets[i] * BAR_WIDTH + most - 1) / most, '#');
        fprintf(out, "  up to %3zu%% %10s%s%s\n", (i + 1) * 100 / GHCDEBUG_BUCKETS,
                CLI_COUNT(buckets[i]), *bar ? "  " : "", bar);
    }
}

static void print_table(FILE *out, const struct ghcdebug_memory *memory)
{
    const struct ghcdebug_memory_overview *summary = ghcdebug_memory_summary(memory);
    print_parts(out, memory);
    print_histogram(out, "Megablocks (1 MiB)", summary->megablocks);
    print_histogram(out, "Pinned blocks (4 KiB)", summary->pinned_blocks);
    const struct ghcdebug_retainers *retainers = ghcdebug_memory_keepers(memory);
    if (summary->sparse_blocks)
        fprintf(out,
                "\nNearly empty pinned blocks: %s, which lose %s. Objects that keep them: %s%s\n",
                CLI_COUNT(summary->sparse_blocks), CLI_SIZE(summary->sparse_lost),
                CLI_COUNT(summary->sparse_survivors), retainers ? ", held by" : ".");
    const struct ghcdebug_path *path;
    for (size_t i = 0; retainers && (path = ghcdebug_retainers_path(retainers, i)); i++)
        cli_print(out, "%12s  %s\n", CLI_COUNT(path->count), path->route->text);
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_heap *heap)
{
    struct ghcdebug_memory_opts opts = {.size = sizeof opts,
                                        .flags = no_keepers ? 0 : GHCDEBUG_MEMORY_KEEPERS};
    struct ghcdebug_memory *memory;
    CLI_TRY(ghcdebug_heap_memory(heap, &opts, &memory));
    CLI_REPORT(cli, ghcdebug_memory_json(memory), print_table(cli->out, memory));
    bool complete = ghcdebug_memory_summary(memory)->complete;
    ghcdebug_memory_free(memory);
    return cli_incomplete(complete, "a census of the same target tells more");
}

static const struct cli_option options[] = {
    {"no-keepers", "Skip the search for who keeps nearly empty pinned blocks",
     .is_set = &no_keepers},
    {0},
};

CLI_COMMAND(90) = {
    .name = "memory",
    .arguments = "TARGET",
    .summary = "Explain why the resident size is larger than the live heap",
    .examples = "Examples:\n"
                "  ghcdebug memory --pid 41\n"
                "  ghcdebug memory --gc app.sock    what is left after a major collection\n",
    .options = options,
    .traits = CLI_REPORTS,
    .on_heap = report,
};
