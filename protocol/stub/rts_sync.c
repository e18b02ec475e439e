/* Stops a statically linked runtime as its own setNumCapabilities does. The request is made with a
 * capability in hand, so never during forkProcess. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "rts.h"

extern void *enter_task(void) GDS_OPTIONAL(newBoundTask);
#if __GLASGOW_HASKELL__ >= 902
extern void leave_task(void) GDS_OPTIONAL(exitMyTask);
#else
extern void leave_task(void *task) GDS_OPTIONAL(boundTaskExiting);
#endif
extern void acquire_others(Capability **own, void *task) GDS_OPTIONAL(stopAllCapabilities);
extern void release_others(uint32_t count, Capability *own, void *task)
    GDS_OPTIONAL(releaseAllCapabilities);

static void *own_task;
static Capability *own_capability;

static bool works(void)
{
    return enter_task && leave_task && acquire_others && release_others;
}

static bool stop(void)
{
    own_task = enter_task();
    own_capability = rts_lock();
    acquire_others(&own_capability, own_task);
    return true;
}

static void resume(void)
{
    release_others(n_capabilities, own_capability, own_task);
    rts_unlock(own_capability);
#if __GLASGOW_HASKELL__ >= 902
    leave_task();
#else
    leave_task(own_task);
#endif
}

const struct gds_stopper gds_sync_stopper = {works, stop, resume, .takes_disabled = true};
