#ifndef TOOLS_INSPECT_OUTCOME_H
#define TOOLS_INSPECT_OUTCOME_H

#include "cli.h"

/* What a command returns after its report: an error if that missed part of the heap. */
struct ghcdebug_error *cli_outcome(bool complete);

static inline const char *cli_json_bool(bool value)
{
    return value ? "true" : "false";
}

#endif
