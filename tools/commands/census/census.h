/* The parts of the census command. */
#ifndef TOOLS_CENSUS_H
#define TOOLS_CENSUS_H

#include "cli.h"

#include <ghcdebug/budget.h>
#include <ghcdebug/profile.h>

struct census_outputs {
    /* From the command line. */
    const char *format, *listen;
    char **paths;
    bool append, repeated;

    GPtrArray *sinks;
    GPtrArray *default_sinks; /* Opened at the first sample, which names the program. */
    bool redrawn;             /* A table is being redrawn where messages go too. */
};

/* Close them also on failure. */
struct ghcdebug_error *census_open_outputs(struct census_outputs *outputs, const struct cli *cli);
/* Returns the exit status. */
int census_close_outputs(struct census_outputs *outputs);
/* A ghcdebug_notice_fn that keeps clear of the table. Its context is the outputs. */
void census_notice(void *context, const char *message);

struct census_budget {
    const char *option, *text;
    enum ghcdebug_budget_kind kind;
    struct ghcdebug_budget *budget;
};

/* Adds a census_budget for each of `texts`, which may be NULL. */
struct ghcdebug_error *census_add_budgets(GArray *budgets, enum ghcdebug_budget_kind kind,
                                          char **texts);
/* Says how the budgets fared, frees them, and returns the exit status. */
int census_settle_budgets(GArray *budgets);

#endif
