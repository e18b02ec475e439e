/* From one stopped thread to the addresses on its stack. The stack is only copied while the thread
 * is stopped, and decoded once it runs again. */
#ifndef GD_SAMPLER_PROBE_H
#define GD_SAMPLER_PROBE_H

#include "rts/live/activity.h"
#include "source/subject.h"

struct gd_tick {
    enum gd_work work;
    uint64_t pc;
    GArray *callers; /* Addresses in Haskell code, as uint64_t, newest first. */
    bool truncated;
};

struct gd_probe;

/* The subject is not to be refreshed during a call below. */
struct gd_probe *gd_probe_new(struct gd_subject *subject);
void gd_probe_free(struct gd_probe *probe);

/* Its context is the probe. False if the runtime is gone or cannot be read. */
gd_stopped_fn gd_probe_copy;
/* Of the last copy. `callers` is the caller's. */
struct gd_tick gd_probe_decode(struct gd_probe *probe);

#endif
