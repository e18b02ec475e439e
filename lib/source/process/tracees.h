/* Stopping and resuming the threads of a process, so that all of it is undone if we are killed.
 *
 * Threads are seized, never signalled or single-stepped, and their stops are looked at without
 * being collected. So when a tracer dies, the kernel resumes each and delivers the signal that it
 * had stopped for. As with SIGSTOP, a few system calls such as epoll_wait fail with EINTR.
 *
 * The kernel ties a tracee to one thread of ours: make every call below from one tracer. */
#ifndef GD_SOURCE_PROCESS_TRACEES_H
#define GD_SOURCE_PROCESS_TRACEES_H

#include "rts/live/state.h"
#include "source/process/process.h"

/* A thread, with all signals blocked, whose end lets go of whatever it still traces. */
struct gd_tracer;
struct ghcdebug_error *gd_tracer_start(void (*run)(void *context), void *context,
                                       struct gd_tracer **out);
/* Returns once the kernel has let go. */
void gd_tracer_join(struct gd_tracer *tracer);

struct gd_tracees;

struct gd_tracees *gd_tracees_new(const struct gd_process *process);
/* Lets the stopped threads go, and frees it. The rest go when the tracer ends. */
void gd_tracees_free(struct gd_tracees *tracees);

/* Stops every thread, new ones included. One in an uninterruptible sleep counts as stopped, though
 * it has no registers. `deadline_ns` is by gd_monotonic_ns, and passing it is GHCDEBUG_ERR_TIMEOUT.
 * GHCDEBUG_ERR_REFUSED means that another tracer has the process. */
struct ghcdebug_error *gd_tracees_stop_all(struct gd_tracees *tracees, uint64_t deadline_ns);
/* Asks one thread to stop, and does not wait. One that has ended is no error. */
struct ghcdebug_error *gd_tracees_interrupt(struct gd_tracees *tracees, int64_t id);
/* Asks the threads that have started since the last call to stop. */
struct ghcdebug_error *gd_tracees_seize_new(struct gd_tracees *tracees);
/* Notes which have stopped or ended. True if one has stopped since the last call. A traced thread
 * also stops at each signal, so poll and resume often for as long as you trace it. */
bool gd_tracees_poll(struct gd_tracees *tracees);

/* Those that are stopped, as struct gd_os_thread. Valid until the next call. */
const GArray *gd_tracees_stopped(struct gd_tracees *tracees);
/* Whether SIGSTOP or the like has stopped the process, so that resuming will not make it run. */
bool gd_tracees_suspended(const struct gd_tracees *tracees);
/* With `until_call`, each stops again as it enters or leaves a system call. */
void gd_tracees_resume(struct gd_tracees *tracees, bool until_call);

/* Waits a little between polls: less, the sooner after `last_event_ns`. */
void gd_tracees_rest(uint64_t last_event_ns);

#endif
