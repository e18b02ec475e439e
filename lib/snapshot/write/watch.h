/* Waits for the moment that a caller asked for, and takes its snapshot. */
#ifndef GD_SNAPSHOT_WRITE_WATCH_H
#define GD_SNAPSHOT_WRITE_WATCH_H

#include "snapshot/write/conditions.h"

#include <ghcdebug/snapshot.h>

/* Its user fills in the first group, and zeroes the rest. */
struct gd_watch {
    struct ghcdebug_target *target;
    struct gd_conditions conditions;
    struct ghcdebug_snapshot_opts opts;
    uint64_t period_ms; /* Between readings. 0 for the default. */

    const char *met; /* The condition that the last snapshot met, or NULL. */
    struct gd_gauge *gauge;
    struct gd_look look;
    bool has_read, has_failed; /* Some reading was made; some look failed. */
    _Atomic bool looking;
    uint64_t refusal_ms; /* The wait after the last look, if it was refused. */
};

/* Returns once a snapshot is written. */
struct ghcdebug_error *gd_watch_next(struct gd_watch *watch, const char *path,
                                     struct ghcdebug_snapshot_summary **out);
/* Whether it has watched for a condition, and seen no moment that it could have missed. */
bool gd_watch_was_in_vain(const struct gd_watch *watch);
void gd_watch_deinit(struct gd_watch *watch);

#endif
