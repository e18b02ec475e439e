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

struct series {
    struct cli *cli;
    cli_heap_fn *look;
    size_t used;
    int64_t latest_ns;
};

static struct ghcdebug_error *use_next(void *context, struct ghcdebug_heap *heap, double time)
{
    (void)time;
    struct series *series = context;
    int64_t taken_ns = ghcdebug_heap_facts(heap)->timestamp_ns;
    if (taken_ns && taken_ns < series->latest_ns)
        cli_say("the second heap is older than the first, so growth shows as shrinking; swap them");
    series->latest_ns = taken_ns;
    CLI_TRY(series->look(series->cli, heap));
    cli_clear_progress();
    series->used++;
    return NULL;
}

static struct ghcdebug_error *each_heap(struct cli *cli, uint64_t interval_ms, uint64_t samples,
                                        cli_heap_fn *look, struct ghcdebug_target **target)
{
    struct series series = {.cli = cli, look};
    for (size_t i = 0; i < cli->target_count + g_strv_length(cli->words) && series.used >= i; i++) {
        cli_close(g_steal_pointer(target), CLI_DONE);
        if (i >= cli->target_count)
            cli->targets[1].name = cli->words[i - cli->target_count];
        CLI_TRY(cli_open(cli, MIN(i, 1), target));
        CLI_TRY(ghcdebug_target_each_heap(*target, interval_ms, interval_ms ? samples : 1, use_next,
                                          &series));
    }
    if (series.used < 2 && ghcdebug_cancel_triggered(cli->opts.cancel))
        return cli_error(GHCDEBUG_ERR_CANCELLED, "cancelled");
    if (series.used < 2)
        return cli_error(GHCDEBUG_ERR_ENDED,
                         "the run ended before there were two heaps to compare");
    return NULL;
}

int cli_with_heaps(struct cli *cli, uint64_t interval_ms, uint64_t samples, cli_heap_fn *look,
                   struct ghcdebug_error *(*report)(struct cli *cli))
{
    if (!interval_ms == (cli->target_count == 1))
        return cli_usage("give two targets, or one and --interval");
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = each_heap(cli, interval_ms, samples, look, &target);
    int status = cli_fail(err || !report ? err : report(cli));
    return cli_close(target, status);
}
