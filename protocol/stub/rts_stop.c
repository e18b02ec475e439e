/* Stops and resumes the runtime. One thread at a time does so. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "modules.h"
#include "rts.h"
#include "wire.h"

#include <pthread.h>

#define MAX_CAPABILITIES 4096

extern StgWord marking GDS_OPTIONAL(nonmoving_write_barrier_enabled);
extern pthread_mutex_t marking_lock GDS_OPTIONAL(nonmoving_collection_mutex);

static Capability *probed[MAX_CAPABILITIES];
static uint32_t probed_count;
static _Atomic bool stopping;
static struct gds_range runtime_data;

struct gds_range gds_runtime_data(void)
{
    return runtime_data;
}

size_t gds_capability_count(void)
{
    return gds_runtime_threaded() ? probed_count : 1;
}

void *gds_capability(size_t index)
{
    return gds_runtime_threaded() ? (void *)probed[index] : (void *)&MainCapability;
}

#if __GLASGOW_HASKELL__ >= 902
#define PAUSE_STACK_SIZE 4096

extern void *pending_stop GDS_OPTIONAL(pending_sync);

static PauseToken *token;
static uintptr_t pause_frame;

/* rts_pause can post its request while forkProcess holds every capability, and the child would wait
 * for it for ever. In a shared runtime the variable has no name, but it is the only one that points
 * into the stack of that call, whose thread the child does not have. */
static void forget_request(void)
{
    if (&pending_stop)
        pending_stop = NULL;
    uintptr_t *words = (void *)runtime_data.address;
    for (size_t i = 0; i < runtime_data.size / sizeof *words; i++) {
        if (pause_frame - words[i] < PAUSE_STACK_SIZE)
            words[i] = 0;
    }
}

static bool reaches_disabled_capabilities(void)
{
    return true;
}

static bool stop_all(uint64_t *since)
{
    pause_frame = (uintptr_t)__builtin_frame_address(0);
    *since = gds_now();
    token = rts_pause();
    /* It first waited for the concurrent collector, while the program ran. */
    if (RtsFlags.GcFlags.useNonmoving)
        *since = gds_now();
    return true;
}

static void resume_all(void)
{
    rts_resume(token);
}
#else
extern void *enter_task(void) GDS_OPTIONAL(newBoundTask);
extern void leave_task(void *task) GDS_OPTIONAL(boundTaskExiting);
extern void acquire_others(Capability **own, void *task) GDS_OPTIONAL(stopAllCapabilities);
extern void release_others(uint32_t count, Capability *own, void *task)
    GDS_OPTIONAL(releaseAllCapabilities);

static void *own_task;
static Capability *own_capability;

/* This stop is requested with a capability in hand, so never during forkProcess. */
static void forget_request(void)
{
}

static bool has_hidden_symbols(void)
{
    return enter_task && leave_task && acquire_others && release_others;
}

static bool reaches_disabled_capabilities(void)
{
    return has_hidden_symbols();
}

static void let_marking_run(void)
{
    if (RtsFlags.GcFlags.useNonmoving)
        pthread_mutex_unlock(&marking_lock);
}

static bool stop_all(uint64_t *since)
{
    if (RtsFlags.GcFlags.useNonmoving)
        pthread_mutex_lock(&marking_lock);
    if (has_hidden_symbols()) {
        own_task = enter_task();
        own_capability = rts_lock();
        *since = gds_now();
        acquire_others(&own_capability, own_task);
        return true;
    }
    *since = gds_now();
    if (gds_gather(probed_count))
        return true;
    let_marking_run();
    return false;
}

static void resume_all(void)
{
    if (has_hidden_symbols()) {
        release_others(n_capabilities, own_capability, own_task);
        rts_unlock(own_capability);
        leave_task(own_task);
    } else {
        gds_scatter();
    }
    let_marking_run();
}
#endif

static bool reaches_every_capability(void)
{
    return enabled_capabilities == n_capabilities || reaches_disabled_capabilities();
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
                        "before GHC 9.2, a program linked with -dynamic cannot be stopped once it "
                        "has lowered setNumCapabilities; link it statically, or use --pid");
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

/* Concurrent marking takes the old threads and weak pointers off their lists. */
static bool is_marking(void)
{
    return &marking && __atomic_load_n(&marking, __ATOMIC_RELAXED);
}

static bool advance(struct gds_stop *stop, bool committed)
{
    gds_lock();
    bool wanted = !stop->withdrawn;
    stop->committed = committed;
    gds_unlock();
    return wanted;
}

static bool try_stop(struct gds_stop *stop)
{
    stopping = true;
    bool stopped = stop_all(&stop->since);
    if (stopped && !is_marking() && probed_count == enabled_capabilities &&
        reaches_every_capability())
        return true;
    if (stopped)
        resume_all();
    stopping = false;
    return false;
}

bool gds_runtime_stop(struct gds_stop *stop)
{
    if (!runtime_data.size)
        runtime_data = gds_modules_data("/libHSrts");
    if (!gds_runtime_threaded())
        return gds_single_stop(stop);
    uint64_t prompt = stop->prompt + 2 * (uint64_t)TimeToNS(RtsFlags.ConcFlags.ctxtSwitchTime);
    bool collect = stop->collect;
    while (advance(stop, is_marking())) {
        if (is_marking()) {
            gds_sleep(GDS_MS);
        } else if (!all_yield_within(prompt) || !advance(stop, true)) {
            continue;
        } else if (collect) {
            uint64_t start = gds_now();
            performMajorGC();
            stop->collection_time = gds_now() - start;
            collect = false;
        } else if (try_stop(stop)) {
            return true;
        }
    }
    return false;
}

void gds_runtime_resume(void)
{
    if (gds_runtime_threaded())
        resume_all();
    else
        gds_single_resume();
    stopping = false;
}

void gds_runtime_leave(void)
{
    if (gds_runtime_threaded())
        hs_thread_done();
}

void gds_runtime_after_fork(void)
{
    gds_single_after_fork();
    if (!stopping)
        return;
    /* forkProcess came first, and the thread that asked for this stop is not here to end it. */
    stopping = false;
    forget_request();
    if (&marking_lock)
        pthread_mutex_init(&marking_lock, NULL);
}
