#include "graphs.h"

struct ghcdebug_figure cli_format_growth(int64_t bytes)
{
    struct ghcdebug_figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%s%s", bytes > 0 ? "+" : "", CLI_SIZE(bytes));
    return figure;
}

static void print_route(FILE *out, const struct ghcdebug_route *route, int indent)
{
    for (uint64_t i = 0; i < route->step_count; i++) {
        fprintf(out, "%*s%s", indent, "", i ? "-> " : "");
        cli_put_text(out, route->steps[i]->text);
        fputc('\n', out);
    }
}

static void print_raw_path(FILE *out, const struct ghcdebug_path *path, int indent)
{
    if (path->root) {
        fprintf(out, "%*s", indent, "");
        cli_put_text(out, path->root);
        fputc('\n', out);
    }
    uint64_t cycle_end = 0;
    for (uint64_t i = 0; i < path->step_count; i++) {
        const struct ghcdebug_step *step = path->steps[i];
        fprintf(out, "%*s%s%s", indent, "", i || path->root ? "-> " : "", step->cycle ? "{" : "");
        cli_put_text(out, step->name);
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

struct ghcdebug_error *cli_parse_address(const char *option, const char *text, uint64_t *out)
{
    if (!text)
        return NULL;
    guint64 address;
    if (!g_str_has_prefix(text, "0x") ||
        !g_ascii_string_to_unsigned(text + 2, 16, 1, UINT64_MAX, &address, NULL))
        return cli_usage_error("%s takes an address such as 0x4200104010, not '%s'", option, text);
    *out = address;
    return NULL;
}

struct ghcdebug_error *cli_incomplete(bool complete, const char *problem)
{
    if (complete)
        return NULL;
    g_autofree char *message = g_strdup_printf(
        "the result is incomplete, as part of the heap could not be read: %s", problem);
    return ghcdebug_error_new(GHCDEBUG_ERR_BAD_CLOSURE, message);
}

struct ghcdebug_error *cli_with_graph(struct cli *cli, struct ghcdebug_heap *heap,
                                      cli_graph_fn *report)
{
    struct ghcdebug_graph *graph;
    CLI_TRY(ghcdebug_heap_detach(heap));
    CLI_TRY(ghcdebug_heap_graph(heap, &graph));
    struct ghcdebug_error *err = report(cli, graph);
    ghcdebug_graph_free(graph);
    return err;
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

int cli_with_two_heaps(struct cli *cli, const char *interval, cli_heap_fn *earlier,
                       cli_heap_fn *later)
{
    if (!interval == (cli->target_count == 1))
        return cli_usage("give two targets, or one and --interval");
    uint64_t interval_ms = 0;
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = cli_parse_seconds("--interval", interval, &interval_ms);
    if (!err)
        err = freeze_twice(&(struct two_heaps){.cli = cli, .use = {earlier, later}}, interval_ms,
                           &target);
    return cli_close(target, cli_fail(err));
}
