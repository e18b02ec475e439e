/* A time profile as it is gathered: its functions, their counts, and its stacks. */
#ifndef GD_SAMPLER_ACCOUNT_H
#define GD_SAMPLER_ACCOUNT_H

#include "rts/live/activity.h"

#include <ghcdebug/sample.h>

struct gd_function {
    struct ghcdebug_time_function public;
    uint64_t number;
    uint64_t last_tick; /* The last that counted towards its total. */
    bool in_runtime;    /* Such as stg_ap_p, which is worth showing only where it runs itself. */
};

struct ghcdebug_time_profile {
    struct ghcdebug_time_summary summary;
    struct ghcdebug_stacks *stacks;
    GStringChunk *strings;
    GPtrArray *functions; /* By number, until it is finished. */
    GHashTable *by_name;
    GHashTable *prefixes; /* The hash of each distinct beginning of a stack. */
    uint64_t most_prefixes;
};

struct gd_named_tick {
    enum gd_work work;
    struct gd_function *running;
    GPtrArray *callers; /* struct gd_function, outermost first. */
    bool truncated;
};

struct ghcdebug_time_profile *gd_account_new(const char *program, uint64_t period_ns,
                                             uint64_t most_bytes);
/* The same for the same name and location, which are copied. */
struct gd_function *gd_account_function(struct ghcdebug_time_profile *profile, const char *name,
                                        const char *location);
void gd_account_add(struct ghcdebug_time_profile *profile, const struct gd_named_tick *tick);
/* Puts the functions in order. Nothing is added afterwards. */
void gd_account_finish(struct ghcdebug_time_profile *profile);

#endif
