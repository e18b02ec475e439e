#include "source/process/hold.h"

#include <stdatomic.h>

/* Another tracer may well be one of us, which will soon be done. */
#define MOST_TURN_MS 3000
#define TURN_POLL_MS 20

struct gd_hold {
    struct gd_process *process;
    struct gd_tracer *tracer; /* NULL once joined. */
    struct gd_stop stop;
    GArray *threads;
    struct ghcdebug_error *failure;
    bool was_contested;
    uint64_t until_ns;
    atomic_bool expired;

    GMutex lock;
    GCond changed;
    bool settled, released;
};

static void await_release(struct gd_hold *hold)
{
    uint64_t max_pause_ms = MIN(hold->process->env->max_pause_ms, G_MAXINT32);
    gint64 deadline_us = (gint64)(hold->stop.since_ns / 1000 + max_pause_ms * 1000);
    while (!hold->released && !hold->expired) {
        if (!max_pause_ms)
            g_cond_wait(&hold->changed, &hold->lock);
        else if (!g_cond_wait_until(&hold->changed, &hold->lock, deadline_us))
            hold->expired = !hold->released;
    }
}

static void trace(void *context)
{
    struct gd_hold *hold = context;
    struct gd_tracees *tracees = gd_tracees_new(hold->process);
    struct ghcdebug_error *err = gd_tracees_interrupt(tracees, hold->process->proc.pid);
    hold->was_contested = ghcdebug_error_code(err) == GHCDEBUG_ERR_REFUSED;
    if (!err)
        err = gd_stop_at_moment(hold->process, tracees, &hold->stop);
    if (!err)
        hold->threads = g_array_copy((GArray *)gd_tracees_stopped(tracees));
    g_mutex_lock(&hold->lock);
    hold->failure = err;
    hold->settled = true;
    g_cond_broadcast(&hold->changed);
    if (!err)
        await_release(hold);
    g_mutex_unlock(&hold->lock);
    hold->until_ns = gd_monotonic_ns();
    gd_tracees_free(tracees);
}

static struct ghcdebug_error *attempt(struct gd_hold *hold)
{
    hold->settled = hold->released = false;
    GD_TRY(gd_tracer_start(trace, hold, &hold->tracer));
    g_mutex_lock(&hold->lock);
    while (!hold->settled)
        g_cond_wait(&hold->changed, &hold->lock);
    g_mutex_unlock(&hold->lock);
    if (hold->failure)
        gd_hold_end(hold);
    return g_steal_pointer(&hold->failure);
}

static struct ghcdebug_error *take_turn(struct gd_hold *hold)
{
    uint64_t most_ms = MIN(MOST_TURN_MS, hold->process->env->timeout_ms);
    for (uint64_t waited_ms = 0;; waited_ms += TURN_POLL_MS) {
        struct ghcdebug_error *err = attempt(hold);
        if (!err || !hold->was_contested || waited_ms >= most_ms)
            return err;
        ghcdebug_error_free(err);
        GD_TRY(gd_process_wait(hold->process, TURN_POLL_MS));
    }
}

struct ghcdebug_error *gd_hold_begin(struct gd_process *process, struct gd_hold **out)
{
    GD_TRY(gd_process_locate(process));
    struct gd_hold *hold = g_new0(struct gd_hold, 1);
    hold->process = process;
    gd_state_init(&hold->stop.state);
    g_mutex_init(&hold->lock);
    g_cond_init(&hold->changed);
    struct ghcdebug_error *err = take_turn(hold);
    if (err)
        gd_hold_free(hold);
    else
        *out = hold;
    return err;
}

const struct gd_stop *gd_hold_stop(const struct gd_hold *hold)
{
    return &hold->stop;
}

const GArray *gd_hold_threads(const struct gd_hold *hold)
{
    return hold->threads;
}

struct ghcdebug_error *gd_hold_check(struct gd_hold *hold)
{
    return hold->expired ? gd_pause_too_long(hold->process) : NULL;
}

uint64_t gd_hold_end(struct gd_hold *hold)
{
    if (hold->tracer) {
        g_mutex_lock(&hold->lock);
        hold->released = true;
        g_cond_broadcast(&hold->changed);
        g_mutex_unlock(&hold->lock);
        gd_tracer_join(g_steal_pointer(&hold->tracer));
    }
    return hold->stop.earlier_ns + hold->until_ns - hold->stop.since_ns;
}

void gd_hold_free(struct gd_hold *hold)
{
    if (!hold)
        return;
    gd_hold_end(hold);
    if (hold->threads)
        g_array_unref(hold->threads);
    gd_state_deinit(&hold->stop.state);
    g_cond_clear(&hold->changed);
    g_mutex_clear(&hold->lock);
    g_free(hold);
}
