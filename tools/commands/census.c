/* ghcdebug census: what fills the heap, once or at an interval. */
#include "census/census.h"

#include <signal.h>

static struct ghcdebug_census_opts census = {.size = sizeof census};
static struct ghcdebug_profile_opts opts = {.size = sizeof opts, .census = &census};
static struct census_outputs outputs;
static const char *by_name;
static char **fail_over, **fail_growth;

static const struct cli_option options[] = {
    {"interval", "Sample at once and then this often", "TIME", 'i', .ms = &opts.interval_ms},
    {"samples", "Stop after this many samples", "N", 'n', .count = &opts.samples},
    {"by", "", "KEY", .text = &by_name,
     .choices = "closure-type (the default), two-level, module, package, info-table, source, "
                "cost-centre or type"},
    {"include-static", "Count static closures too", .flags = &census.flags, GHCDEBUG_WALK_STATIC},
    {"saved", "Start from the objects given to saveClosures", .flags = &census.flags,
     GHCDEBUG_WALK_SAVED},
    {"format", "In place of the table: ", "FORMAT", .text = &outputs.format, .choices = "{census}"},
    {"output", "Also write a file such as app.hp, app.html or app.json; may be repeated", "FILE",
     'o', .texts = &outputs.paths},
    {"append", "Continue the files that exist", .is_set = &outputs.append},
    {"listen", "Serve Prometheus, on loopback unless a host is given", "[HOST:]PORT",
     .text = &outputs.listen},
    {"reconnect", "Wait for the socket, at the start and across restarts", .flags = &opts.flags,
     GHCDEBUG_PROFILE_RECONNECT},
    {"fail-over", "Exit with 3 if any sample is larger", "[NAME=]SIZE", .texts = &fail_over},
    {"fail-growth", "Exit with 3 if it grows by more, apart from a warm-up", "[NAME=]SIZE",
     .texts = &fail_growth},
    {0},
};

static struct ghcdebug_error *check_combination(const struct cli *cli)
{
    const char *needs_interval = opts.samples > 1 ? "--samples"
                                 : outputs.listen ? "--listen"
                                 : fail_growth    ? "--fail-growth"
                                                  : NULL;
    if (needs_interval && !opts.interval_ms)
        return cli_usage_error("%s needs --interval", needs_interval);
    if (fail_growth && opts.samples == 1)
        return cli_usage_error("--fail-growth needs two samples or more");
    if ((opts.flags & GHCDEBUG_PROFILE_RECONNECT) && !cli->targets[0].name)
        return cli_usage_error("--reconnect does not work on %s; it needs a stub's socket",
                               cli->targets[0].pid ? "--pid" : "a command");
    return NULL;
}

static struct ghcdebug_error *read_options(GArray *budgets, const struct cli *cli)
{
    enum ghcdebug_by by = GHCDEBUG_BY_CLOSURE_TYPE;
    if (by_name)
        CLI_TRY(ghcdebug_parse_by(by_name, &by));
    census.by = by;
    outputs.repeated = opts.interval_ms != 0;
    CLI_TRY(census_add_budgets(budgets, GHCDEBUG_BUDGET_SIZE, fail_over));
    CLI_TRY(census_add_budgets(budgets, GHCDEBUG_BUDGET_GROWTH, fail_growth));
    return check_combination(cli);
}

static struct ghcdebug_error *profile(GArray *budgets, struct cli *cli,
                                      struct ghcdebug_target **target)
{
    CLI_TRY(census_open_outputs(&outputs, cli));
    g_autoptr(GPtrArray) sinks = g_ptr_array_copy(outputs.sinks, NULL, NULL);
    for (guint i = 0; i < budgets->len; i++)
        g_ptr_array_add(
            sinks, ghcdebug_budget_sink(g_array_index(budgets, struct census_budget, i).budget));
    g_ptr_array_add(sinks, NULL);
    opts.sinks = (struct ghcdebug_sink *const *)sinks->pdata;
    cli->outputs = (const char *const *)outputs.paths;
    cli->opts.notice = census_notice;
    cli->opts.context = &outputs;
    if (opts.flags & GHCDEBUG_PROFILE_RECONNECT)
        return ghcdebug_profile(cli->targets[0].name, &cli->opts, &opts);
    CLI_TRY(cli_open(cli, 0, target));
    return ghcdebug_target_profile(*target, &opts);
}

/* A command that died of the signal that ended the profile has not failed. */
static int close_target(const struct cli *cli, struct ghcdebug_target *target, int status)
{
    int closed = cli_close(target, status);
    bool interrupted = closed == 128 + SIGINT || closed == 128 + SIGTERM || closed == 128 + SIGHUP;
    return opts.interval_ms && interrupted && ghcdebug_cancel_triggered(cli->opts.cancel) ? status
                                                                                          : closed;
}

static int run(struct cli *cli)
{
    GArray *budgets = g_array_new(FALSE, FALSE, sizeof(struct census_budget));
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = read_options(budgets, cli);
    int closing = CLI_DONE;
    if (!err) {
        err = profile(budgets, cli, &target);
        closing = census_close_outputs(&outputs);
    }
    int status = err ? cli_fail(err) : closing;
    int verdict = census_settle_budgets(budgets);
    return close_target(cli, target, MAX(status, verdict));
}

CLI_COMMAND(10) = {
    .name = "census",
    .arguments = "TARGET",
    .summary = "Add up the live heap by constructor, as +RTS -hT does, once or over time",
    .examples = "With --interval and neither -o nor --format, it also writes PROGRAM.hp and\n"
                "PROGRAM.html. Exit status: 0 done, 1 failed or a budget unchecked, 2 wrong\n"
                "usage, 3 over a budget.\n\n"
                "Examples:\n"
                "  census /tmp/ghc-debug.sock\n"
                "  census --interval 5 /tmp/ghc-debug.sock\n"
                "  census --by two-level --format json --pid 4100\n"
                "  census --interval 60 --reconnect --append -o app.hp -o app.html app.sock\n"
                "  census --interval 30 --listen 9464 --format table app.sock\n"
                "  census --interval 0.5 --fail-growth Map.Bin=10M -- ./tests\n",
    .options = options,
    .run = run,
};
