/* Whether a heap bears out the layout that it is read with. This is for a compiler that we have not
 * tested, where a field that has moved would give a plausible but false census. */
#ifndef GD_RTS_LIVE_FIT_H
#define GD_RTS_LIVE_FIT_H

#include "rts/live/roots.h"

/* What does not fit, as a clause, or NULL. `roots` holds struct gd_runtime_root, and `memory` must
 * show the stacks of running threads as they were settled. It reads a bounded part of the heap. */
const char *gd_find_misfit(const struct gd_runtime *runtime, struct gd_memory *memory,
                           const struct gd_state *state, const GArray *roots);

#endif
