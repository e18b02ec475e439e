#include "source/process/tracees.h"

#include "source/process/tracer.h"

#include <errno.h>
#include <inttypes.h>

#define SEIZE_TRIES 3
#define SLEEP_CHECK_NS 5000000

struct gd_tracees {
    const struct gd_process *process;
    struct gd_tracer *tracer;
    struct gd_desk *desk;
    GArray *stopped;
    uint64_t released_ns;
};

struct gd_tracees *gd_tracees_new(const struct gd_process *process)
{
    struct gd_desk *desk = process->tracer->desk;
    desk->process = (pid_t)process->proc.pid;
    desk->bound_ns = MIN(process->env->max_pause_ms, G_MAXINT32) * 1000000;
    desk->lapsed = false;
    struct gd_tracees *tracees = g_new(struct gd_tracees, 1);
    *tracees = (struct gd_tracees){
        .process = process,
        .tracer = process->tracer,
        .desk = desk,
        .stopped = g_array_new(false, false, sizeof(struct gd_os_thread)),
    };
    return tracees;
}

uint64_t gd_tracees_release(struct gd_tracees *tracees)
{
    if (!tracees->released_ns)
        tracees->released_ns = gd_tracer_ask(tracees->tracer, GD_ORDER_RELEASE)
                                   ? tracees->desk->released_ns
                                   : gd_monotonic_ns();
    return tracees->released_ns;
}

void gd_tracees_free(struct gd_tracees *tracees)
{
    gd_tracees_release(tracees);
    g_array_unref(tracees->stopped);
    g_free(tracees);
}

struct ghcdebug_error *gd_tracees_check(const struct gd_tracees *tracees)
{
    const struct gd_process *process = tracees->process;
    atomic_thread_fence(memory_order_acquire); /* The reads that this vouches for come first. */
    if (tracees->desk->lapsed)
        return gd_error(GHCDEBUG_ERR_REFUSED,
                        "%s was let go after %g s, before its heap was read; allow a longer stop "
                        "with `max_pause_ms`, or use ghcdebug-stub, which stops it only to fork",
                        process->title, (double)process->env->max_pause_ms / 1000);
    if (!gd_tracer_is_alive(tracees->tracer))
        return gd_error(GHCDEBUG_ERR_REFUSED,
                        "%s was let go before its heap was read, as ghcdebug-tracer was killed; "
                        "try again",
                        process->title);
    return NULL;
}

static bool has_state(const struct gd_tracees *tracees, int64_t id, const char *states)
{
    struct gd_proc_stat status;
    if (gd_proc_stat(&tracees->process->proc, id, &status))
        return strchr(states, status.state);
    return gd_is_gone(errno);
}

/* The error for a thread that the tracer could not seize, unless that has ended. */
static struct ghcdebug_error *explain(const struct gd_tracees *tracees, pid_t id, int failure)
{
    const struct gd_process *process = tracees->process;
    if (!failure || failure == ESRCH || has_state(tracees, id, "ZX"))
        return NULL;
    g_autofree char *status = g_strdup_printf("task/%d/status", id);
    uint64_t other = gd_proc_field(&process->proc, status, "TracerPid");
    if (other)
        return gd_error(GHCDEBUG_ERR_REFUSED,
                        "%s is already traced, by %" PRIu64 "; detach that debugger first",
                        process->title, other);
    GD_TRY(gd_process_check(process));
    return gd_attach_error(process->proc.pid, failure);
}

static struct ghcdebug_error *ask_to_stop(struct gd_tracees *tracees, enum gd_order order,
                                          const int64_t *ids, size_t count)
{
    struct gd_desk *desk = tracees->desk;
    if (count > GD_MOST_TRACEES)
        return gd_error(GHCDEBUG_ERR_LIMIT, "%s has more than %d threads; use ghcdebug-stub",
                        tracees->process->title, GD_MOST_TRACEES);
    desk->named_count = count;
    for (size_t i = 0; i < count; i++)
        desk->named[i].id = (pid_t)ids[i];
    /* A refusal without a cause to be seen may be that of another tracer, who has just left. */
    for (int tries = 1;; tries++) {
        gd_tracer_ask(tracees->tracer, order);
        struct ghcdebug_error *err = gd_tracees_check(tracees);
        for (size_t i = 0; i < count && !err; i++)
            err = explain(tracees, desk->named[i].id, desk->named[i].failure);
        if (ghcdebug_error_code(err) != GHCDEBUG_ERR_PERMISSION || tries == SEIZE_TRIES)
            return err;
        ghcdebug_error_free(err);
    }
}

struct ghcdebug_error *gd_tracees_interrupt(struct gd_tracees *tracees, int64_t id)
{
    return ask_to_stop(tracees, GD_ORDER_STOP, &id, 1);
}

static struct ghcdebug_error *ask_all_to_stop(struct gd_tracees *tracees, enum gd_order order)
{
    const struct gd_process *process = tracees->process;
    g_autoptr(GArray) ids = gd_proc_numbers(&process->proc, "task");
    if (!ids->len && !gd_is_gone(errno))
        return gd_error_errno(errno, "cannot list the threads of %s", process->title);
    GD_TRY(ask_to_stop(tracees, order, (const void *)ids->data, ids->len));
    return gd_process_check(process);
}

struct ghcdebug_error *gd_tracees_seize_new(struct gd_tracees *tracees)
{
    return ask_all_to_stop(tracees, GD_ORDER_STOP_NEW);
}

bool gd_tracees_poll(struct gd_tracees *tracees)
{
    return gd_tracer_ask(tracees->tracer, GD_ORDER_POLL) && tracees->desk->any_new_stop;
}

/* An interrupted thread runs no more of the program's code, however long the kernel keeps it. */
static bool all_stopped(const struct gd_tracees *tracees, bool excuse_sleepers)
{
    for (size_t i = 0; i < tracees->desk->traced_count; i++) {
        const struct gd_traced *traced = &tracees->desk->traced[i];
        if (!traced->stopped && !(excuse_sleepers && has_state(tracees, traced->thread.id, "DZX")))
            return false;
    }
    return true;
}

static struct ghcdebug_error *await_stops(struct gd_tracees *tracees, uint64_t deadline_ns)
{
    const struct gd_process *process = tracees->process;
    uint64_t start = gd_monotonic_ns();
    for (uint64_t now = start; !all_stopped(tracees, now - start > SLEEP_CHECK_NS);
         now = gd_monotonic_ns()) {
        GD_TRY(gd_check_cancel(process->env));
        if (now > deadline_ns)
            return gd_error(GHCDEBUG_ERR_TIMEOUT,
                            "the threads of %s did not stop in time; try again, or raise "
                            "`timeout_ms`",
                            process->title);
        gd_tracees_poll(tracees);
    }
    return NULL;
}

/* Identifies the set of traced threads, in whatever order. */
static uint64_t sum_of_ids(const struct gd_desk *desk)
{
    uint64_t sum = (uint64_t)desk->traced_count << 40;
    for (size_t i = 0; i < desk->traced_count; i++)
        sum += (uint64_t)desk->traced[i].thread.id;
    return sum;
}

struct ghcdebug_error *gd_tracees_stop_all(struct gd_tracees *tracees, uint64_t deadline_ns)
{
    GD_TRY(ask_all_to_stop(tracees, GD_ORDER_STOP));
    /* Until it has stopped, a thread may start another. */
    uint64_t known;
    do {
        GD_TRY(await_stops(tracees, deadline_ns));
        known = sum_of_ids(tracees->desk);
        GD_TRY(ask_all_to_stop(tracees, GD_ORDER_STOP));
    } while (known != sum_of_ids(tracees->desk));
    return NULL;
}

const GArray *gd_tracees_stopped(struct gd_tracees *tracees)
{
    g_array_set_size(tracees->stopped, 0);
    for (size_t i = 0; i < tracees->desk->traced_count; i++) {
        if (tracees->desk->traced[i].stopped)
            g_array_append_val(tracees->stopped, tracees->desk->traced[i].thread);
    }
    return tracees->stopped;
}

bool gd_tracees_suspended(const struct gd_tracees *tracees)
{
    for (size_t i = 0; i < tracees->desk->traced_count; i++) {
        if (tracees->desk->traced[i].suspended)
            return true;
    }
    return false;
}

void gd_tracees_resume(struct gd_tracees *tracees)
{
    if (gd_tracees_stopped(tracees)->len)
        gd_tracer_ask(tracees->tracer, GD_ORDER_RESUME);
}
