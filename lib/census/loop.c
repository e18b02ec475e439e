#include "census/loop.h"

#include "heap/target.h"
#include "source/exit.h"

#include <ghcdebug/profile.h>
#include <glib.h>
#include <inttypes.h>

#define NS_PER_MS UINT64_C(1000000)
#define RECONNECT_POLL_MS 100
/* Between tries that reach a peer and fail. */
#define RETRY_MS 1000
/* Between refusals of the first sample, however long the interval. */
#define MOST_FIRST_RETRY_MS 5000
#define LEAST_REFUSALS 10

static bool is(const struct ghcdebug_error *err, enum ghcdebug_code code)
{
    return ghcdebug_error_code(err) == code;
}

void gd_loop_fall_short(struct gd_loop *loop, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!loop->shortfall)
        loop->shortfall = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static void note_end(struct gd_loop *loop)
{
    struct gd_origin *origin = loop->target->origin;
    struct ghcdebug_error *err = origin->ops->check_end
                                     ? origin->ops->check_end(origin)
                                     : gd_check_status("the program", GD_STATUS_UNKNOWN);
    if (err)
        gd_loop_fall_short(loop, "%s", ghcdebug_error_message(err));
    ghcdebug_error_free(err);
}

/* Whether a later connection may do better. While a program is down, a port forwarder accepts and
 * then hangs up, which looks like a peer that is no stub. */
static bool is_absence(const struct ghcdebug_error *err)
{
    return is(err, GHCDEBUG_ERR_NOT_FOUND) || is(err, GHCDEBUG_ERR_ENDED) ||
           is(err, GHCDEBUG_ERR_TIMEOUT) || is(err, GHCDEBUG_ERR_IO) ||
           is(err, GHCDEBUG_ERR_REFUSED) || is(err, GHCDEBUG_ERR_PROTOCOL);
}

static struct ghcdebug_error *open_named(struct gd_loop *loop)
{
    struct ghcdebug_target_opts opts = gd_env_opts(loop->env);
    return ghcdebug_target_open(loop->name, &opts, &loop->target);
}

static struct ghcdebug_error *connect_target(struct gd_loop *loop)
{
    enum ghcdebug_code waited = GHCDEBUG_OK; /* Why, the last time. */
    struct ghcdebug_error *err;
    while ((err = open_named(loop)) && loop->reconnect && is_absence(err)) {
        if (!waited && is(err, GHCDEBUG_ERR_NOT_FOUND))
            gd_notice(loop->env, "waiting for %s", loop->name);
        else if (!is(err, waited) && !is(err, GHCDEBUG_ERR_NOT_FOUND))
            gd_notice(loop->env, "waiting: %s", ghcdebug_error_message(err));
        waited = ghcdebug_error_code(err);
        ghcdebug_error_free(err);
        GD_TRY(gd_sleep(loop->env, waited == GHCDEBUG_ERR_NOT_FOUND ? RECONNECT_POLL_MS : RETRY_MS,
                        -1, NULL));
    }
    if (!err && waited)
        gd_notice(loop->env, "connected to %s", loop->name);
    return err;
}

static struct ghcdebug_error *check_target(const struct gd_loop *loop)
{
    if (ghcdebug_target_is_live(loop->target) || (!loop->interval_ms && !loop->reconnect))
        return NULL;
    return gd_error(
        GHCDEBUG_ERR_USAGE, "%s does not work on a file; it needs a running program",
        gd_option(loop->interval_ms ? "`interval_ms`" : "`GHCDEBUG_PROFILE_RECONNECT`"));
}

static struct ghcdebug_error *await_tick(const struct gd_loop *loop)
{
    for (uint64_t now; (now = gd_monotonic_ns()) < loop->due_ns;) {
        uint64_t wait_ms = (loop->due_ns - now + NS_PER_MS - 1) / NS_PER_MS;
        GD_TRY(ghcdebug_target_wait(loop->target, wait_ms));
    }
    return gd_check_cancel(loop->env);
}

/* Ticks keep to one grid, so they do not drift and those that have passed are skipped. */
static void schedule(struct gd_loop *loop)
{
    uint64_t period_ms = loop->interval_ms ? loop->interval_ms : RETRY_MS;
    uint64_t period = (loop->taken ? period_ms : MIN(period_ms, MOST_FIRST_RETRY_MS)) * NS_PER_MS;
    uint64_t ticks = (gd_monotonic_ns() - loop->start_ns) / period + 1;
    loop->due_ns = loop->start_ns + ticks * period;
}

static struct ghcdebug_error *take(struct gd_loop *loop)
{
    if (loop->name && !loop->target)
        GD_TRY(connect_target(loop));
    GD_TRY(check_target(loop));
    GD_TRY(await_tick(loop));
    uint64_t now = gd_monotonic_ns();
    if (!loop->taken)
        loop->start_ns = now;
    loop->time = (double)(now - loop->start_ns) / 1e9;
    loop->target->env.told = loop->told;
    struct ghcdebug_error *err = loop->take(loop);
    loop->target->env.told = NULL;
    GD_TRY(err);
    loop->taken++;
    loop->refusals = 0;
    return NULL;
}

/* Only a run that has begun and has no set end may wait for a sample for ever. */
static bool may_skip(struct gd_loop *loop)
{
    uint64_t now = gd_monotonic_ns();
    if (loop->refusals++ == 0)
        loop->refused_since_ns = now;
    bool hopeless = loop->refusals >= LEAST_REFUSALS &&
                    (now - loop->refused_since_ns) / NS_PER_MS >= loop->env->timeout_ms;
    return loop->interval_ms && (!hopeless || (!loop->wanted && (loop->taken || loop->reconnect)));
}

/* Returns the error if it ends the loop. */
static struct ghcdebug_error *recover(struct gd_loop *loop, struct ghcdebug_error *err)
{
    if (is(err, GHCDEBUG_ERR_REFUSED)) {
        if (!loop->target || !may_skip(loop))
            return err;
        gd_notice(loop->env, "skipped a sample: %s", ghcdebug_error_message(err));
    } else if (loop->reconnect && is_absence(err)) {
        gd_notice(loop->env, "%s", ghcdebug_error_message(err));
        g_clear_pointer(&loop->target, ghcdebug_target_close);
    } else {
        return err;
    }
    ghcdebug_error_free(err);
    return NULL;
}

static struct ghcdebug_error *sample_until_end(struct gd_loop *loop)
{
    uint64_t wanted = loop->interval_ms ? loop->wanted : 1;
    for (; !wanted || loop->taken < wanted; schedule(loop)) {
        struct ghcdebug_error *err = take(loop);
        if (is(err, GHCDEBUG_ERR_ENDED) && loop->target)
            note_end(loop);
        else if (err && !is(err, GHCDEBUG_ERR_CANCELLED))
            gd_loop_fall_short(loop, "a sample was missed: %s", ghcdebug_error_message(err));
        if (is(err, GHCDEBUG_ERR_ENDED) && loop->taken && !loop->reconnect) {
            ghcdebug_error_free(err);
            gd_notice(loop->env, "the program has ended");
            break;
        }
        GD_TRY(err ? recover(loop, err) : loop->publish(loop));
    }
    return NULL;
}

static struct ghcdebug_error *explain_none(const struct gd_loop *loop, struct ghcdebug_error *end)
{
    const char *usual = "no sample was taken, as the run was over before a heap could be read";
    struct ghcdebug_error *err =
        gd_error(GHCDEBUG_ERR_ENDED, "%s: %s", loop->if_none ? loop->if_none : usual,
                 ghcdebug_error_message(end));
    ghcdebug_error_free(end);
    return err;
}

struct ghcdebug_error *gd_loop_check(const struct gd_loop *loop)
{
    if (loop->reconnect && !loop->name)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`GHCDEBUG_PROFILE_RECONNECT` needs the name of a stub's socket");
    if (loop->wanted > 1 && !loop->interval_ms)
        return gd_error(GHCDEBUG_ERR_USAGE, "`samples` needs `interval_ms`");
    if (loop->interval_ms > INT64_MAX / NS_PER_MS)
        return gd_error(GHCDEBUG_ERR_USAGE, "`interval_ms` is too long");
    return NULL;
}

struct ghcdebug_error *gd_loop_run(struct gd_loop *loop)
{
    GD_TRY(gd_loop_check(loop));
    loop->told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct ghcdebug_error *err = sample_until_end(loop);
    g_hash_table_unref(loop->told);
    bool asked_to_end =
        is(err, GHCDEBUG_ERR_CANCELLED) && ghcdebug_cancel_triggered(loop->env->cancel);
    if (asked_to_end && loop->taken < loop->wanted)
        gd_loop_fall_short(loop, "only %" PRIu64 " of %" PRIu64 " samples were taken", loop->taken,
                           loop->wanted);
    else if (err && !asked_to_end && loop->interval_ms && loop->taken != loop->wanted)
        gd_loop_fall_short(loop, "the run was cut short: %s", ghcdebug_error_message(err));
    /* Its first sample shows only how it starts. */
    if (loop->taken == 1 && loop->target && loop->target->launched)
        gd_loop_fall_short(loop, "the only sample is of the command's start; give a short %s",
                           gd_option("`interval_ms`"));
    if (loop->name)
        g_clear_pointer(&loop->target, ghcdebug_target_close);
    if (is(err, GHCDEBUG_ERR_ENDED) && !loop->taken)
        return explain_none(loop, err);
    if (!is(err, GHCDEBUG_ERR_CANCELLED))
        return err;
    ghcdebug_error_free(err);
    return loop->taken ? NULL
                       : gd_error(GHCDEBUG_ERR_CANCELLED, "cancelled before any sample was taken");
}

struct heap_loop {
    struct gd_loop loop;
    struct ghcdebug_heap *heap;
    ghcdebug_heap_fn *each;
    void *context;
};

static struct ghcdebug_error *freeze(struct gd_loop *loop)
{
    return ghcdebug_target_freeze(loop->target, &((struct heap_loop *)loop)->heap);
}

static struct ghcdebug_error *lend_heap(struct gd_loop *loop)
{
    struct heap_loop *heaps = (struct heap_loop *)loop;
    struct ghcdebug_error *err = heaps->each(heaps->context, heaps->heap, loop->time);
    ghcdebug_heap_close(heaps->heap);
    return err;
}

struct ghcdebug_error *ghcdebug_target_each_heap(struct ghcdebug_target *target,
                                                 uint64_t interval_ms, uint64_t samples,
                                                 ghcdebug_heap_fn *each, void *context)
{
    struct heap_loop heaps = {
        .loop = {.target = target,
                 .env = gd_target_env(target),
                 .interval_ms = interval_ms,
                 .wanted = samples,
                 .take = freeze,
                 .publish = lend_heap},
        .each = each,
        .context = context,
    };
    struct ghcdebug_error *err = gd_loop_run(&heaps.loop);
    g_free(heaps.loop.shortfall);
    return err;
}
