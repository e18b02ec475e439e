/* Finds a moment at which the runtime can be stopped safely. One thread at a time does so. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "modules.h"
#include "rts.h"
#include "wire.h"

#include <pthread.h>

#define MAX_CAPABILITIES 4096
#define WORKER_RUNNING 1

extern StgWord marking GDS_OPTIONAL(nonmoving_write_barrier_enabled);
extern pthread_t collector_thread GDS_OPTIONAL(mark_thread);      /* Up to GHC 9.8. */
extern int collector_state GDS_OPTIONAL(concurrent_worker_state); /* From 9.10. */

static Capability *probed[MAX_CAPABILITIES];
static uint32_t probed_count;

struct gds_range gds_runtime_data(void)
{
    static struct gds_range data;
    static bool known;
    if (!known)
        data = gds_modules_data("/libHSrts");
    known = true;
    return data;
}

size_t gds_capability_count(void)
{
    return gds_runtime_threaded() ? probed_count : 1;
}

void *gds_capability(size_t index)
{
    return gds_runtime_threaded() ? (void *)probed[index] : (void *)&MainCapability;
}

static const struct gds_stopper *stopper(void)
{
    return gds_pause_stopper.works()  ? &gds_pause_stopper
           : gds_sync_stopper.works() ? &gds_sync_stopper
                                      : &gds_gather_stopper;
}

static bool reaches_every_capability(void)
{
    return enabled_capabilities == n_capabilities || stopper()->takes_disabled;
}

bool gds_runtime_can_stop(struct gds_failure *why)
{
    if ((sizeof(StgHeader) > sizeof(StgWord)) != (rts_isProfiled() != 0))
        return gds_fail(why, GD_WIRE_UNSUPPORTED,
                        "only one of the stub and the program was built with -prof; "
                        "build both the same way, or use --pid");
    if (n_capabilities > MAX_CAPABILITIES)
        return gds_fail(why, GD_WIRE_UNSUPPORTED,
                        "the program has more than %d capabilities; use --pid", MAX_CAPABILITIES);
    if (!reaches_every_capability())
        return gds_fail(why, GD_WIRE_UNSUPPORTED,
                        "%s, a program linked with -dynamic cannot be stopped once it has lowered "
                        "setNumCapabilities; link it statically, or use --pid",
                        RtsFlags.GcFlags.useNonmoving ? "with --nonmoving-gc" : "before GHC 9.2");
    return true;
}

/* Takes and gives back each capability in turn, which holds up none of the others. */
static bool all_yield_within(uint64_t limit)
{
    probed_count = (uint32_t)gds_min(enabled_capabilities, MAX_CAPABILITIES);
    for (uint32_t i = 0; i < probed_count; i++) {
        uint64_t start = gds_now();
        rts_setInCallCapability((int)i, 0);
        probed[i] = rts_lock();
        rts_unlock(probed[i]);
        if (gds_now() - start > limit)
            return false;
    }
    return true;
}

/* Marking takes the old threads and weak pointers off their lists, and the sweep after it frees
 * blocks. Neither can begin while we have a capability, so no lock is needed to keep them out. */
static bool collects_concurrently(void)
{
    return (&marking && __atomic_load_n(&marking, __ATOMIC_ACQUIRE)) ||
           (&collector_thread && __atomic_load_n(&collector_thread, __ATOMIC_ACQUIRE)) ||
           (&collector_state &&
            __atomic_load_n(&collector_state, __ATOMIC_ACQUIRE) == WORKER_RUNNING);
}

/* Tells the waiting client whether the wait is no thread's fault. False if it has given up. */
static bool still_wanted(struct gds_stop *stop, bool committed)
{
    gds_lock();
    bool wanted = !stop->withdrawn;
    stop->committed = committed;
    gds_unlock();
    return wanted;
}

static bool await_yields(struct gds_stop *stop)
{
    uint64_t prompt = stop->prompt + 2 * (uint64_t)TimeToNS(RtsFlags.ConcFlags.ctxtSwitchTime);
    while (still_wanted(stop, false)) {
        if (all_yield_within(prompt))
            return still_wanted(stop, true);
    }
    return false;
}

/* Returns whether it ended soon enough for the yields before it to still count. */
static bool await_collector(struct gds_stop *stop)
{
    uint64_t start = gds_now();
    while (collects_concurrently() && still_wanted(stop, true))
        gds_sleep(GDS_MS / 4);
    return still_wanted(stop, true) && gds_now() - start <= stop->prompt;
}

static bool try_stop(struct gds_stop *stop)
{
    stop->since = gds_now();
    if (!stopper()->stop())
        return false;
    if (!collects_concurrently() && probed_count == enabled_capabilities &&
        reaches_every_capability())
        return true;
    stopper()->resume();
    return false;
}

static void collect(struct gds_stop *stop)
{
    uint64_t start = gds_now();
    performMajorGC();
    stop->collection_time = gds_now() - start;
}

bool gds_runtime_stop(struct gds_stop *stop)
{
    if (!gds_runtime_threaded())
        return gds_single_stop(stop);
    if (stop->collect) {
        /* The runtime would make it a minor collection while the last major one is under way. */
        await_collector(stop);
        if (await_yields(stop))
            collect(stop);
    }
    while (await_yields(stop)) {
        if (await_collector(stop) && try_stop(stop))
            return true;
    }
    return false;
}

void gds_runtime_resume(void)
{
    if (gds_runtime_threaded())
        stopper()->resume();
    else
        gds_single_resume();
}

void gds_runtime_leave(void)
{
    if (gds_runtime_threaded())
        hs_thread_done();
}

void gds_runtime_after_fork(void)
{
    gds_single_after_fork();
    gds_pause_after_fork();
}
