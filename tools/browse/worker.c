/* The thread that reads the heap, one job at a time. */
#include "browser.h"

#include <errno.h>
#include <ghcdebug/snapshot.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Details that end in an error still tell what came before it. */
static void run_detail(struct subject *subject, uint64_t address, struct node *result)
{
    GString *details = g_string_new(NULL);
    struct ghcdebug_error *err = detail_closure(subject, address, details);
    if (err)
        add_detail(details, "%s", ghcdebug_error_message(err));
    ghcdebug_error_free(err);
    result->details = g_string_free(details, FALSE);
    result->retained = subject_retained(subject, address);
}

static void run(gpointer data, gpointer context)
{
    struct job *job = data;
    struct worker *worker = context;
    struct subject *subject = &worker->subject;
    job->result = node_add(subject, NULL, "result");
    switch (job->task) {
    case TASK_LIST:
        job->error = list(subject, &job->query, job->result);
        break;
    case TASK_DETAIL:
        run_detail(subject, job->query.address, job->result);
        break;
    case TASK_SIZES:
        job->error = subject_size(subject);
        break;
    case TASK_SNAPSHOT:
        job->error = ghcdebug_heap_snapshot(subject->heap, job->path, NULL, NULL);
        break;
    case TASK_BYTES:
        job->error = save_bytes(subject, job->query.address, job->path, worker->cancel);
        break;
    }
    g_mutex_lock(&worker->lock);
    g_clear_pointer(&worker->phase, g_free);
    eventfd_write(worker->finished_fd, 1);
    g_mutex_unlock(&worker->lock);
}

struct ghcdebug_error *worker_start(struct worker *worker, struct ghcdebug_heap *heap,
                                    struct ghcdebug_cancel *cancel)
{
    worker->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->finished_fd < 0)
        return ghcdebug_error_new(GHCDEBUG_ERR_IO, g_strerror(errno));
    subject_init(&worker->subject, heap);
    worker->cancel = cancel;
    worker->thread = g_thread_pool_new(run, worker, 1, TRUE, NULL);
    return NULL;
}

void job_free(struct job *job)
{
    ghcdebug_error_free(job->error);
    g_free(job->path);
    g_free(job);
}

static gint differ(gconstpointer left, gconstpointer right)
{
    const struct job *a = left, *b = right;
    return a->task != b->task || a->node != b->node || a->query.listing != b->query.listing ||
           a->query.text != b->query.text || a->path != b->path;
}

void worker_ask(struct worker *worker, struct job job)
{
    bool is_running = worker->running && !ghcdebug_cancel_triggered(worker->cancel) &&
                      !differ(worker->running, &job);
    if (is_running || g_queue_find_custom(&worker->waiting, &job, differ))
        return;
    g_queue_push_tail(&worker->waiting, g_memdup2(&job, sizeof job));
}

struct job *worker_collect(struct worker *worker)
{
    eventfd_t count;
    g_mutex_lock(&worker->lock);
    bool has_ended = eventfd_read(worker->finished_fd, &count) == 0;
    g_mutex_unlock(&worker->lock);
    if (!has_ended)
        return NULL;
    ghcdebug_cancel_reset(worker->cancel);
    return g_steal_pointer(&worker->running);
}

void worker_go_on(struct worker *worker)
{
    if (!worker->running && (worker->running = g_queue_pop_head(&worker->waiting)))
        g_thread_pool_push(worker->thread, worker->running, NULL);
}

void worker_cancel(struct worker *worker)
{
    g_queue_clear_full(&worker->waiting, (GDestroyNotify)job_free);
    if (worker_is_busy(worker))
        ghcdebug_cancel_trigger(worker->cancel);
}

bool worker_is_busy(const struct worker *worker)
{
    return worker->waiting.length || (worker->running && worker->running->task != TASK_DETAIL);
}

void worker_stop(struct worker *worker)
{
    worker_cancel(worker);
    g_thread_pool_free(worker->thread, FALSE, TRUE);
    worker->thread = NULL;
    struct job *last = worker_collect(worker);
    if (last)
        job_free(last);
    close(worker->finished_fd);
    subject_deinit(&worker->subject);
    g_clear_pointer(&worker->notice, g_free);
}

/* Before the browser starts and after it ends, these two write as any command does. */
void worker_progress(void *context, const char *phase, uint64_t done, uint64_t total)
{
    struct worker *worker = &((struct browser *)context)->worker;
    if (!worker->thread) {
        cli_show_progress(NULL, phase, done, total);
        return;
    }
    g_mutex_lock(&worker->lock);
    g_free(worker->phase);
    worker->phase = g_strdup(phase);
    worker->done = done;
    worker->total = total;
    g_mutex_unlock(&worker->lock);
}

void worker_notice(void *context, const char *message)
{
    struct worker *worker = &((struct browser *)context)->worker;
    if (!worker->thread) {
        cli_show_notice(NULL, message);
        return;
    }
    g_mutex_lock(&worker->lock);
    g_free(worker->notice);
    worker->notice = g_strdup(message);
    g_mutex_unlock(&worker->lock);
}
