/* Stops the runtime by its public call, which it has from GHC 9.2. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "rts.h"

#define PAUSE_STACK_SIZE 4096

extern void *pause_runtime(void) GDS_OPTIONAL(rts_pause);
extern void resume_runtime(void *token) GDS_OPTIONAL(rts_resume);
extern void *pending_stop GDS_OPTIONAL(pending_sync);

static void *token;
static _Atomic uintptr_t pause_frame; /* Of the call, until it is resumed. */

/* From GHC 9.6, rts_pause holds the concurrent collector's lock while it waits for capabilities. */
static bool works(void)
{
    return pause_runtime && !RtsFlags.GcFlags.useNonmoving;
}

static bool stop(void)
{
    pause_frame = (uintptr_t)__builtin_frame_address(0);
    token = pause_runtime();
    return true;
}

static void resume(void)
{
    resume_runtime(token);
    pause_frame = 0;
}

/* rts_pause can post its request while forkProcess holds every capability, and the child would wait
 * for it for ever. In a shared runtime the variable has no name, but it is the only one that points
 * into the stack of that call, whose thread the child does not have. */
void gds_pause_after_fork(void)
{
    if (!pause_frame)
        return;
    if (&pending_stop)
        pending_stop = NULL;
    struct gds_range data = gds_runtime_data();
    uintptr_t *words = (void *)data.address;
    for (size_t i = 0; i < data.size / sizeof *words; i++) {
        if (pause_frame - words[i] < PAUSE_STACK_SIZE)
            words[i] = 0;
    }
    pause_frame = 0;
}

const struct gds_stopper gds_pause_stopper = {works, stop, resume, .takes_disabled = true};
