/* A time profile. */
#include "base/json.h"

#include <ghcdebug/sample.h>

char *ghcdebug_time_profile_json(const struct ghcdebug_time_profile *profile, uint64_t top)
{
    const struct ghcdebug_time_summary *summary = ghcdebug_time_profile_summary(profile);
    const struct ghcdebug_time_function *function;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, summary, program, pid);
    gd_json_bool(json, "complete", !summary->problem);
    gd_json_decimal(json, "duration", (double)summary->duration_ns / 1e9, 9);
    gd_json_decimal(json, "period", (double)summary->period_ns / 1e9, 9);
    GD_JSON_FIELDS(json, summary, samples, haskell, collector, foreign, runtime, other);
    GD_JSON_FIELDS(json, summary, truncated, guessed, skipped, advice);
    GD_JSON_ARRAY (json, "functions")
        for (size_t i = 0;
             (!top || i < top) && (function = ghcdebug_time_profile_function(profile, i)); i++)
            GD_JSON_OBJECT (json, NULL)
                GD_JSON_FIELDS(json, function, name, location, guess, self, total);
    return gd_json_end(json);
}
