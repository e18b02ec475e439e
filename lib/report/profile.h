/* Censuses in the interval loop, sent to sinks: what the blocking calls and the jobs share. */
#ifndef GD_REPORT_PROFILE_H
#define GD_REPORT_PROFILE_H

#include "census/loop.h"

#include <ghcdebug/profile.h>
#include <glib.h>

/* Takes the census. */
typedef struct ghcdebug_error *gd_deliver_fn(void *context, double time,
                                             struct ghcdebug_census *census);

struct gd_profile {
    struct gd_loop loop;
    struct gd_env own_env; /* The loop's, unless the target is the caller's. */
    struct ghcdebug_census_opts census;
    uint64_t *roots;
    GPtrArray *outputs; /* Ours. */
    GPtrArray *sinks;   /* The caller's. */
    /* Optional: gets each sample after the outputs, in place of the sinks. */
    gd_deliver_fn *deliver;
    void *deliver_context;

    struct ghcdebug_census *latest; /* Taken, and not yet published. */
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
/* Tells the sinks what the loop missed. Under `deliver` that is for the host's thread to do. */
void gd_profile_tell_shortfall(const struct gd_profile *profile);
void gd_profile_free(struct gd_profile *profile);

/* Writes to every sink, and returns the gravest error. */
struct ghcdebug_error *gd_write_sinks(const GPtrArray *sinks, double time,
                                      const struct ghcdebug_census *census);

#endif
