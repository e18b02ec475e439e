/* A Haskell thread that was stopped in mid-flight. Its stack pointer is in a register, its newest
 * frame may be half written, and only its code says which registers hold pointers. */
#ifndef GD_RTS_LIVE_RUNNING_H
#define GD_RTS_LIVE_RUNNING_H

#include "rts/live/roots.h"

/* The part of the machine stack that the functions below read. */
struct gd_extent gd_machine_stack(const struct gd_os_thread *owner);

struct gd_running_stack {
    uint64_t chunk;  /* The thread's newest STACK. */
    uint64_t sp;     /* The stack pointer. */
    uint64_t frames; /* From here, whole frames lead to `end`. The first may be out of date. */
    uint64_t end;
};
/* For a capability that is in Haskell, and its stopped owner. */
bool gd_find_running_stack(const struct gd_runtime *runtime, struct gd_memory *memory,
                           const struct gd_capability *capability, const struct gd_os_thread *owner,
                           struct gd_running_stack *out);

/* A word to read in place of the one in memory. */
struct gd_patch {
    uint64_t address, word;
};
/* What it takes to read running threads as if they were saved. */
struct gd_settlement {
    GArray *patches; /* struct gd_patch */
    GArray *roots;   /* struct gd_runtime_root: what they hold outside their frames. */
    GArray *doubts;  /* uint64_t: closures that they may hold. */
};
/* Adds one thread. `unwound` is its `owner` once back from any C function; its PC may be 0. */
bool gd_settle_running(const struct gd_runtime *runtime, struct gd_memory *memory,
                       const struct gd_state *state, const struct gd_capability *capability,
                       const struct gd_os_thread *owner, const struct gd_os_thread *unwound,
                       struct gd_settlement *settlement);

#endif
