#include "outcome.h"

struct ghcdebug_error *cli_outcome(bool complete)
{
    if (complete)
        return NULL;
    return ghcdebug_error_new(GHCDEBUG_ERR_BAD_CLOSURE,
                              "the report is incomplete, as part of the heap could not be read; "
                              "a census of the same target tells where");
}
