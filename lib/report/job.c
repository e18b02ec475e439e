/* A profile on a thread of its own, whose callbacks are carried over to the host's thread. */
#include "base/file.h"
#include "base/thread.h"
#include "report/profile.h"

#include <errno.h>
#include <sys/eventfd.h>

#define MOST_NOTICES 256

/* What awaits dispatch. Only the latest progress is kept, and the thread waits while a sample is
 * here, so a host that stops dispatching costs no memory. */
struct mail {
    GQueue notices;
    char *phase;
    uint64_t done, total;
    struct ghcdebug_census *census;
    double time;
    bool finished;
};

struct ghcdebug_job {
    struct gd_profile *profile;
    GThread *thread; /* NULL once it is joined. */
    int fd;
    ghcdebug_progress_fn *progress; /* These three are the host's. */
    ghcdebug_notice_fn *notice;
    void *context;
    struct ghcdebug_census *latest;
    struct ghcdebug_error *result; /* The thread's, until it is joined. */

    /* What the sinks said of each sample: an error, or the job itself if all went well. */
    GAsyncQueue *answers;
    GMutex lock; /* For the rest. */
    struct mail mail;
    bool ended, triggered_by_us;
};

static void post_progress(void *context, const char *phase, uint64_t done, uint64_t total)
{
    struct ghcdebug_job *job = context;
    g_mutex_lock(&job->lock);
    g_free(job->mail.phase);
    job->mail.phase = g_strdup(phase);
    job->mail.done = done;
    job->mail.total = total;
    eventfd_write(job->fd, 1);
    g_mutex_unlock(&job->lock);
}

static void post_notice(void *context, const char *message)
{
    struct ghcdebug_job *job = context;
    g_mutex_lock(&job->lock);
    g_queue_push_tail(&job->mail.notices, g_strdup(message));
    if (job->mail.notices.length > MOST_NOTICES)
        g_free(g_queue_pop_head(&job->mail.notices));
    eventfd_write(job->fd, 1);
    g_mutex_unlock(&job->lock);
}

static struct ghcdebug_error *post_sample(void *context, double time,
                                          struct ghcdebug_census *census)
{
    struct ghcdebug_job *job = context;
    g_mutex_lock(&job->lock);
    job->mail.census = census;
    job->mail.time = time;
    eventfd_write(job->fd, 1);
    g_mutex_unlock(&job->lock);
    void *answer = g_async_queue_pop(job->answers);
    return answer == job ? NULL : answer;
}

static void *run(void *context)
{
    struct ghcdebug_job *job = context;
    job->result = gd_profile_run(job->profile);
    g_mutex_lock(&job->lock);
    job->mail.finished = job->ended = true;
    if (job->triggered_by_us)
        ghcdebug_cancel_reset(job->profile->loop.env->cancel);
    eventfd_write(job->fd, 1);
    g_mutex_unlock(&job->lock);
    return NULL;
}

static void divert_callbacks(struct ghcdebug_job *job)
{
    struct gd_env *env = job->profile->loop.env;
    job->progress = env->progress;
    job->notice = env->notice;
    job->context = env->context;
    env->progress = job->progress ? post_progress : NULL;
    env->notice = job->notice ? post_notice : NULL;
    env->context = job;
    job->profile->deliver = post_sample;
    job->profile->deliver_context = job;
}

static void join(struct ghcdebug_job *job)
{
    if (job->thread)
        g_thread_join(g_steal_pointer(&job->thread));
    gd_profile_tell_shortfall(job->profile);
    struct gd_env *env = job->profile->loop.env;
    env->progress = job->progress;
    env->notice = job->notice;
    env->context = job->context;
}

/* Takes the profile, also on failure. */
static struct ghcdebug_error *start(struct gd_profile *profile, struct ghcdebug_job **out)
{
    struct ghcdebug_job *job = g_new0(struct ghcdebug_job, 1);
    job->profile = profile;
    g_mutex_init(&job->lock);
    job->answers = g_async_queue_new_full((GDestroyNotify)ghcdebug_error_free);
    divert_callbacks(job);
    job->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct ghcdebug_error *err = job->fd < 0
                                     ? gd_error_errno(errno, "cannot make an event descriptor")
                                     : gd_start_thread("ghcdebug-job", run, job, &job->thread);
    if (err) {
        join(job);
        ghcdebug_job_free(job);
    } else {
        *out = job;
    }
    return err;
}

struct ghcdebug_error *ghcdebug_profile_start(const char *name,
                                              const struct ghcdebug_target_opts *target_opts,
                                              const struct ghcdebug_profile_opts *opts,
                                              struct ghcdebug_job **out)
{
    struct gd_profile *profile;
    GD_TRY(gd_profile_new(name, target_opts, NULL, opts, &profile));
    return start(profile, out);
}

struct ghcdebug_error *ghcdebug_target_profile_start(struct ghcdebug_target *target,
                                                     const struct ghcdebug_profile_opts *opts,
                                                     struct ghcdebug_job **out)
{
    struct gd_profile *profile;
    GD_TRY(gd_profile_new(NULL, NULL, target, opts, &profile));
    return start(profile, out);
}

int ghcdebug_job_fd(const struct ghcdebug_job *job)
{
    return job->fd;
}

static struct mail collect_mail(struct ghcdebug_job *job)
{
    eventfd_t count;
    g_mutex_lock(&job->lock);
    eventfd_read(job->fd, &count);
    struct mail mail = job->mail;
    job->mail = (struct mail){0};
    g_mutex_unlock(&job->lock);
    return mail;
}

static void free_mail(struct mail *mail)
{
    g_queue_clear_full(&mail->notices, g_free);
    g_free(mail->phase);
    ghcdebug_census_free(mail->census);
}

static void deliver_sample(struct ghcdebug_job *job, double time, struct ghcdebug_census *census)
{
    ghcdebug_census_free(job->latest);
    job->latest = census;
    struct ghcdebug_error *err = gd_write_sinks(job->profile->sinks, time, census);
    g_async_queue_push(job->answers, err ? (void *)err : job);
}

struct ghcdebug_error *ghcdebug_job_dispatch(struct ghcdebug_job *job, bool *done)
{
    struct mail mail = collect_mail(job);
    for (const GList *notice = mail.notices.head; notice; notice = notice->next)
        job->notice(job->context, notice->data);
    if (mail.phase)
        job->progress(job->context, mail.phase, mail.done, mail.total);
    if (mail.census)
        deliver_sample(job, mail.time, g_steal_pointer(&mail.census));
    if (mail.finished)
        join(job);
    free_mail(&mail);
    *done = !job->thread;
    return *done ? g_steal_pointer(&job->result) : NULL;
}

struct ghcdebug_census *ghcdebug_job_take_census(struct ghcdebug_job *job)
{
    return g_steal_pointer(&job->latest);
}

void ghcdebug_job_cancel(struct ghcdebug_job *job)
{
    g_mutex_lock(&job->lock);
    if (!job->ended && !ghcdebug_cancel_triggered(job->profile->loop.env->cancel)) {
        job->triggered_by_us = true;
        ghcdebug_cancel_trigger(job->profile->loop.env->cancel);
    }
    g_mutex_unlock(&job->lock);
}

void ghcdebug_job_free(struct ghcdebug_job *job)
{
    if (!job)
        return;
    if (job->thread) {
        ghcdebug_job_cancel(job);
        g_async_queue_push(job->answers, gd_error(GHCDEBUG_ERR_CANCELLED, "cancelled"));
        join(job);
    }
    free_mail(&job->mail);
    ghcdebug_error_free(job->result);
    ghcdebug_census_free(job->latest);
    gd_profile_free(job->profile);
    gd_close(&job->fd);
    g_async_queue_unref(job->answers);
    g_mutex_clear(&job->lock);
    g_free(job);
}
