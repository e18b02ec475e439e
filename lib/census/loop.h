/* The one interval loop: when to take a sample, and what each kind of failure means. */
#ifndef GD_CENSUS_LOOP_H
#define GD_CENSUS_LOOP_H

#include "base/env.h"

struct gd_loop;
typedef struct ghcdebug_error *gd_loop_fn(struct gd_loop *loop);

/* Its user embeds it as the first member, and fills in the first two groups. */
struct gd_loop {
    struct ghcdebug_target *target; /* NULL to have the loop open and close `name`. */
    char *name;
    struct gd_env *env;
    bool reconnect;
    uint64_t interval_ms; /* 0: one sample. */
    uint64_t wanted;      /* 0: no bound. */

    /* Takes a sample of `target`. An error is the target's, and the loop may get over it. */
    gd_loop_fn *take;
    /* Follows each `take` that succeeded. An error ends the loop. */
    gd_loop_fn *publish;
    /* What to say if the program ends before the first sample, or NULL for the usual words. */
    const char *if_none;

    double time; /* Of this sample, in seconds since the first. */
    uint64_t taken;
    uint64_t start_ns, due_ns;
    GHashTable *told; /* What has been said while taking a sample, which each would say again. */
    uint64_t refusals, refused_since_ns; /* In a row. */
    /* The first reason why the samples are not the whole story, or NULL. Its user frees it. */
    char *shortfall;
};

/* Keeps the message as the `shortfall`, if it is the first. */
void gd_loop_fall_short(struct gd_loop *loop, const char *format, ...) GD_PRINTF(2, 3);
struct ghcdebug_error *gd_loop_check(const struct gd_loop *loop);
/* Once a sample has been taken, cancellation and the program's end are success. */
struct ghcdebug_error *gd_loop_run(struct gd_loop *loop);

#endif
