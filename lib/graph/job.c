#include "graph/job.h"

#include "base/thread.h"
#include "heap/parts.h"

#define RANGE 65536
#define PROGRESS_MICROSECONDS 50000

struct team {
    struct ghcdebug_graph *graph;
    const struct gd_job *job;
    GMutex lock;
    GCond turned;
    unsigned joined;
    uint32_t taken, finished; /* Parts. */
    struct ghcdebug_error *failure;
};

/* With the lock, which it gives up while it works or waits. */
static struct ghcdebug_error *do_part(struct team *team, unsigned worker, uint32_t part)
{
    const struct gd_job *job = team->job;
    g_mutex_unlock(&team->lock);
    struct ghcdebug_error *err = job->work(job->context, worker, part);
    g_mutex_lock(&team->lock);
    while (!err && !team->failure && job->finish && team->finished < part)
        g_cond_wait(&team->turned, &team->lock);
    if (err || team->failure)
        return err;
    g_mutex_unlock(&team->lock);
    err = job->finish ? job->finish(job->context, worker, part) : NULL;
    if (!err && worker == 0)
        err = gd_graph_progress(team->graph, job->phase, part, job->parts);
    g_mutex_lock(&team->lock);
    return err;
}

static void take_parts(struct team *team, unsigned worker)
{
    g_mutex_lock(&team->lock);
    while (!team->failure && team->taken < team->job->parts) {
        struct ghcdebug_error *err = do_part(team, worker, team->taken++);
        if (team->failure)
            ghcdebug_error_free(err);
        else
            team->failure = err;
        team->finished++;
        g_cond_broadcast(&team->turned);
    }
    g_mutex_unlock(&team->lock);
}

static void *help(void *context)
{
    struct team *team = context;
    take_parts(team, __atomic_add_fetch(&team->joined, 1, __ATOMIC_RELAXED));
    return NULL;
}

struct ghcdebug_error *gd_job_run(struct ghcdebug_graph *graph, const struct gd_job *job)
{
    struct team team = {.graph = graph, .job = job};
    GThread *helpers[GHCDEBUG_MAX_WORKERS] = {0};
    g_mutex_init(&team.lock);
    g_cond_init(&team.turned);
    for (unsigned i = 1; i < MIN(job->workers, job->parts); i++) /* Or we do without. */
        ghcdebug_error_free(gd_start_thread("graph", help, &team, &helpers[i]));
    take_parts(&team, 0);
    for (unsigned i = 1; i < job->workers; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
    g_cond_clear(&team.turned);
    g_mutex_clear(&team.lock);
    return team.failure ? team.failure : gd_store_error(graph->store);
}

unsigned gd_workers_for(const struct ghcdebug_graph *graph, struct gd_column *const *columns,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!columns[i]->flat)
            return 1;
    return graph->heap->workers;
}

struct ranges {
    gd_range_fn *each;
    void *context;
    uint32_t end;
};

static struct ghcdebug_error *do_range(void *context, unsigned worker, uint32_t part)
{
    (void)worker;
    const struct ranges *ranges = context;
    ranges->each(ranges->context, MAX(part * RANGE, 1), MIN((part + 1) * RANGE, ranges->end));
    return NULL;
}

struct ghcdebug_error *gd_each_range(struct ghcdebug_graph *graph, const char *phase,
                                     gd_range_fn *each, void *context,
                                     struct gd_column *const *columns, size_t count)
{
    struct ranges ranges = {each, context, graph->end};
    gd_focus(columns, count);
    return gd_job_run(graph, &(struct gd_job){.phase = phase,
                                              .parts = graph->end / RANGE + 1,
                                              .workers = gd_workers_for(graph, columns, count),
                                              .context = &ranges,
                                              .work = do_range});
}

struct gd_beside {
    GThread *caller;
    gd_task_fn *task;
    void *context;
    GAsyncQueue *ended;
    /* How far the helper is, which only the caller's thread may report. */
    const char *_Atomic phase;
    _Atomic uint64_t done, total;
};

struct ghcdebug_error *gd_graph_progress(struct ghcdebug_graph *graph, const char *phase,
                                         uint64_t done, uint64_t total)
{
    struct gd_beside *beside = graph->beside;
    GD_TRY(gd_store_error(graph->store));
    if (!beside || beside->caller == g_thread_self())
        return gd_progress(graph->env, phase, done, total);
    beside->phase = phase;
    beside->done = done;
    beside->total = total;
    return gd_check_cancel(graph->env);
}

static void *work_beside(void *context)
{
    struct gd_beside *beside = context;
    struct ghcdebug_error *err = beside->task(beside->context);
    g_async_queue_push(beside->ended, beside);
    return err;
}

struct ghcdebug_error *gd_side_by_side(struct ghcdebug_graph *graph, gd_task_fn *reading,
                                       gd_task_fn *searching, void *context,
                                       struct gd_column *const *columns, size_t count)
{
    g_autoptr(GAsyncQueue) ended = g_async_queue_new();
    struct gd_beside beside = {g_thread_self(), searching, context, ended, .phase = "searching"};
    GThread *helper = NULL;
    gd_focus(columns, count);
    bool may_share = !graph->env->memory_limit_given && gd_workers_for(graph, columns, count) > 1;
    for (size_t i = 0; i < count; i++)
        columns[i]->is_held = may_share;
    graph->beside = &beside;
    if (may_share)
        ghcdebug_error_free(gd_start_thread("graph", work_beside, &beside, &helper));
    struct ghcdebug_error *err = reading(context);
    while (helper && !g_async_queue_timeout_pop(ended, PROGRESS_MICROSECONDS))
        err = gd_first_error(err, gd_progress(graph->env, beside.phase, beside.done, beside.total));
    if (helper || !err)
        err = gd_first_error(err, helper ? g_thread_join(helper) : searching(context));
    graph->beside = NULL;
    for (size_t i = 0; i < count; i++)
        columns[i]->is_held = false;
    return err;
}
