#include "source/process/tracees.h"

#include "base/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL_STOP (SIGTRAP | 0x80)
#define SEIZE_TRIES 3
#define SPIN_NS 50000
#define MOST_REST_US 500
#define SLEEP_CHECK_NS 5000000

struct gd_tracer {
    GThread *thread;
    void (*run)(void *context);
    void *context;
    pid_t id;
};

static void *run_tracer(void *data)
{
    struct gd_tracer *tracer = data;
    tracer->id = (pid_t)syscall(SYS_gettid);
    tracer->run(tracer->context);
    return NULL;
}

struct ghcdebug_error *gd_tracer_start(void (*run)(void *context), void *context,
                                       struct gd_tracer **out)
{
    struct gd_tracer *tracer = g_new(struct gd_tracer, 1);
    *tracer = (struct gd_tracer){.run = run, .context = context};
    struct ghcdebug_error *err =
        gd_start_thread("ghcdebug-tracer", run_tracer, tracer, &tracer->thread);
    if (err)
        g_free(tracer);
    else
        *out = tracer;
    return err;
}

void gd_tracer_join(struct gd_tracer *tracer)
{
    g_thread_join(tracer->thread);
    /* A join returns while the thread is still on its way out, and still a tracer. */
    for (int i = 0; i < 1000 && syscall(SYS_tgkill, getpid(), tracer->id, 0) == 0; i++)
        g_usleep(100);
    g_free(tracer);
}

struct tracee {
    pid_t id;
    bool stopped;
    bool suspended;
    int signal; /* That it was about to receive. */
};

struct gd_tracees {
    const struct gd_process *process;
    GHashTable *threads; /* struct tracee, by id. */
    GArray *stopped;
};

#define EACH_TRACEE(tracees, iterator, tracee)                                                     \
    for (g_hash_table_iter_init(&(iterator), (tracees)->threads);                                  \
         g_hash_table_iter_next(&(iterator), NULL, (void **)&(tracee));)

struct gd_tracees *gd_tracees_new(const struct gd_process *process)
{
    struct gd_tracees *tracees = g_new(struct gd_tracees, 1);
    *tracees = (struct gd_tracees){
        .process = process,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .stopped = g_array_new(false, false, sizeof(struct gd_os_thread)),
    };
    return tracees;
}

static void restart(const struct tracee *tracee, int request)
{
    ptrace(request, tracee->id, NULL, (void *)(intptr_t)tracee->signal);
}

void gd_tracees_free(struct gd_tracees *tracees)
{
    GHashTableIter each;
    struct tracee *tracee;
    EACH_TRACEE(tracees, each, tracee)
    {
        if (tracee->stopped)
            restart(tracee, PTRACE_DETACH);
    }
    g_hash_table_unref(tracees->threads);
    g_array_unref(tracees->stopped);
    g_free(tracees);
}

static bool has_state(const struct gd_tracees *tracees, pid_t id, const char *states)
{
    struct gd_proc_stat status;
    bool exists = gd_proc_stat(&tracees->process->proc, id, &status);
    return strchr(states, exists ? status.state : 'X');
}

static struct ghcdebug_error *seize(struct gd_tracees *tracees, pid_t id)
{
    const struct gd_process *process = tracees->process;
    g_autofree char *status = g_strdup_printf("task/%d/status", id);
    int failure = 0;
    for (int i = 0; i < SEIZE_TRIES; i++) {
        /* Without the option, a stop at a system call would be a SIGTRAP for a dying tracer. */
        if (ptrace(PTRACE_SEIZE, id, NULL, (void *)PTRACE_O_TRACESYSGOOD) == 0) {
            struct tracee *tracee = g_new0(struct tracee, 1);
            tracee->id = id;
            g_hash_table_insert(tracees->threads, GINT_TO_POINTER(id), tracee);
            return NULL;
        }
        failure = errno;
        if (failure == ESRCH || has_state(tracees, id, "ZX"))
            return NULL;
        uint64_t other = gd_proc_field(&process->proc, status, "TracerPid");
        if (other)
            return gd_error(GHCDEBUG_ERR_REFUSED,
                            "%s is already traced, by %" PRIu64 "; detach that debugger first",
                            process->title, other);
    }
    GD_TRY(gd_process_check(process));
    return gd_attach_error(process->proc.pid, failure);
}

struct ghcdebug_error *gd_tracees_interrupt(struct gd_tracees *tracees, int64_t id)
{
    if (!g_hash_table_contains(tracees->threads, GINT_TO_POINTER(id)))
        GD_TRY(seize(tracees, (pid_t)id));
    const struct tracee *tracee = g_hash_table_lookup(tracees->threads, GINT_TO_POINTER(id));
    if (tracee && !tracee->stopped)
        ptrace(PTRACE_INTERRUPT, tracee->id, NULL, NULL);
    return NULL;
}

struct ghcdebug_error *gd_tracees_seize_new(struct gd_tracees *tracees)
{
    g_autoptr(GArray) ids = gd_proc_numbers(&tracees->process->proc, "task");
    for (guint i = 0; i < ids->len; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        if (!g_hash_table_contains(tracees->threads, GINT_TO_POINTER(id)))
            GD_TRY(gd_tracees_interrupt(tracees, id));
    }
    return gd_process_check(tracees->process);
}

/* False once it has ended. */
static bool look_at(const struct gd_tracees *tracees, struct tracee *tracee)
{
    const int options = WEXITED | WNOHANG | __WALL;
    siginfo_t event = {0};
    if (waitid(P_PID, (id_t)tracee->id, &event, options | WSTOPPED | WNOWAIT) != 0)
        return false;
    if (!event.si_pid)
        return true;
    if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
        /* The first thread's status is the process's, which is for its parent to collect. */
        if (tracee->id != tracees->process->proc.pid)
            waitid(P_PID, (id_t)tracee->id, &event, options);
        return false;
    }
    int signal = event.si_status & 0xff;
    bool is_event = event.si_status >> 8 == PTRACE_EVENT_STOP;
    tracee->stopped = true;
    tracee->suspended = is_event && signal != SIGTRAP;
    tracee->signal = is_event || signal == CALL_STOP ? 0 : signal;
    return true;
}

bool gd_tracees_poll(struct gd_tracees *tracees)
{
    bool any = false;
    GHashTableIter each;
    struct tracee *tracee;
    EACH_TRACEE(tracees, each, tracee)
    {
        if (tracee->stopped)
            continue;
        if (look_at(tracees, tracee))
            any |= tracee->stopped;
        else
            g_hash_table_iter_remove(&each);
    }
    return any;
}

void gd_tracees_rest(uint64_t last_event_ns)
{
    uint64_t quiet_ns = gd_monotonic_ns() - last_event_ns;
    if (quiet_ns > SPIN_NS)
        g_usleep(MIN(quiet_ns / 8000, MOST_REST_US));
}

/* An interrupted thread runs no more of the program's code, however long the kernel keeps it. */
static bool all_stopped(struct gd_tracees *tracees, bool excuse_sleepers)
{
    GHashTableIter each;
    struct tracee *tracee;
    EACH_TRACEE(tracees, each, tracee)
    {
        if (!tracee->stopped && !(excuse_sleepers && has_state(tracees, tracee->id, "DZX")))
            return false;
    }
    return true;
}

static struct ghcdebug_error *await_stops(struct gd_tracees *tracees, uint64_t deadline_ns)
{
    const struct gd_process *process = tracees->process;
    for (uint64_t start = gd_monotonic_ns();; gd_tracees_rest(start)) {
        uint64_t now = gd_monotonic_ns();
        gd_tracees_poll(tracees);
        if (all_stopped(tracees, now - start > SLEEP_CHECK_NS))
            return NULL;
        GD_TRY(gd_check_cancel(process->env));
        if (now > deadline_ns)
            return gd_error(GHCDEBUG_ERR_TIMEOUT,
                            "the threads of %s did not stop in time; try again, or raise --timeout",
                            process->title);
    }
}

struct ghcdebug_error *gd_tracees_stop_all(struct gd_tracees *tracees, uint64_t deadline_ns)
{
    GHashTableIter each;
    struct tracee *tracee;
    EACH_TRACEE(tracees, each, tracee)
    {
        if (!tracee->stopped)
            ptrace(PTRACE_INTERRUPT, tracee->id, NULL, NULL);
    }
    GD_TRY(gd_tracees_seize_new(tracees));
    /* Until it has stopped, a thread may start another. */
    guint known;
    do {
        GD_TRY(await_stops(tracees, deadline_ns));
        known = g_hash_table_size(tracees->threads);
        GD_TRY(gd_tracees_seize_new(tracees));
    } while (known != g_hash_table_size(tracees->threads));
    return NULL;
}

const GArray *gd_tracees_stopped(struct gd_tracees *tracees)
{
    GHashTableIter each;
    struct tracee *tracee;
    g_array_set_size(tracees->stopped, 0);
    EACH_TRACEE(tracees, each, tracee)
    {
        struct gd_os_thread thread = {tracee->id, tracee->id == tracees->process->proc.pid, {0}};
        struct iovec into = {thread.registers, sizeof thread.registers};
        if (tracee->stopped &&
            ptrace(PTRACE_GETREGSET, tracee->id, (void *)NT_PRSTATUS, &into) == 0)
            g_array_append_val(tracees->stopped, thread);
    }
    return tracees->stopped;
}

bool gd_tracees_suspended(const struct gd_tracees *tracees)
{
    GHashTableIter each;
    struct tracee *tracee;
    EACH_TRACEE(tracees, each, tracee)
    {
        if (tracee->suspended)
            return true;
    }
    return false;
}

void gd_tracees_resume(struct gd_tracees *tracees, bool until_call)
{
    GHashTableIter each;
    struct tracee *tracee;
    EACH_TRACEE(tracees, each, tracee)
    {
        if (tracee->stopped)
            restart(tracee, tracee->suspended ? PTRACE_LISTEN
                            : until_call      ? PTRACE_SYSCALL
                                              : PTRACE_CONT);
        tracee->stopped = false;
    }
}
