/* The process that does our tracing. Only its tracer can end a thread's stop, so that must not be
 * the caller, who may be suspended at any moment. It lets go by itself when a stop reaches its
 * bound, and when the caller dies.
 *
 * It is a fork in a session of its own, which raises no SIGCHLD and which wait() does not see. It
 * also starts our command, as Yama may let it trace only its own descendants. */
#ifndef GD_SOURCE_PROCESS_TRACER_H
#define GD_SOURCE_PROCESS_TRACER_H

#include "rts/live/state.h"

#include <stdatomic.h>
#include <sys/types.h>

#define GD_MOST_TRACEES 32768

enum gd_order {
    GD_ORDER_NOTHING,
    GD_ORDER_STOP,     /* Ask the `named` threads to stop. */
    GD_ORDER_STOP_NEW, /* The same, but leave alone those that are traced already. */
    GD_ORDER_POLL,     /* Wait up to a millisecond for a thread to stop. */
    GD_ORDER_RESUME,   /* Let those reported as stopped run until their next system call. */
    GD_ORDER_RELEASE,
};

struct gd_traced {
    struct gd_os_thread thread; /* It has registers only when stopped. */
    bool stopped, suspended;
};

/* Memory that both share, so that the tracer never waits for the caller to read. A byte on their
 * socket hands it from one to the other. */
struct gd_desk {
    enum gd_order order;
    pid_t process;
    uint64_t bound_ns; /* On each stop, or 0. */
    size_t named_count;
    struct {
        pid_t id;
        int failure; /* In the answer: an errno, or 0. */
    } named[GD_MOST_TRACEES];

    bool any_new_stop;
    size_t traced_count;
    struct gd_traced traced[GD_MOST_TRACEES];

    /* The tracer may write the rest at any time. */
    atomic_bool lapsed;           /* Set before it lets go unasked. The caller clears it. */
    _Atomic uint64_t released_ns; /* When it last let go. */
    pid_t command;
    int command_failure;       /* Why it could not be started. */
    atomic_int command_status; /* As a shell gives it, or -1 while it runs. */
};

struct gd_tracer {
    struct gd_desk *desk;
    pid_t pid;
    int socket;     /* -1 while there is no such process. Zero the rest to begin. */
    bool is_parent; /* Of the command. */
};

/* Starts it, unless it is running. `command` may be NULL. Call gd_tracer_deinit either way. */
struct ghcdebug_error *gd_tracer_start(struct gd_tracer *tracer, const char *const *command);
/* Returns once it has let everything go. The command runs on. */
void gd_tracer_deinit(struct gd_tracer *tracer);

/* Returns once the answer is on the desk. False if the tracer has been killed. */
bool gd_tracer_ask(struct gd_tracer *tracer, enum gd_order order);
/* Safe from any thread. A dying tracer is false here before the kernel lets its tracees go. */
bool gd_tracer_is_alive(const struct gd_tracer *tracer);

/* The life of the forked child, which starts with every signal blocked. */
_Noreturn void gd_run_tracer(struct gd_desk *desk, int socket, const char *const *command,
                             const sigset_t *command_mask);

#endif
