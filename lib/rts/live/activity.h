/* What one stopped thread of the operating system is doing, while the others run on. */
#ifndef GD_RTS_LIVE_ACTIVITY_H
#define GD_RTS_LIVE_ACTIVITY_H

#include "rts/live/state.h"

enum gd_work {
    GD_WORK_HASKELL,
    GD_WORK_FOREIGN,
    GD_WORK_COLLECTOR,
    GD_WORK_RUNTIME,
    GD_WORK_OTHER,
    GD_WORK_COUNT
};

struct gd_activity {
    /* As the runtime sees it: an unsafe foreign call is GD_WORK_HASKELL, and the ends of a
     * collection are GD_WORK_RUNTIME. */
    enum gd_work work;
    uint64_t thread;                        /* The TSO that it works for, or 0. */
    const struct gd_capability *capability; /* For GD_WORK_HASKELL. Borrowed from the state. */
};
struct gd_activity gd_find_activity(const struct gd_runtime *runtime, struct gd_memory *memory,
                                    const struct gd_state *state, const struct gd_os_thread *owner);

/* The usual case, in a few reads however many capabilities there are: the thread runs Haskell code
 * on a capability of an earlier `state`, whose `thread` it brings up to date. */
bool gd_find_haskell_activity(const struct gd_runtime *runtime, struct gd_memory *memory,
                              struct gd_state *state, const struct gd_os_thread *owner,
                              struct gd_activity *out);

/* The machine's stack pointer as it is while this thread runs Haskell code, or 0 if the thread has
 * not come from there or is too deep in C. */
uint64_t gd_find_haskell_machine_sp(struct gd_memory *memory, const struct gd_os_thread *owner);

/* Whether the runtime's function of this name serves its collector alone. */
bool gd_is_collector_function(const char *name);

#endif
