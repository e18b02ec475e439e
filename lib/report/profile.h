/* The sampling loop, which the blocking calls and the jobs share. */
#ifndef GD_REPORT_PROFILE_H
#define GD_REPORT_PROFILE_H

#include "base/env.h"

#include <ghcdebug/profile.h>
#include <glib.h>

/* Takes the census. */
typedef struct ghcdebug_error *gd_deliver_fn(void *context, double time,
                                             struct ghcdebug_census *census);

struct gd_profile {
    char *name; /* NULL if the target is the caller's. */
    struct ghcdebug_target *target;
    struct gd_env *env; /* The target's if it is the caller's, or else `own_env`. */
    struct gd_env own_env;

    bool reconnect;
    uint64_t interval_ms;
    uint64_t wanted; /* 0: no bound. */
    struct ghcdebug_census_opts census;
    uint64_t *roots;
    GPtrArray *outputs; /* Ours. */
    GPtrArray *sinks;   /* The caller's. */
    /* Optional: gets each sample after the outputs, in place of the sinks. */
    gd_deliver_fn *deliver;
    void *deliver_context;

    uint64_t start_ns, due_ns;
    uint64_t taken;
    uint64_t refusals, refused_since_ns; /* In a row. */
    uint64_t incomplete;
    char *problem; /* That of the latest incomplete census. */
};

/* Give either a name and its options, or a target. */
struct ghcdebug_error *gd_profile_new(const char *name,
                                      const struct ghcdebug_target_opts *target_opts,
                                      struct ghcdebug_target *target,
                                      const struct ghcdebug_profile_opts *opts,
                                      struct gd_profile **out);
/* Runs it to its end, and closes what it opened. */
struct ghcdebug_error *gd_profile_run(struct gd_profile *profile);
void gd_profile_free(struct gd_profile *profile);

/* Writes to every sink, and returns the gravest error. */
struct ghcdebug_error *gd_write_sinks(const GPtrArray *sinks, double time,
                                      const struct ghcdebug_census *census);

#endif
