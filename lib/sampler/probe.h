/* From one stopped thread to the addresses on its stack. The stack is only copied while the thread
 * is stopped, and decoded once it runs again. */
#ifndef GD_SAMPLER_PROBE_H
#define GD_SAMPLER_PROBE_H

#include "rts/live/activity.h"
#include "source/process/process.h"

struct gd_sample {
    enum gd_place place;
    uint64_t pc;
    GArray *callers; /* Addresses in Haskell code, as uint64_t, newest first. */
    bool truncated;
};

struct gd_probe;

/* The process must be located, and is not to be refreshed during a call below. */
struct gd_probe *gd_probe_new(struct gd_process *process);
void gd_probe_free(struct gd_probe *probe);

/* False if the runtime is gone or cannot be read. */
bool gd_probe_copy(struct gd_probe *probe, const struct gd_os_thread *stopped);
/* Of the last copy. `callers` is the caller's. */
struct gd_sample gd_probe_decode(struct gd_probe *probe);

#endif
