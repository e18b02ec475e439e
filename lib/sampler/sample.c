/* The caller's side of sampling. It names the ticks of one shift while the next are taken, so
 * that reading a large table of symbols leaves no gap in the profile. */
#include "base/ledger.h"
#include "heap/target.h"
#include "sampler/naming.h"
#include "sampler/ticker.h"

#include <inttypes.h>
#include <signal.h>

#define DEFAULT_RATE 100
#define MOST_RATE 1000
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
/* How soon a library that the program loads is noticed. */
#define SHIFT_MS 50
/* Another tracer, such as a census, may hold the program for a moment. */
#define MOST_FAILING_NS (2 * NS_PER_SECOND)

struct run {
    const struct gd_env *env;
    struct ghcdebug_sample_opts opts;
    struct ghcdebug_time_profile *profile; /* NULL until there is a process. */
    int64_t timestamp_ns;
    uint64_t start_ns, deadline_ns;

    /* Of the process that is being sampled. */
    struct gd_subject *subject;
    struct gd_ticker *ticker;
    struct gd_naming *naming;
    GArray *unnamed; /* The last shift's ticks, or NULL. */
};

static struct ghcdebug_error *read_opts(const struct ghcdebug_sample_opts *given,
                                        struct ghcdebug_sample_opts *out)
{
    GD_TRY(gd_copy_opts(out, sizeof *out, given));
    if (out->rate > MOST_RATE)
        return gd_error(GHCDEBUG_ERR_USAGE, "`rate` takes at most %d, not %" PRIu64, MOST_RATE,
                        out->rate);
    out->rate = out->rate ? out->rate : DEFAULT_RATE;
    out->samples = out->samples ? out->samples : UINT64_MAX;
    return NULL;
}

struct ghcdebug_error *ghcdebug_check_sample_opts(const struct ghcdebug_sample_opts *opts)
{
    struct ghcdebug_sample_opts checked;
    return read_opts(opts, &checked);
}

static uint64_t ticks_wanted(const struct run *run)
{
    return run->opts.samples - run->profile->summary.samples;
}

static bool is_done(const struct run *run)
{
    return (run->unnamed ? run->unnamed->len : 0) >= ticks_wanted(run) ||
           gd_monotonic_ns() >= run->deadline_ns;
}

static struct ghcdebug_error *name_ticks(struct run *run)
{
    g_autoptr(GArray) ticks = g_steal_pointer(&run->unnamed);
    for (guint i = 0; ticks && i < ticks->len && ticks_wanted(run); i++)
        GD_TRY(gd_naming_add(run->naming, &g_array_index(ticks, struct gd_tick, i)));
    return NULL;
}

static struct ghcdebug_error *work_beside_shift(struct run *run)
{
    GD_TRY(name_ticks(run));
    uint64_t now = gd_monotonic_ns();
    uint64_t left_ms = (run->deadline_ns - MIN(now, run->deadline_ns)) / NS_PER_MS + 1;
    return gd_subject_wait(run->subject, MIN(left_ms, SHIFT_MS));
}

static struct ghcdebug_error *run_shift(struct run *run)
{
    /* Ctrl-Z would stop us, and with us a thread of the program, so it waits for the shift. */
    sigset_t suspension, before;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspension, &before);
    struct ghcdebug_error *err = gd_ticker_start(run->ticker, run->deadline_ns);
    if (!err) {
        err = work_beside_shift(run);
        run->unnamed = gd_ticker_stop(run->ticker);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return err;
}

static struct ghcdebug_error *report_progress(const struct run *run)
{
    if (run->opts.duration_ms)
        return gd_progress(run->env, "sampling", (gd_monotonic_ns() - run->start_ns) / NS_PER_MS,
                           run->opts.duration_ms);
    return gd_progress(run->env, "sampling", run->profile->summary.samples,
                       run->opts.samples == UINT64_MAX ? 0 : run->opts.samples);
}

static struct ghcdebug_error *run_shifts(struct run *run)
{
    while (!is_done(run)) {
        GD_TRY(report_progress(run));
        GD_TRY(run_shift(run));
        GD_TRY(gd_subject_refresh(run->subject));
        GD_TRY(gd_ticker_failure(run->ticker, MOST_FAILING_NS));
    }
    bool any = run->profile->summary.samples || (run->unnamed && run->unnamed->len);
    return any ? NULL : gd_ticker_failure(run->ticker, 0);
}

static void begin_profile(struct run *run)
{
    run->profile = gd_account_new(run->subject->code.facts.program, NS_PER_SECOND / run->opts.rate,
                                  gd_ledger_share(run->env, GD_SHARE_TICKS));
    run->profile->summary.pid = run->subject->code.facts.pid;
    run->timestamp_ns = g_get_real_time() * 1000;
    run->start_ns = gd_monotonic_ns();
    uint64_t most_ms = (UINT64_MAX - run->start_ns) / NS_PER_MS;
    run->deadline_ns = run->opts.duration_ms && run->opts.duration_ms < most_ms
                           ? run->start_ns + run->opts.duration_ms * NS_PER_MS
                           : UINT64_MAX;
}

static const char *advice_for(const struct gd_build *build)
{
    return build->version >= 902
               ? "build with -fexpose-internal-symbols and do not strip the binary, or build with "
                 "-finfo-table-map"
               : "export the functions from their modules and do not strip the binary, or build "
                 "with GHC 9.2 or later and -fexpose-internal-symbols or -finfo-table-map";
}

static struct ghcdebug_error *sample_process(struct run *run)
{
    if (!run->profile)
        begin_profile(run);
    struct ghcdebug_time_summary *summary = &run->profile->summary;
    uint64_t guessed = summary->guessed;
    run->naming = gd_naming_new(run->subject, run->profile);
    run->ticker = gd_ticker_new(run->subject, summary->period_ns);

    struct ghcdebug_error *err = run_shifts(run);
    summary->duration_ns = gd_monotonic_ns() - run->start_ns;
    err = gd_first_error(name_ticks(run), err);
    summary->skipped += gd_ticker_skipped(run->ticker);
    if (summary->guessed > guessed)
        summary->advice = advice_for(&run->subject->runtime->build);
    gd_ticker_free(run->ticker);
    gd_naming_free(run->naming);
    gd_subject_close(run->subject);
    return err;
}

/* A process may become another, and a command may start several in turn. */
static struct ghcdebug_error *sample_processes(struct run *run, struct gd_origin *origin)
{
    for (;;) {
        GD_TRY(gd_subject_open(origin, &run->subject));
        struct ghcdebug_error *err = sample_process(run);
        if (ghcdebug_error_code(err) != GHCDEBUG_ERR_ENDED || (run->profile && is_done(run)))
            return err;
        ghcdebug_error_free(err);
    }
}

/* A failure does not cost the ticks before it. */
static struct ghcdebug_error *conclude(struct run *run, struct ghcdebug_error *err)
{
    struct ghcdebug_time_profile *profile = run->profile;
    enum ghcdebug_code code = ghcdebug_error_code(err);
    bool failed = err && code != GHCDEBUG_ERR_ENDED && code != GHCDEBUG_ERR_CANCELLED;
    if (!profile || (failed && !profile->summary.samples)) {
        ghcdebug_time_profile_free(profile);
        return err;
    }
    if (failed)
        profile->summary.problem =
            g_string_chunk_insert(profile->strings, ghcdebug_error_message(err));
    ghcdebug_error_free(err);
    ghcdebug_stacks_set_time(profile->stacks, run->timestamp_ns, profile->summary.duration_ns);
    gd_account_finish(profile);
    return NULL;
}

struct ghcdebug_error *ghcdebug_target_sample(struct ghcdebug_target *target,
                                              const struct ghcdebug_sample_opts *opts,
                                              struct ghcdebug_time_profile **out)
{
    struct run run = {.env = gd_target_env(target)};
    GD_TRY(read_opts(opts, &run.opts));
    GD_TRY(gd_refuse_options(run.env, GD_OPTION_PROCESS, "a time profile"));
    if (target->has_open_heap)
        return gd_error(GHCDEBUG_ERR_USAGE, "the target has an open heap; close that first");
    GD_TRY(conclude(&run, sample_processes(&run, target->origin)));
    *out = run.profile;
    return NULL;
}
