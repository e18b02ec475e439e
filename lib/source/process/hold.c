#include "source/process/hold.h"

/* Another tracer may well be one of us, which will soon be done. */
#define MOST_TURN_MS 3000
#define TURN_POLL_MS 20

static struct ghcdebug_error *attempt(struct gd_process *process, struct gd_hold *hold,
                                      bool *is_contested)
{
    *hold = (struct gd_hold){.tracees = gd_tracees_new(process)};
    gd_state_init(&hold->stop.state);
    struct ghcdebug_error *err = gd_tracees_interrupt(hold->tracees, process->proc.pid);
    *is_contested = ghcdebug_error_code(err) == GHCDEBUG_ERR_REFUSED;
    if (!err)
        err = gd_stop_at_moment(process, hold->tracees, &hold->stop);
    hold->threads = gd_tracees_stopped(hold->tracees);
    /* Whatever was concluded from a program that had been let go is void. */
    struct ghcdebug_error *lapse = gd_tracees_check(hold->tracees);
    if (err || lapse)
        gd_hold_deinit(hold);
    if (lapse)
        ghcdebug_error_free(err);
    return lapse ? lapse : err;
}

struct ghcdebug_error *gd_hold_begin(struct gd_process *process, struct gd_hold *out)
{
    uint64_t most_ms = MIN(MOST_TURN_MS, process->env->timeout_ms);
    for (uint64_t waited_ms = 0;; waited_ms += TURN_POLL_MS) {
        bool is_contested;
        struct ghcdebug_error *err = attempt(process, out, &is_contested);
        if (!err || !is_contested || waited_ms >= most_ms)
            return err;
        ghcdebug_error_free(err);
        GD_TRY(gd_process_wait(process, TURN_POLL_MS));
    }
}

uint64_t gd_hold_end(struct gd_hold *hold)
{
    return hold->stop.earlier_ns + gd_tracees_release(hold->tracees) - hold->stop.since_ns;
}

void gd_hold_deinit(struct gd_hold *hold)
{
    gd_tracees_free(hold->tracees);
    gd_state_deinit(&hold->stop.state);
}
