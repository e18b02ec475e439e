/* A process kept stopped at a moment when its heap can be read. A tracer of its own holds it, and
 * lets go at --max-pause whatever the caller is doing. */
#ifndef GD_SOURCE_PROCESS_HOLD_H
#define GD_SOURCE_PROCESS_HOLD_H

#include "source/process/moment.h"

struct gd_hold;

struct ghcdebug_error *gd_hold_begin(struct gd_process *process, struct gd_hold **out);
/* Both stay valid until the hold is freed. The threads are struct gd_os_thread. */
const struct gd_stop *gd_hold_stop(const struct gd_hold *hold);
const GArray *gd_hold_threads(const struct gd_hold *hold);
/* Fails if it has run out, so that what was just read may be torn. Safe from any thread. */
struct ghcdebug_error *gd_hold_check(struct gd_hold *hold);
/* Lets go, if that is still to do. Returns for how long the program was stopped in all. */
uint64_t gd_hold_end(struct gd_hold *hold);
void gd_hold_free(struct gd_hold *hold);

#endif
