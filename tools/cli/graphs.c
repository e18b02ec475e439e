#include "graphs.h"

struct ghcdebug_figure cli_format_growth(int64_t bytes)
{
    struct ghcdebug_figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%s%s", bytes > 0 ? "+" : "", CLI_SIZE(bytes));
    return figure;
}

static void print_route(FILE *out, const struct ghcdebug_route *route, int indent)
{
    for (uint64_t i = 0; i < route->step_count; i++)
        cli_print(out, "%*s%s%s\n", indent, "", i ? "-> " : "", route->steps[i]->text);
}

static void print_raw_path(FILE *out, const struct ghcdebug_path *path, int indent)
{
    if (path->root)
        cli_print(out, "%*s%s\n", indent, "", path->root);
    uint64_t cycle_end = 0;
    for (uint64_t i = 0; i < path->step_count; i++) {
        const struct ghcdebug_step *step = path->steps[i];
        cli_print(out, "%*s%s%s%s", indent, "", i || path->root ? "-> " : "",
                  step->cycle ? "{" : "", step->name);
        if (step->count > 1)
            fprintf(out, " x %s", CLI_COUNT(step->count));
        if (step->others)
            fprintf(out, " among %s others", CLI_COUNT(step->others));
        cycle_end = step->cycle ? i + step->cycle : cycle_end;
        fputs(cycle_end == i + 1 ? "}, in turn\n" : "\n", out);
    }
}

void cli_print_path(FILE *out, const struct ghcdebug_path *path, bool raw, int indent)
{
    if (raw || !path->route)
        print_raw_path(out, path, indent);
    else
        print_route(out, path->route, indent);
}

struct ghcdebug_error *cli_incomplete(bool complete, const char *problem)
{
    if (complete)
        return NULL;
    return cli_error(GHCDEBUG_ERR_BAD_CLOSURE,
                     "the result is incomplete, as part of the heap could not be read: %s",
                     problem);
}

void cli_check_order(struct ghcdebug_heap *heap, int64_t *latest_ns)
{
    int64_t taken_ns = ghcdebug_heap_facts(heap)->timestamp_ns;
    if (taken_ns && taken_ns < *latest_ns)
        cli_say("the second heap is older than the first, so growth shows as shrinking; swap them");
    *latest_ns = taken_ns;
}

struct two_heaps {
    struct cli *cli;
    cli_heap_fn *use[2];
    size_t used;
    int64_t latest_ns;
};

static struct ghcdebug_error *use_next(void *context, struct ghcdebug_heap *heap, double time)
{
    (void)time;
    struct two_heaps *two = context;
    cli_check_order(heap, &two->latest_ns);
    CLI_TRY(two->use[two->used](two->cli, heap));
    cli_clear_progress();
    two->used++;
    return NULL;
}

/* Leaves the last target open. */
static struct ghcdebug_error *freeze_twice(struct two_heaps *two, uint64_t interval_ms,
                                           struct ghcdebug_target **target)
{
    for (size_t i = 0; i < two->cli->target_count && two->used == i; i++) {
        cli_close(g_steal_pointer(target), CLI_DONE);
        CLI_TRY(cli_open(two->cli, i, target));
        CLI_TRY(
            ghcdebug_target_each_heap(*target, interval_ms, interval_ms ? 2 : 1, use_next, two));
    }
    return two->used == 2
               ? NULL
               : ghcdebug_error_new(GHCDEBUG_ERR_ENDED,
                                    "the run ended before there were two heaps to compare");
}

int cli_with_two_heaps(struct cli *cli, uint64_t interval_ms, cli_heap_fn *earlier,
                       cli_heap_fn *later)
{
    if (!interval_ms == (cli->target_count == 1))
        return cli_usage("give two targets, or one and --interval");
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = freeze_twice(
        &(struct two_heaps){.cli = cli, .use = {earlier, later}}, interval_ms, &target);
    return cli_close(target, cli_fail(err));
}
