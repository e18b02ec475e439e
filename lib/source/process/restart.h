/* The system calls that Linux fails with EINTR after any stop, where it restarts the others. */
#ifndef GD_SOURCE_PROCESS_RESTART_H
#define GD_SOURCE_PROCESS_RESTART_H

#include "rts/live/state.h"

#include <sys/types.h>

enum gd_call_kind {
    GD_CALL_OTHER,
    GD_CALL_ENDLESS, /* One of those, which waits for as long as it takes. */
    GD_CALL_TIMED,   /* One of those with a timeout, which a restart winds up again. */
};

/* Reads those of a stopped tracee. `at_call` says that it has stopped to enter or leave a call. */
void gd_fetch_registers(struct gd_os_thread *thread, bool at_call);

/* Of the call that a stopped thread is entering or leaving. */
enum gd_call_kind gd_call_kind(const struct gd_os_thread *thread);
/* For a thread that has stopped at a system call, whether that has yet to run. */
bool gd_is_entering_call(const struct gd_os_thread *thread);
/* If such a call has just failed with EINTR, changes the registers so that the kernel makes it
 * again, unless a signal's handler is to run. Returns whether it did. */
bool gd_restart_call(struct gd_os_thread *thread, bool at_call);

/* That does not work at the first stop on aarch64. The kernel has by then decided against a
 * restart, and put the result in place of the first argument. */
struct gd_restart {
    uint64_t pc, first_argument; /* Of the call in which the thread slept when it was seized. */
    bool is_rewound;
};
/* For a thread that has been seized, before it is asked to stop. */
void gd_note_call(struct gd_restart *restart, pid_t id);
/* For every stop. `is_ours` says that we asked for it. Returns whether it has moved the thread back
 * to before that call. If a signal comes before the call does, the thread has its EINTR again. */
bool gd_restart_by_hand(struct gd_restart *restart, struct gd_os_thread *thread, bool is_ours,
                        bool at_call);

#endif
