/* ghcdebug census: what fills the heap, once or at an interval. */
#include "census/census.h"

#include <signal.h>

static struct {
    char *interval, *samples, *by, *format, *listen;
    char **paths, **fail_over, **fail_growth;
    gboolean include_static, saved, reconnect, append;
} given;

#define TEXT G_OPTION_ARG_FILENAME
#define TEXTS G_OPTION_ARG_FILENAME_ARRAY
#define FLAG G_OPTION_ARG_NONE
static const GOptionEntry options[] = {
    {"interval", 'i', 0, TEXT, &given.interval, "Sample at once and then this often", "TIME"},
    {"samples", 'n', 0, TEXT, &given.samples, "Stop after this many samples", "N"},
    {"by", 0, 0, TEXT, &given.by,
     "closure-type (the default), two-level, module, package, info-table, source, cost-centre or "
     "type",
     "KEY"},
    {"include-static", 0, 0, FLAG, &given.include_static, "Count static closures too", NULL},
    {"saved", 0, 0, FLAG, &given.saved, "Start from the objects given to saveClosures", NULL},
    {"format", 0, 0, TEXT, &given.format, "In place of the table: {census}", "FORMAT"},
    {"output", 'o', 0, TEXTS, &given.paths,
     "Also write a file such as app.hp, app.html or app.json; may be repeated", "FILE"},
    {"append", 0, 0, FLAG, &given.append, "Continue the files that exist", NULL},
    {"listen", 0, 0, TEXT, &given.listen, "Serve Prometheus, on loopback unless a host is given",
     "[HOST:]PORT"},
    {"reconnect", 0, 0, FLAG, &given.reconnect,
     "Wait for the socket, at the start and across restarts", NULL},
    {"fail-over", 0, 0, TEXTS, &given.fail_over, "Exit with 3 if any sample is larger",
     "[GLOB=]SIZE"},
    {"fail-growth", 0, 0, TEXTS, &given.fail_growth,
     "Exit with 3 if it grows by more, apart from a warm-up", "[GLOB=]SIZE"},
    {0},
};

struct plan {
    struct ghcdebug_profile_opts profile;
    struct ghcdebug_census_opts census;
    struct census_outputs outputs;
    GArray *budgets;
};

static struct ghcdebug_error *check_combination(const struct plan *plan, const struct cli *cli)
{
    const char *needs_interval = plan->profile.samples > 1 ? "--samples"
                                 : given.listen            ? "--listen"
                                 : given.fail_growth       ? "--fail-growth"
                                                           : NULL;
    if (needs_interval && !given.interval)
        return cli_usage_error("%s needs --interval", needs_interval);
    if (given.fail_growth && plan->profile.samples == 1)
        return cli_usage_error("--fail-growth needs two samples or more");
    if (given.reconnect && !cli->targets[0].name)
        return cli_usage_error("--reconnect does not work on %s; it needs a stub's socket",
                               cli->targets[0].pid ? "--pid" : "a command");
    return NULL;
}

static struct ghcdebug_error *read_options(struct plan *plan, const struct cli *cli)
{
    enum ghcdebug_by by = GHCDEBUG_BY_CLOSURE_TYPE;
    if (given.by)
        CLI_TRY(ghcdebug_parse_by(given.by, &by));
    plan->census = (struct ghcdebug_census_opts){
        .size = sizeof plan->census,
        .flags = (given.include_static ? GHCDEBUG_WALK_STATIC : 0) |
                 (given.saved ? GHCDEBUG_WALK_SAVED : 0),
        .by = by,
    };
    plan->profile = (struct ghcdebug_profile_opts){
        .size = sizeof plan->profile,
        .flags = given.reconnect ? GHCDEBUG_PROFILE_RECONNECT : 0,
        .census = &plan->census,
    };
    plan->outputs = (struct census_outputs){
        .format = given.format,
        .listen = given.listen,
        .paths = given.paths,
        .append = given.append,
        .repeated = given.interval != NULL,
    };
    CLI_TRY(cli_parse_seconds("--interval", given.interval, &plan->profile.interval_ms));
    CLI_TRY(cli_parse_count("--samples", given.samples, 1, &plan->profile.samples));
    CLI_TRY(census_add_budgets(plan->budgets, GHCDEBUG_BUDGET_SIZE, given.fail_over));
    CLI_TRY(census_add_budgets(plan->budgets, GHCDEBUG_BUDGET_GROWTH, given.fail_growth));
    return check_combination(plan, cli);
}

static struct ghcdebug_error *profile(struct plan *plan, struct cli *cli,
                                      struct ghcdebug_target **target)
{
    CLI_TRY(census_open_outputs(&plan->outputs, cli));
    g_autoptr(GPtrArray) sinks = g_ptr_array_copy(plan->outputs.sinks, NULL, NULL);
    for (guint i = 0; i < plan->budgets->len; i++)
        g_ptr_array_add(sinks, ghcdebug_budget_sink(
                                   g_array_index(plan->budgets, struct census_budget, i).budget));
    g_ptr_array_add(sinks, NULL);
    plan->profile.sinks = (struct ghcdebug_sink *const *)sinks->pdata;
    cli->opts.notice = census_notice;
    cli->opts.context = &plan->outputs;
    if (given.reconnect)
        return ghcdebug_profile(cli->targets[0].name, &cli->opts, &plan->profile);
    CLI_TRY(cli_open(cli, 0, target));
    return ghcdebug_target_profile(*target, &plan->profile);
}

/* A command that died of the signal that ended the profile has not failed. */
static int close_target(const struct cli *cli, struct ghcdebug_target *target, int status)
{
    int closed = cli_close(target, status);
    bool interrupted = closed == 128 + SIGINT || closed == 128 + SIGTERM || closed == 128 + SIGHUP;
    return given.interval && interrupted && ghcdebug_cancel_triggered(cli->opts.cancel) ? status
                                                                                        : closed;
}

static int run(struct cli *cli)
{
    struct plan plan = {.budgets = g_array_new(FALSE, FALSE, sizeof(struct census_budget))};
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = read_options(&plan, cli);
    int closing = CLI_DONE;
    if (!err) {
        err = profile(&plan, cli, &target);
        closing = census_close_outputs(&plan.outputs);
    }
    int status = err ? cli_fail(err) : closing;
    int verdict = census_settle_budgets(plan.budgets);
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
    .least_targets = 1,
    .most_targets = 1,
    .run = run,
};
