/* The tracer's own side. It is a fork of a threaded program, so it must not allocate or lock.
 *
 * Threads are seized, never signalled or single-stepped, and their stops are looked at without
 * being collected. So even if the tracer is killed, the kernel resumes each and delivers the signal
 * that it had stopped for. */
#include "source/process/tracer.h"

#include "base/env.h"
#include "base/thread.h"
#include "source/process/restart.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL_STOP (SIGTRAP | 0x80)
#define NEVER UINT64_MAX
#define MS UINT64_C(1000000)
#define SECOND (1000 * MS)
#define MOST_RELEASE_NS (100 * MS)

enum motion {
    RUNNING,
    STOPPED,
    /* In a timed call that we restarted. It stops when that returns, so it is as good as stopped.
     * It stays traced until then, or each new stop would put its timeout off again. */
    WAITING,
};

struct tracee {
    struct gd_os_thread thread;
    pid_t process;
    enum motion motion;
    bool asked;   /* To stop, since it last resumed. */
    bool leaving; /* To be let go as soon as it can be. */
    bool timed;   /* We restarted its call, which has a timeout. */
    struct gd_restart restart;
    /* Of its stop: */
    uint64_t since_ns;
    bool reported, suspended, entering;
    int signal; /* That it was about to receive. */
};

/* Only the fork ever touches these. */
static struct gd_desk *desk;
static struct tracee tracees[GD_MOST_TRACEES], *end = tracees;
static pid_t command_pid;
static volatile sig_atomic_t seizing;

/* From the last to the first, so that the one in hand may be forgotten. */
#define EACH_TRACEE for (struct tracee *tracee = end; tracee > tracees && tracee--;)

static long request(int what, const struct tracee *tracee, intptr_t data)
{
    return ptrace(what, (pid_t)tracee->thread.id, NULL, (void *)data);
}

static struct tracee *find(pid_t id)
{
    EACH_TRACEE
    {
        if (tracee->thread.id == id)
            return tracee;
    }
    return NULL;
}

static void forget(struct tracee *tracee)
{
    *tracee = *--end;
}

/* For a thread that is no longer there. One that calls exec goes on under the id of its process,
 * still traced, and would stay stopped if we lost sight of it. */
static void follow_exec(struct tracee *tracee)
{
    pid_t process = tracee->process;
    bool was_first = tracee->thread.is_main;
    forget(tracee);
    if (was_first || ptrace(PTRACE_INTERRUPT, process, NULL, NULL) != 0)
        return;
    struct tracee *first = find(process);
    *(first ? first : end++) =
        (struct tracee){.thread = {.id = process, .is_main = true, .arch = GD_NATIVE_ARCH},
                        .process = process,
                        .leaving = true};
}

static void interrupt(struct tracee *tracee)
{
    tracee->asked = true;
    if (request(PTRACE_INTERRUPT, tracee, 0) != 0)
        follow_exec(tracee);
}

static void resume(struct tracee *tracee)
{
    tracee->motion = tracee->timed && tracee->entering && !tracee->asked ? WAITING : RUNNING;
    tracee->asked = false;
    request(tracee->suspended ? PTRACE_LISTEN : PTRACE_SYSCALL, tracee, tracee->signal);
}

/* Detaching would fail the call that a thread is about to make, so we see that through first. */
static void let_go(struct tracee *tracee)
{
    bool in_danger = tracee->entering && gd_call_kind(&tracee->thread) != GD_CALL_OTHER;
    if (in_danger && !tracee->timed)
        request(PTRACE_INTERRUPT, tracee, 0);
    if (in_danger || (tracee->timed && !tracee->suspended))
        resume(tracee);
    else if (request(PTRACE_DETACH, tracee, tracee->signal) == 0)
        forget(tracee);
    else
        tracee->motion = RUNNING; /* It has been killed, and is ours to collect. */
}

static void note_stop(struct tracee *tracee, int status)
{
    struct gd_os_thread *thread = &tracee->thread;
    uint64_t last_call = thread->registers[GD_NATIVE_ARCH->call];
    int signal = status & 0xff;
    bool is_event = status >> 8 == PTRACE_EVENT_STOP;
    gd_fetch_registers(thread, signal == CALL_STOP);
    tracee->motion = STOPPED;
    tracee->since_ns = gd_monotonic_ns();
    tracee->reported = false;
    tracee->suspended = is_event && signal != SIGTRAP;
    tracee->entering = signal == CALL_STOP && gd_is_entering_call(thread);
    tracee->signal = is_event || signal == CALL_STOP ? 0 : signal;
    if (gd_restart_call(thread, signal == CALL_STOP)) {
        tracee->timed = gd_call_kind(thread) == GD_CALL_TIMED;
    } else if (signal == CALL_STOP) {
        tracee->timed &= tracee->entering && thread->registers[GD_NATIVE_ARCH->call] == last_call;
    }
    /* The stop that we asked for is behind a thread that we have led back into its call. */
    tracee->asked &= !(tracee->restart.is_rewound && signal == CALL_STOP);
    if (gd_restart_by_hand(&tracee->restart, thread, is_event && !tracee->suspended,
                           signal == CALL_STOP)) {
        /* It stops again as it enters the call, and that is the stop to report. */
        tracee->timed = gd_call_kind(thread) == GD_CALL_TIMED;
        tracee->motion = RUNNING;
        request(PTRACE_SYSCALL, tracee, 0);
    } else if (tracee->leaving) {
        let_go(tracee);
    } else if (tracee->signal && !tracee->asked) {
        resume(tracee);
    }
}

/* Whether a child or a tracee has stopped or ended. It is collected once it has ended, and that
 * hands the first thread of a process on to its parent. */
static int look_at(pid_t id, siginfo_t *event)
{
    const int options = WEXITED | WNOHANG | __WALL;
    event->si_pid = 0;
    int result = waitid(P_PID, (id_t)id, event, options | WNOWAIT);
    if (!event->si_pid || event->si_code == CLD_TRAPPED)
        return result;
    if (id == command_pid) {
        desk->command_status = event->si_status + (event->si_code == CLD_EXITED ? 0 : 128);
        command_pid = 0;
    }
    return waitid(P_PID, (id_t)id, event, options);
}

static void collect(void)
{
    siginfo_t event;
    EACH_TRACEE
    {
        if (look_at((pid_t)tracee->thread.id, &event) != 0)
            follow_exec(tracee);
        else if (event.si_pid && event.si_code != CLD_TRAPPED)
            forget(tracee);
        else if (event.si_pid && tracee->motion != STOPPED)
            note_stop(tracee, event.si_status);
    }
    if (command_pid)
        look_at(command_pid, &event);
}

/* Seizing waits for an exec to end, which in turn waits for us to collect the threads it killed. */
static void on_child_signal(int signal)
{
    (void)signal;
    int saved = errno;
    if (seizing)
        collect();
    errno = saved;
}

static sigset_t all_but_child_signal(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGCHLD);
    return signals;
}

/* Returns an errno, or 0. */
static int seize(pid_t id)
{
    if (end == tracees + GD_MOST_TRACEES)
        return ENOMEM;
    sigset_t open = all_but_child_signal(), closed;
    /* Without the fences the compiler takes it that nothing changes the tracees in between. */
    atomic_signal_fence(memory_order_seq_cst);
    seizing = true;
    sigprocmask(SIG_SETMASK, &open, &closed);
    /* Without the option, a stop at a system call would be a SIGTRAP for a dying tracer. */
    int failure = ptrace(PTRACE_SEIZE, id, NULL, (void *)PTRACE_O_TRACESYSGOOD) ? errno : 0;
    sigprocmask(SIG_SETMASK, &closed, NULL);
    seizing = false;
    atomic_signal_fence(memory_order_seq_cst);
    if (failure)
        return failure;
    *end = (struct tracee){
        .thread = {.id = id, .is_main = id == desk->process, .arch = GD_NATIVE_ARCH},
        .process = desk->process};
    gd_note_call(&end->restart, id);
    interrupt(end++);
    return 0;
}

static int stop(pid_t id)
{
    struct tracee *tracee = find(id);
    if (!tracee)
        return seize(id);
    bool is_new = tracee->leaving;
    tracee->leaving = false;
    if (tracee->motion == RUNNING && (is_new || desk->order == GD_ORDER_STOP))
        interrupt(tracee);
    return 0;
}

static void release(void)
{
    if (!desk->lapsed)
        desk->released_ns = gd_monotonic_ns();
    EACH_TRACEE
    {
        tracee->leaving = true;
        if (tracee->motion == STOPPED)
            let_go(tracee);
        else if (tracee->motion == RUNNING)
            interrupt(tracee);
    }
}

/* Returns the time by which to answer, whether or not it is done by then. */
static uint64_t obey(void)
{
    switch (desk->order) {
    case GD_ORDER_STOP:
    case GD_ORDER_STOP_NEW:
        for (size_t i = 0; i < desk->named_count; i++)
            desk->named[i].failure = desk->lapsed ? 0 : stop(desk->named[i].id);
        return 0;
    case GD_ORDER_POLL:
        return gd_monotonic_ns() + MS;
    case GD_ORDER_RESUME:
        EACH_TRACEE
        {
            if (tracee->motion == STOPPED && tracee->reported)
                resume(tracee);
        }
        return 0;
    case GD_ORDER_RELEASE:
        release();
        return gd_monotonic_ns() + MOST_RELEASE_NS;
    default:
        return 0;
    }
}

static bool has_new_stop(void)
{
    EACH_TRACEE
    {
        if (tracee->motion == STOPPED && !tracee->reported)
            return true;
    }
    return false;
}

static bool has_let_go(void)
{
    EACH_TRACEE
    {
        if (tracee->motion != WAITING)
            return false;
    }
    return true;
}

static void answer(int socket)
{
    desk->any_new_stop = has_new_stop();
    desk->traced_count = 0;
    EACH_TRACEE
    {
        tracee->reported |= desk->order == GD_ORDER_POLL;
        bool stopped = tracee->motion == WAITING || (tracee->motion == STOPPED && tracee->reported);
        if (!tracee->leaving)
            desk->traced[desk->traced_count++] =
                (struct gd_traced){tracee->thread, stopped, tracee->suspended};
    }
    send(socket, "", 1, MSG_NOSIGNAL);
}

static struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
}

/* Should the tracer itself be suspended or stuck, the kernel kills it a second after the bound. */
static void set_fuse(int fuse, uint64_t deadline_ns)
{
    struct itimerspec when = {.it_value =
                                  to_timespec(deadline_ns == NEVER ? 0 : deadline_ns + SECOND)};
    syscall(SYS_timer_settime, fuse, TIMER_ABSTIME, &when, NULL);
}

/* Lets go if the oldest stop has reached the bound. Otherwise returns when it will. */
static uint64_t keep_bound(void)
{
    uint64_t deadline_ns = NEVER;
    EACH_TRACEE
    {
        if (tracee->motion == STOPPED && desk->bound_ns)
            deadline_ns = MIN(deadline_ns, tracee->since_ns + desk->bound_ns);
    }
    if (gd_monotonic_ns() < deadline_ns)
        return deadline_ns;
    desk->released_ns = gd_monotonic_ns();
    desk->lapsed = true;
    release();
    return NEVER;
}

/* Until then, or until a thread stops or ends. Returns whether the socket, unless -1, can be read.
 */
static bool await_news(int socket, uint64_t until_ns)
{
    uint64_t now = gd_monotonic_ns();
    struct timespec left = to_timespec(until_ns - MIN(until_ns, now));
    sigset_t signals = all_but_child_signal();
    struct pollfd order = {socket, POLLIN, 0};
    return ppoll(&order, 1, until_ns == NEVER ? NULL : &left, &signals) > 0;
}

/* Until the caller has gone. */
static void serve(int socket)
{
    int fuse = -1;
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    syscall(SYS_timer_create, CLOCK_MONOTONIC, &death, &fuse);
    for (uint64_t answer_ns = 0;;) {
        collect();
        uint64_t deadline_ns = keep_bound();
        set_fuse(fuse, deadline_ns);
        if (answer_ns != NEVER &&
            (gd_monotonic_ns() >= answer_ns ||
             (desk->order == GD_ORDER_POLL ? has_new_stop() : has_let_go()))) {
            answer(socket);
            answer_ns = NEVER;
        }
        if (!await_news(socket, MIN(deadline_ns, answer_ns)))
            continue;
        if (recv(socket, &(char){0}, 1, 0) != 1)
            return;
        answer_ns = obey();
    }
}

static void start_command(const char *const *argv, const sigset_t *mask)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    desk->command_status = -1;
    desk->command_failure =
        posix_spawnp(&command_pid, argv[0], NULL, &attributes, (char *const *)argv, environ);
    desk->command = command_pid;
}

_Noreturn void gd_run_tracer(struct gd_desk *shared, int socket, const char *const *command,
                             const sigset_t *command_mask)
{
    desk = shared;
    prctl(PR_SET_NAME, "ghcdebug-tracer");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child_signal}, NULL);
    if (command)
        start_command(command, command_mask);
    /* A pipe that we kept would not end, and a terminal's Ctrl-Z would reach us. */
    setsid();
    gd_close_all_but(socket, socket);
    serve(socket);
    release();
    /* Whatever is still traced after this, the kernel lets go. */
    uint64_t until_ns = gd_monotonic_ns() + SECOND;
    for (collect(); !has_let_go() && gd_monotonic_ns() < until_ns; collect())
        await_news(-1, until_ns);
    for (;;)
        syscall(SYS_exit_group, 0);
}
