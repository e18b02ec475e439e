#include "report/profile.h"

#include "heap/target.h"

#include <inttypes.h>

#define NS_PER_MS UINT64_C(1000000)
#define RECONNECT_POLL_MS 100
/* Between tries that reach a peer and fail. */
#define RETRY_MS 1000
#define LEAST_REFUSALS 10

static bool is(const struct ghcdebug_error *err, enum ghcdebug_code code)
{
    return ghcdebug_error_code(err) == code;
}

/* Keeps the first error, unless that only asks for an end, and frees the other. */
static struct ghcdebug_error *graver(struct ghcdebug_error *first, struct ghcdebug_error *second)
{
    bool keep_first = !second || (first && !is(first, GHCDEBUG_ERR_CANCELLED));
    ghcdebug_error_free(keep_first ? second : first);
    return keep_first ? first : second;
}

struct ghcdebug_error *gd_write_sinks(const GPtrArray *sinks, double time,
                                      const struct ghcdebug_census *census)
{
    struct ghcdebug_error *err = NULL;
    for (guint i = 0; i < sinks->len; i++)
        err = graver(err, ghcdebug_sink_write(sinks->pdata[i], time, census));
    return err;
}

static struct ghcdebug_error *close_outputs(struct gd_profile *profile)
{
    struct ghcdebug_error *err = NULL;
    while (profile->outputs->len)
        err = graver(err, ghcdebug_sink_close(g_ptr_array_steal_index(profile->outputs, 0)));
    return err;
}

/* Whether a later connection may do better. While a program is down, a port forwarder accepts and
 * then hangs up, which looks like a peer that is no stub. */
static bool is_absence(const struct ghcdebug_error *err)
{
    return is(err, GHCDEBUG_ERR_NOT_FOUND) || is(err, GHCDEBUG_ERR_ENDED) ||
           is(err, GHCDEBUG_ERR_TIMEOUT) || is(err, GHCDEBUG_ERR_IO) ||
           is(err, GHCDEBUG_ERR_REFUSED) || is(err, GHCDEBUG_ERR_PROTOCOL);
}

static struct ghcdebug_error *open_named(struct gd_profile *profile)
{
    const struct gd_env *env = profile->env;
    struct ghcdebug_target_opts opts = {
        .size = sizeof opts,
        .flags = env->flags,
        .timeout_ms = env->timeout_ms,
        .max_pause_ms = env->max_pause_given ? env->max_pause_ms : 0,
        .memory_limit = env->memory_limit_given ? env->memory_limit : 0,
        .threads = env->threads,
        .tmpdir = env->tmpdir,
        .token = env->token,
        .exe = env->exe,
        .process = env->process,
        .cancel = env->cancel,
        .progress = env->progress,
        .notice = env->notice,
        .context = env->context,
    };
    return ghcdebug_target_open(profile->name, &opts, &profile->target);
}

static struct ghcdebug_error *connect_target(struct gd_profile *profile)
{
    enum ghcdebug_code waited = GHCDEBUG_OK; /* Why, the last time. */
    struct ghcdebug_error *err;
    while ((err = open_named(profile)) && profile->reconnect && is_absence(err)) {
        if (!waited && is(err, GHCDEBUG_ERR_NOT_FOUND))
            gd_notice(profile->env, "waiting for %s", profile->name);
        else if (!is(err, waited) && !is(err, GHCDEBUG_ERR_NOT_FOUND))
            gd_notice(profile->env, "waiting: %s", ghcdebug_error_message(err));
        waited = ghcdebug_error_code(err);
        ghcdebug_error_free(err);
        GD_TRY(gd_sleep(profile->env,
                        waited == GHCDEBUG_ERR_NOT_FOUND ? RECONNECT_POLL_MS : RETRY_MS, -1, NULL));
    }
    if (!err && waited)
        gd_notice(profile->env, "connected to %s", profile->name);
    return err;
}

static struct ghcdebug_error *check_target(const struct gd_profile *profile)
{
    if (ghcdebug_target_is_live(profile->target) || (!profile->interval_ms && !profile->reconnect))
        return NULL;
    return gd_error(GHCDEBUG_ERR_USAGE, "%s does not work on a file; it needs a running program",
                    profile->interval_ms ? "--interval" : "--reconnect");
}

static struct ghcdebug_error *await_tick(const struct gd_profile *profile)
{
    for (uint64_t now; (now = gd_monotonic_ns()) < profile->due_ns;) {
        uint64_t wait_ms = (profile->due_ns - now + NS_PER_MS - 1) / NS_PER_MS;
        GD_TRY(ghcdebug_target_wait(profile->target, wait_ms));
    }
    return gd_check_cancel(profile->env);
}

/* Ticks keep to one grid, so they do not drift and those that have passed are skipped. */
static void schedule(struct gd_profile *profile)
{
    uint64_t period = (profile->interval_ms ? profile->interval_ms : RETRY_MS) * NS_PER_MS;
    uint64_t ticks = (gd_monotonic_ns() - profile->start_ns) / period + 1;
    profile->due_ns = profile->start_ns + ticks * period;
}

static struct ghcdebug_error *take_census(struct gd_profile *profile, double *time,
                                          struct ghcdebug_census **out)
{
    if (!profile->target)
        GD_TRY(connect_target(profile));
    GD_TRY(check_target(profile));
    GD_TRY(await_tick(profile));
    uint64_t now = gd_monotonic_ns();
    if (!profile->taken)
        profile->start_ns = now;
    *time = (double)(now - profile->start_ns) / 1e9;
    struct ghcdebug_error *err = ghcdebug_target_census(profile->target, &profile->census, out);
    schedule(profile);
    return err;
}

static void note_completeness(struct gd_profile *profile, const struct ghcdebug_summary *summary)
{
    if (summary->complete)
        return;
    g_free(profile->problem);
    profile->problem = g_strdup(summary->problem ? summary->problem : "no cause is known");
    if (profile->incomplete++ == 0 && profile->wanted != 1)
        gd_notice(profile->env, "a census is incomplete: %s", profile->problem);
}

static struct ghcdebug_error *publish(struct gd_profile *profile, double time,
                                      struct ghcdebug_census *census)
{
    profile->taken++;
    profile->refusals = 0;
    note_completeness(profile, ghcdebug_census_summary(census));
    struct ghcdebug_error *err = gd_write_sinks(profile->outputs, time, census);
    if (profile->deliver) {
        err = graver(err, profile->deliver(profile->deliver_context, time, census));
    } else {
        err = graver(err, gd_write_sinks(profile->sinks, time, census));
        ghcdebug_census_free(census);
    }
    schedule(profile);
    return err;
}

/* A run that is to end after some samples must not wait for them for ever. */
static bool may_skip(struct gd_profile *profile)
{
    uint64_t now = gd_monotonic_ns();
    if (profile->refusals++ == 0)
        profile->refused_since_ns = now;
    bool hopeless = profile->refusals >= LEAST_REFUSALS &&
                    (now - profile->refused_since_ns) / NS_PER_MS >= profile->env->timeout_ms;
    return profile->interval_ms && !(profile->wanted && hopeless);
}

/* Returns the error if it ends the profile. */
static struct ghcdebug_error *recover(struct gd_profile *profile, struct ghcdebug_error *err)
{
    if (is(err, GHCDEBUG_ERR_REFUSED)) {
        if (!profile->target || !may_skip(profile))
            return err;
        gd_notice(profile->env, "skipped a sample: %s", ghcdebug_error_message(err));
    } else if (profile->reconnect && is_absence(err)) {
        gd_notice(profile->env, "%s", ghcdebug_error_message(err));
        g_clear_pointer(&profile->target, ghcdebug_target_close);
    } else {
        return err;
    }
    ghcdebug_error_free(err);
    return NULL;
}

static struct ghcdebug_error *sample_until_end(struct gd_profile *profile)
{
    while (!profile->wanted || profile->taken < profile->wanted) {
        double time = 0;
        struct ghcdebug_census *census = NULL;
        struct ghcdebug_error *err = take_census(profile, &time, &census);
        if (is(err, GHCDEBUG_ERR_ENDED) && profile->taken && !profile->reconnect) {
            ghcdebug_error_free(err);
            gd_notice(profile->env, "the program has ended, after %" PRIu64 " sample%s",
                      profile->taken, profile->taken == 1 ? "" : "s");
            break;
        }
        GD_TRY(err ? recover(profile, err) : publish(profile, time, census));
    }
    return NULL;
}

static struct ghcdebug_error *conclude(const struct gd_profile *profile, struct ghcdebug_error *err)
{
    if (is(err, GHCDEBUG_ERR_CANCELLED)) {
        g_clear_pointer(&err, ghcdebug_error_free);
        if (!profile->taken)
            return gd_error(GHCDEBUG_ERR_CANCELLED, "cancelled before any sample was taken");
    }
    if (err || !profile->incomplete)
        return err;
    if (profile->taken == 1)
        return gd_error(GHCDEBUG_ERR_BAD_CLOSURE, "the census is incomplete: %s", profile->problem);
    return gd_error(GHCDEBUG_ERR_BAD_CLOSURE,
                    "%" PRIu64 " of %" PRIu64 " samples are incomplete: %s", profile->incomplete,
                    profile->taken, profile->problem);
}

struct ghcdebug_error *gd_profile_run(struct gd_profile *profile)
{
    struct ghcdebug_error *err = sample_until_end(profile);
    if (profile->name)
        g_clear_pointer(&profile->target, ghcdebug_target_close);
    return conclude(profile, graver(err, close_outputs(profile)));
}

static struct ghcdebug_error *check_opts(const struct ghcdebug_profile_opts *opts, bool named)
{
    if (opts->flags & ~(uint64_t)(GHCDEBUG_PROFILE_APPEND | GHCDEBUG_PROFILE_RECONNECT))
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown profile flag; upgrade libghcdebug");
    if ((opts->flags & GHCDEBUG_PROFILE_RECONNECT) && !named)
        return gd_error(GHCDEBUG_ERR_USAGE, "--reconnect needs the name of a stub's socket");
    if (opts->samples > 1 && !opts->interval_ms)
        return gd_error(GHCDEBUG_ERR_USAGE, "--samples needs --interval");
    if (opts->interval_ms > INT64_MAX / NS_PER_MS)
        return gd_error(GHCDEBUG_ERR_USAGE, "--interval is too long");
    return NULL;
}

static struct ghcdebug_error *take_opts(struct gd_profile *profile,
                                        const struct ghcdebug_profile_opts *given)
{
    struct ghcdebug_profile_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    GD_TRY(check_opts(&opts, profile->name != NULL));
    GD_TRY(gd_copy_opts(&profile->census, sizeof profile->census, opts.census));
    profile->census.size = sizeof profile->census;
    if (profile->census.roots) {
        profile->roots = g_new(uint64_t, profile->census.root_count + 1);
        profile->census.roots = memcpy(profile->roots, profile->census.roots,
                                       profile->census.root_count * sizeof(uint64_t));
    }
    profile->reconnect = opts.flags & GHCDEBUG_PROFILE_RECONNECT;
    profile->interval_ms = opts.interval_ms;
    profile->wanted = opts.interval_ms ? opts.samples : 1;
    for (size_t i = 0; opts.sinks && opts.sinks[i]; i++)
        g_ptr_array_add(profile->sinks, opts.sinks[i]);
    struct ghcdebug_output_opts output = {
        .size = sizeof output,
        .flags = opts.flags & GHCDEBUG_PROFILE_APPEND ? GHCDEBUG_OUTPUT_APPEND : 0,
    };
    for (size_t i = 0; opts.outputs && opts.outputs[i]; i++) {
        struct ghcdebug_sink *sink;
        GD_TRY(ghcdebug_sink_open(opts.outputs[i], &output, &sink));
        g_ptr_array_add(profile->outputs, sink);
    }
    return NULL;
}

struct ghcdebug_error *gd_profile_new(const char *name,
                                      const struct ghcdebug_target_opts *target_opts,
                                      struct ghcdebug_target *target,
                                      const struct ghcdebug_profile_opts *opts,
                                      struct gd_profile **out)
{
    struct gd_profile *profile = g_new0(struct gd_profile, 1);
    profile->name = g_strdup(name);
    profile->target = target;
    profile->env = target ? gd_target_env(target) : &profile->own_env;
    profile->outputs = g_ptr_array_new();
    profile->sinks = g_ptr_array_new();
    struct ghcdebug_error *err = target ? NULL : gd_env_init(&profile->own_env, target_opts);
    if (!err)
        err = take_opts(profile, opts);
    if (err)
        gd_profile_free(profile);
    else
        *out = profile;
    return err;
}

void gd_profile_free(struct gd_profile *profile)
{
    ghcdebug_error_free(close_outputs(profile));
    g_ptr_array_unref(profile->outputs);
    g_ptr_array_unref(profile->sinks);
    gd_env_deinit(&profile->own_env);
    g_free(profile->roots);
    g_free(profile->problem);
    g_free(profile->name);
    g_free(profile);
}

static struct ghcdebug_error *run_and_free(struct gd_profile *profile)
{
    struct ghcdebug_error *err = gd_profile_run(profile);
    gd_profile_free(profile);
    return err;
}

struct ghcdebug_error *ghcdebug_profile(const char *name,
                                        const struct ghcdebug_target_opts *target_opts,
                                        const struct ghcdebug_profile_opts *opts)
{
    struct gd_profile *profile;
    GD_TRY(gd_profile_new(name, target_opts, NULL, opts, &profile));
    return run_and_free(profile);
}

struct ghcdebug_error *ghcdebug_target_profile(struct ghcdebug_target *target,
                                               const struct ghcdebug_profile_opts *opts)
{
    struct gd_profile *profile;
    GD_TRY(gd_profile_new(NULL, NULL, target, opts, &profile));
    return run_and_free(profile);
}
