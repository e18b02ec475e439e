/* Stopping and resuming the threads of a process, through its tracer. No thread stays stopped for
 * longer than the environment's `max_pause_ms`, whatever becomes of the caller: all are then let go
 * for good. A process has one set at a time, for one thread of ours at a time. */
#ifndef GD_SOURCE_PROCESS_TRACEES_H
#define GD_SOURCE_PROCESS_TRACEES_H

#include "rts/live/state.h"
#include "source/process/process.h"

struct gd_tracees;

struct gd_tracees *gd_tracees_new(const struct gd_process *process);
/* Lets them all go. Returns when they went, by gd_monotonic_ns. */
uint64_t gd_tracees_release(struct gd_tracees *tracees);
/* Releases too. */
void gd_tracees_free(struct gd_tracees *tracees);
/* Fails if they were let go unasked, so that what was just read may be torn. Safe from any thread.
 */
struct ghcdebug_error *gd_tracees_check(const struct gd_tracees *tracees);

/* Stops every thread, new ones included. One in an uninterruptible sleep counts as stopped, though
 * it has no registers. `deadline_ns` is by gd_monotonic_ns, and passing it is GHCDEBUG_ERR_TIMEOUT.
 * GHCDEBUG_ERR_REFUSED means that another tracer has the process, or as gd_tracees_check. */
struct ghcdebug_error *gd_tracees_stop_all(struct gd_tracees *tracees, uint64_t deadline_ns);
/* Asks one thread to stop, and does not wait. One that has ended is no error. */
struct ghcdebug_error *gd_tracees_interrupt(struct gd_tracees *tracees, int64_t id);
/* Asks the threads that have started since the last call to stop. */
struct ghcdebug_error *gd_tracees_seize_new(struct gd_tracees *tracees);
/* Waits up to a millisecond for one to stop. True if one has since the last call. */
bool gd_tracees_poll(struct gd_tracees *tracees);

/* Those that were stopped at the last poll, as struct gd_os_thread. Valid until the next call. */
const GArray *gd_tracees_stopped(struct gd_tracees *tracees);
/* Whether SIGSTOP or the like has stopped the process, so that resuming will not make it run. */
bool gd_tracees_suspended(const struct gd_tracees *tracees);
/* Each stops again as it enters or leaves a system call. */
void gd_tracees_resume(struct gd_tracees *tracees);

#endif
