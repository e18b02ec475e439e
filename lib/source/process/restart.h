/* The system calls that Linux fails with EINTR after any stop, where it restarts the others. */
#ifndef GD_SOURCE_PROCESS_RESTART_H
#define GD_SOURCE_PROCESS_RESTART_H

#include "rts/live/state.h"

enum gd_call_kind {
    GD_CALL_OTHER,
    GD_CALL_ENDLESS, /* One of those, which waits for as long as it takes. */
    GD_CALL_TIMED,   /* One of those with a timeout, which a restart winds up again. */
};

/* Of the call that a stopped thread is entering or leaving. */
enum gd_call_kind gd_call_kind(const struct gd_os_thread *thread);
/* For a thread that has stopped at a system call, whether that has yet to run. */
bool gd_is_entering_call(const struct gd_os_thread *thread);
/* If such a call has just failed with EINTR, changes the registers so that the kernel makes it
 * again, unless a signal's handler is to run. Returns whether it did. */
bool gd_restart_call(struct gd_os_thread *thread);

#endif
