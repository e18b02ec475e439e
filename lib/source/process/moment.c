#include "source/process/moment.h"

#include "source/process/frozen.h"

#define MS UINT64_C(1000000)
#define LOOK_EVERY (5 * MS)
/* A thread is not on its way to a collection if it has not allocated for the first of these times,
 * or has reached none in the second. They count the process's CPU, as on a busy host a thread may
 * merely be waiting for a core. */
#define STUCK_AFTER_CPU_MS 200
#define RUNNING_AFTER_CPU_MS 3000
/* The same by the clock, for one that sleeps in an unsafe call. */
#define STUCK_AFTER (1000 * MS)
#define RUNNING_AFTER (3000 * MS)
#define LEAST_BETWEEN_STOPS (100 * MS)
/* The time for a misfit to prove to be the runtime's start or end. */
#define MISFIT_AFTER (5000 * MS)
/* How often to pass over a moment at which it is in doubt what a running thread holds. */
#define MOST_DOUBTFUL_MOMENTS 8

struct search {
    struct gd_process *process;
    struct gd_tracees *tracees;
    struct gd_stop *stop;
    uint64_t start_ns, start_cpu_ms, patience_ns;
    uint64_t progress, progress_ns, progress_cpu_ms; /* The last sign of allocation. */
    uint64_t next_stop_ns;
    unsigned doubtful_moments;
    bool fits;
    enum gd_moment moment;
    enum gd_threads_check threads; /* At the last moment that would otherwise have done. */
};

static uint64_t cpu_ms(const struct search *search)
{
    struct gd_proc_stat status;
    return gd_proc_stat(&search->process->proc, 0, &status) ? status.cpu_ms : 0;
}

static void judge(struct search *search)
{
    struct gd_program *program = &search->process->program;
    struct gd_state *state = &search->stop->state;
    search->fits = gd_read_state(&program->runtime, &program->memory, state);
    if (search->fits)
        search->moment =
            gd_judge_moment(&program->runtime, state, gd_tracees_stopped(search->tracees));
}

static void note_progress(struct search *search, uint64_t now)
{
    const struct gd_state *state = &search->stop->state;
    if (search->progress_ns && search->progress == state->progress && !state->collecting)
        return;
    search->progress = state->progress;
    search->progress_ns = now;
    search->progress_cpu_ms = cpu_ms(search);
}

/* Whether to stop waiting for every thread to be saved, whatever they are doing. */
static bool is_impatient(const struct search *search, uint64_t now)
{
    uint64_t cpu = cpu_ms(search);
    return now - search->start_ns > search->patience_ns / 2 ||
           cpu > search->start_cpu_ms + RUNNING_AFTER_CPU_MS ||
           cpu > search->progress_cpu_ms + STUCK_AFTER_CPU_MS;
}

static bool may_be_asleep(const struct search *search, uint64_t now)
{
    return now - search->progress_ns > STUCK_AFTER || now - search->start_ns > RUNNING_AFTER;
}

static bool running_threads_are_in_calls(const struct search *search)
{
    const GArray *capabilities = search->stop->state.capabilities;
    const GArray *threads = gd_tracees_stopped(search->tracees);
    for (guint i = 0; i < capabilities->len; i++) {
        const struct gd_capability *capability =
            &g_array_index(capabilities, struct gd_capability, i);
        const struct gd_os_thread *owner =
            gd_capability_owner(&search->process->program.runtime, capability, threads);
        if (capability->in_haskell && !(owner && gd_in_system_call(owner)))
            return false;
    }
    return true;
}

static bool will_do(struct search *search)
{
    if (!search->fits || search->moment == GD_MOMENT_COLLECTING ||
        search->moment == GD_MOMENT_SCHEDULING)
        return false;
    uint64_t now = gd_monotonic_ns();
    return search->moment == GD_MOMENT_SAFE || gd_tracees_suspended(search->tracees) ||
           is_impatient(search, now) ||
           (may_be_asleep(search, now) && running_threads_are_in_calls(search));
}

static struct ghcdebug_error *give_up(const struct search *search)
{
    const struct gd_process *process = search->process;
    if (!search->fits || search->threads == GD_THREADS_STRANGE ||
        search->threads == GD_THREADS_NONE)
        return gd_program_misfit(&process->program, process->title);
    const char *doing = search->threads == GD_THREADS_MARKING    ? "marking concurrently"
                        : search->moment == GD_MOMENT_COLLECTING ? "collecting garbage"
                                                                 : "inside its runtime";
    if (gd_tracees_suspended(search->tracees))
        return gd_error(GHCDEBUG_ERR_REFUSED,
                        "%s was suspended while %s; let it go on with SIGCONT", process->title,
                        doing);
    return gd_error(GHCDEBUG_ERR_TIMEOUT,
                    "%s was still %s when the time ran out; raise `timeout_ms`", process->title,
                    doing);
}

static struct ghcdebug_error *check_time(const struct search *search, uint64_t now)
{
    GD_TRY(gd_check_cancel(search->process->env));
    bool misfit = !search->fits || search->threads == GD_THREADS_STRANGE;
    uint64_t limit = misfit ? MIN(MISFIT_AFTER, search->patience_ns) : search->patience_ns;
    return now - search->start_ns > limit ? give_up(search) : NULL;
}

/* Without stopping it. The answer may be wrong, but only puts a stop off. */
static bool lists_are_ready(struct search *search)
{
    struct gd_program *program = &search->process->program;
    if (search->threads != GD_THREADS_MARKING && search->threads != GD_THREADS_NONE)
        return true;
    return gd_check_threads(&program->runtime, &program->memory, &search->stop->state) !=
           search->threads;
}

/* Lets the threads run from one system call to the next until a stop looks worth while. */
static struct ghcdebug_error *watch(struct search *search)
{
    uint64_t look_ns = gd_monotonic_ns();
    for (;;) {
        gd_tracees_resume(search->tracees);
        bool event = gd_tracees_poll(search->tracees);
        uint64_t now = gd_monotonic_ns();
        bool look = now - look_ns > LOOK_EVERY;
        if (!event && !look)
            continue;
        judge(search);
        bool worth_it = search->fits && search->moment == GD_MOMENT_SAFE;
        if (look) {
            look_ns = now;
            GD_TRY(gd_tracees_seize_new(search->tracees));
            GD_TRY(check_time(search, now));
            note_progress(search, now);
            worth_it |= search->fits && search->moment != GD_MOMENT_COLLECTING &&
                        now > search->next_stop_ns &&
                        (is_impatient(search, now) || may_be_asleep(search, now));
        }
        if (worth_it && lists_are_ready(search))
            return NULL;
    }
}

/* The checks that are only worth making at a moment that will do. */
static bool is_whole(struct search *search)
{
    struct gd_program *program = &search->process->program;
    struct gd_stop *stop = search->stop;
    search->threads = gd_check_threads(&program->runtime, &program->memory, &stop->state);
    if (search->threads != GD_THREADS_SOUND)
        return false;
    stop->stable_pointers = gd_stable_pointer_table(&program->runtime, &program->memory);
    if (!stop->stable_pointers.start)
        search->threads = GD_THREADS_STRANGE;
    return stop->stable_pointers.start != 0;
}

/* A thread that sleeps in a call would be no different a moment later. */
static bool may_get_clearer(struct search *search)
{
    return search->moment == GD_MOMENT_RUNNING && !gd_tracees_suspended(search->tracees) &&
           gd_monotonic_ns() - search->start_ns < search->patience_ns / 4 * 3 &&
           !running_threads_are_in_calls(search) &&
           !gd_can_settle_exactly(&search->process->program, &search->stop->state,
                                  gd_tracees_stopped(search->tracees)) &&
           search->doubtful_moments++ < MOST_DOUBTFUL_MOMENTS;
}

struct ghcdebug_error *gd_stop_at_moment(struct gd_process *process, struct gd_tracees *tracees,
                                         struct gd_stop *stop)
{
    struct search search = {
        .process = process,
        .tracees = tracees,
        .stop = stop,
        .start_ns = gd_monotonic_ns(),
        .patience_ns = MIN(process->env->timeout_ms, G_MAXINT32) * MS,
    };
    search.start_cpu_ms = cpu_ms(&search);
    for (;;) {
        stop->since_ns = gd_monotonic_ns();
        GD_TRY(gd_tracees_stop_all(tracees, stop->since_ns + search.patience_ns));
        judge(&search);
        note_progress(&search, stop->since_ns);
        if (will_do(&search)) {
            GD_TRY(gd_process_refresh(process));
            if (is_whole(&search) && !may_get_clearer(&search))
                return NULL;
        }
        if (gd_tracees_suspended(tracees))
            return give_up(&search);
        uint64_t now = gd_monotonic_ns();
        GD_TRY(check_time(&search, now));
        stop->earlier_ns += now - stop->since_ns;
        search.next_stop_ns = now + MAX(LEAST_BETWEEN_STOPS, 4 * (now - stop->since_ns));
        GD_TRY(watch(&search));
    }
}
