/* --fail-over and --fail-growth. */
#include "census.h"

struct ghcdebug_error *census_add_budgets(GArray *budgets, enum ghcdebug_budget_kind kind,
                                          char **texts)
{
    const char *option = kind == GHCDEBUG_BUDGET_GROWTH ? "--fail-growth" : "--fail-over";
    for (; texts && *texts; texts++) {
        struct census_budget added = {option, *texts, kind, NULL};
        CLI_TRY(cli_blame(option, ghcdebug_budget_new(kind, *texts, &added.budget)));
        g_array_append_val(budgets, added);
    }
    return NULL;
}

static int settle(const struct census_budget *budget)
{
    const struct ghcdebug_verdict *verdict = ghcdebug_budget_verdict(budget->budget);
    bool growth = budget->kind == GHCDEBUG_BUDGET_GROWTH;
    if (verdict->exceeded) {
        cli_say("%s %s is exceeded: %s %s %s (%" PRId64 " bytes) at %.1f s", budget->option,
                budget->text, verdict->glob ? "the matching keys" : "the heap",
                growth ? "had grown by" : "held", ghcdebug_format_size(verdict->used).text,
                verdict->used, verdict->time);
        return CLI_OVER_BUDGET;
    }
    const char *unchecked = ghcdebug_budget_unchecked(budget->budget);
    /* Without a sample the run has failed, and said why. */
    if (unchecked && verdict->samples)
        cli_say("%s %s was not tested: %s", budget->option, budget->text, unchecked);
    return unchecked ? CLI_FAILED : CLI_DONE;
}

int census_settle_budgets(GArray *budgets)
{
    int status = CLI_DONE;
    for (guint i = 0; i < budgets->len; i++) {
        const struct census_budget *budget = &g_array_index(budgets, struct census_budget, i);
        int own = settle(budget);
        status = MAX(status, own);
        ghcdebug_budget_free(budget->budget);
    }
    g_array_unref(budgets);
    return status;
}
