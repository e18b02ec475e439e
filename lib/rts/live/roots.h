/* The runtime's lists of threads, weak pointers and CAFs, at a moment when no collection runs. */
#ifndef GD_RTS_LIVE_ROOTS_H
#define GD_RTS_LIVE_ROOTS_H

#include "rts/live/state.h"

enum gd_threads_check {
    GD_THREADS_SOUND,
    GD_THREADS_NONE,    /* The runtime is starting or shutting down. */
    GD_THREADS_MARKING, /* The nonmoving collector has taken the old ones off the lists. */
    GD_THREADS_STRANGE, /* What the lists hold does not fit the layout. */
};
enum gd_threads_check gd_check_threads(const struct gd_runtime *runtime, struct gd_memory *memory,
                                       const struct gd_state *state);

struct gd_runtime_root {
    uint64_t address;
    enum ghcdebug_root_kind kind;
    bool is_list;
};
/* Appends all the roots but the stable pointers, as struct gd_runtime_root. */
void gd_runtime_roots(const struct gd_runtime *runtime, struct gd_memory *memory,
                      const struct gd_state *state, GArray *roots);

#endif
