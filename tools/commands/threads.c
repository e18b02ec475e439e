/* ghcdebug threads */
#include "graphs.h"

#include <ghcdebug/threads.h>

#define TABLE_GROUPS 20

static uint64_t top;

static void print_run(FILE *out, const struct ghcdebug_frame_run *run)
{
    fputs("    ", out);
    if (!run->frame_count) {
        fprintf(out, "... %s more frames\n", CLI_COUNT(run->repeats));
        return;
    }
    fputs(run->frame_count > 1 ? "[" : "", out);
    for (size_t i = 0; i < run->frame_count; i++)
        cli_print(out, "%s%s", i ? ", " : "", run->frames[i]);
    fputs(run->frame_count > 1 ? "]" : "", out);
    if (run->repeats > 1)
        fprintf(out, " x %s", CLI_COUNT(run->repeats));
    fputc('\n', out);
}

static void print_group(FILE *out, const struct ghcdebug_thread_group *group)
{
    if (group->count > 1)
        fprintf(out, "\n%s threads like ", CLI_COUNT(group->count));
    fprintf(out, "%sthread %" PRIu64, group->count > 1 ? "" : "\n", group->id);
    if (group->label)
        cli_print(out, " (%s)", group->label);
    fprintf(out, ", %s: %s of stack, %s in use\n", group->state, CLI_SIZE(group->stack_size),
            CLI_SIZE(group->stack_used));
    bool is_cut = false;
    for (size_t i = 0; i < group->run_count; i++) {
        print_run(out, group->runs[i]);
        is_cut |= !group->runs[i]->frame_count;
    }
    if (is_cut)
        cli_print(out, "  most of it: %s x %s\n", group->commonest,
                  CLI_COUNT(group->commonest_count));
}

static void print_table(FILE *out, const struct ghcdebug_threads *threads)
{
    const struct ghcdebug_threads_overview *summary = ghcdebug_threads_summary(threads);
    fprintf(out, "%s thread%s: %s of stack, %s in use\n", CLI_COUNT(summary->count),
            summary->count == 1 ? "" : "s", CLI_SIZE(summary->stack_size),
            CLI_SIZE(summary->stack_used));
    uint64_t left = summary->count;
    const struct ghcdebug_thread_group *group;
    for (size_t i = 0;
         i < (top ? top : TABLE_GROUPS) && (group = ghcdebug_threads_group(threads, i)); i++) {
        print_group(out, group);
        left -= group->count;
    }
    if (left)
        fprintf(out, "\nand %s more; see --top\n", CLI_COUNT(left));
}

static void say_what_is_missing(uint64_t lacks)
{
    if (lacks & GHCDEBUG_LACKS_EXACT_STACKS)
        cli_say("a thread was running, so its newest frames may be missing");
    if (lacks & GHCDEBUG_LACKS_SYMBOLS)
        cli_say("this target has no symbols, so only -finfo-table-map can name its frames");
    if (lacks & GHCDEBUG_LACKS_PAYLOADS)
        cli_say("the snapshot is redacted, so its threads have no labels");
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_heap *heap)
{
    struct ghcdebug_threads *threads;
    CLI_TRY(ghcdebug_heap_threads(heap, &threads));
    CLI_REPORT(cli, ghcdebug_threads_json(threads, top), print_table(cli->out, threads));
    say_what_is_missing(ghcdebug_heap_facts(heap)->lacks);
    bool complete = ghcdebug_threads_summary(threads)->complete;
    ghcdebug_threads_free(threads);
    return cli_incomplete(complete, "a census of the same target tells more");
}

static const struct cli_option options[] = {
    {"top", "Groups to list (20; in JSON, all)", "N", .count = &top},
    {0},
};

CLI_COMMAND(100) = {
    .name = "threads",
    .arguments = "TARGET",
    .summary = "List Haskell threads with their states and stacks, alike ones grouped",
    .examples = "Examples:\n"
                "  ghcdebug threads --pid 41\n"
                "  ghcdebug threads --top 1 app.sock    the group with the most stack\n",
    .options = options,
    .traits = CLI_REPORTS,
    .on_heap = report,
};
