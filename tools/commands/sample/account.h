/* A time profile by function. */
#ifndef TOOLS_SAMPLE_ACCOUNT_H
#define TOOLS_SAMPLE_ACCOUNT_H

#include "cli.h"

#include <ghcdebug/sample.h>

/* Each lists at most `top` functions. */
void cli_print_account(FILE *out, const struct ghcdebug_time_profile *profile, uint64_t top);
void cli_put_account_json(FILE *out, const struct ghcdebug_time_profile *profile, uint64_t top);

#endif
