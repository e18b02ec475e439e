#include "report/profile.h"

#include "heap/target.h"
#include "report/sink.h"

#include <inttypes.h>

/* Keeps the first error, unless that only asks for an end, and frees the other. */
static struct ghcdebug_error *graver(struct ghcdebug_error *first, struct ghcdebug_error *second)
{
    bool keep_first = !second || (first && ghcdebug_error_code(first) != GHCDEBUG_ERR_CANCELLED);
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

static void note_completeness(struct gd_profile *profile, const struct ghcdebug_summary *summary)
{
    if (summary->complete)
        return;
    g_free(profile->problem);
    profile->problem = g_strdup(summary->problem ? summary->problem : "no cause is known");
    if (profile->incomplete++ == 0 && profile->loop.interval_ms)
        gd_notice(profile->loop.env, "a census is incomplete: %s", profile->problem);
}

static struct ghcdebug_error *take_census(struct gd_loop *loop)
{
    struct gd_profile *profile = (struct gd_profile *)loop;
    return ghcdebug_target_census(loop->target, &profile->census, &profile->latest);
}

static struct ghcdebug_error *publish(struct gd_loop *loop)
{
    struct gd_profile *profile = (struct gd_profile *)loop;
    struct ghcdebug_census *census = g_steal_pointer(&profile->latest);
    note_completeness(profile, ghcdebug_census_summary(census));
    struct ghcdebug_error *err = gd_write_sinks(profile->outputs, loop->time, census);
    if (profile->deliver)
        return graver(err, profile->deliver(profile->deliver_context, loop->time, census));
    err = graver(err, gd_write_sinks(profile->sinks, loop->time, census));
    ghcdebug_census_free(census);
    return err;
}

void gd_profile_tell_shortfall(const struct gd_profile *profile)
{
    for (guint i = 0; i < profile->sinks->len; i++)
        gd_sink_fall_short(profile->sinks->pdata[i], profile->loop.shortfall);
}

struct ghcdebug_error *gd_profile_run(struct gd_profile *profile)
{
    struct ghcdebug_error *err = gd_loop_run(&profile->loop);
    if (!profile->deliver)
        gd_profile_tell_shortfall(profile);
    GD_TRY(graver(err, close_outputs(profile)));
    if (!profile->incomplete)
        return NULL;
    if (profile->loop.taken == 1)
        return gd_error(GHCDEBUG_ERR_BAD_CLOSURE, "the census is incomplete: %s", profile->problem);
    return gd_error(GHCDEBUG_ERR_BAD_CLOSURE,
                    "%" PRIu64 " of %" PRIu64 " samples are incomplete: %s", profile->incomplete,
                    profile->loop.taken, profile->problem);
}

static struct ghcdebug_error *take_opts(struct gd_profile *profile,
                                        const struct ghcdebug_profile_opts *given)
{
    struct ghcdebug_profile_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    if (opts.flags & ~(uint64_t)(GHCDEBUG_PROFILE_APPEND | GHCDEBUG_PROFILE_RECONNECT))
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown profile flag; upgrade libghcdebug");
    profile->loop.reconnect = opts.flags & GHCDEBUG_PROFILE_RECONNECT;
    profile->loop.interval_ms = opts.interval_ms;
    profile->loop.wanted = opts.samples;
    GD_TRY(gd_loop_check(&profile->loop));
    GD_TRY(gd_copy_opts(&profile->census, sizeof profile->census, opts.census));
    profile->census.size = sizeof profile->census;
    if (profile->census.roots) {
        profile->roots = g_new(uint64_t, profile->census.root_count + 1);
        profile->census.roots = memcpy(profile->roots, profile->census.roots,
                                       profile->census.root_count * sizeof(uint64_t));
    }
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
    profile->loop = (struct gd_loop){
        .target = target,
        .name = g_strdup(name),
        .env = target ? gd_target_env(target) : &profile->own_env,
        .take = take_census,
        .publish = publish,
    };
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
    g_free(profile->loop.shortfall);
    g_free(profile->loop.name);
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
