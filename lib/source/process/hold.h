/* A process kept stopped at a moment when its heap can be read, for at most `max_pause_ms`. */
#ifndef GD_SOURCE_PROCESS_HOLD_H
#define GD_SOURCE_PROCESS_HOLD_H

#include "source/process/moment.h"

/* Ask gd_tracees_check after each read whether it still lasted. */
struct gd_hold {
    struct gd_tracees *tracees;
    struct gd_stop stop;
    const GArray *threads; /* struct gd_os_thread */
};

/* Call gd_hold_deinit if this succeeds. */
struct ghcdebug_error *gd_hold_begin(struct gd_process *process, struct gd_hold *out);
/* Lets go, if that is still to do. Returns for how long the program was stopped in all. */
uint64_t gd_hold_end(struct gd_hold *hold);
void gd_hold_deinit(struct gd_hold *hold);

#endif
