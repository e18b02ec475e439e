/* Stopping a process at a moment when its heap can be read.
 *
 * A busy program is hardly ever caught at one by chance. But the runtime makes a system call as it
 * goes idle, and as each collection begins and ends, so we let it run from one call to the next. */
#ifndef GD_SOURCE_PROCESS_MOMENT_H
#define GD_SOURCE_PROCESS_MOMENT_H

#include "source/process/tracees.h"

struct gd_stop {
    struct gd_state state;
    struct gd_extent stable_pointers;
    uint64_t since_ns;   /* When the threads were asked to stop, by gd_monotonic_ns. */
    uint64_t earlier_ns; /* How long they were stopped before, at moments that would not do. */
};

/* On success all of `tracees` are stopped, and the process is refreshed. */
struct ghcdebug_error *gd_stop_at_moment(struct gd_process *process, struct gd_tracees *tracees,
                                         struct gd_stop *stop);

#endif
