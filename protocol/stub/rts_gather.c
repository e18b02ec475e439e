/* Stops a runtime whose own way to do so is out of reach or unsafe: -dynamic, either
 * before GHC 9.2 or with --nonmoving-gc.
 *
 * A collection needs every capability too, and may be waiting for those that we have. So each
 * thread gives its capability back unless the others soon have theirs. When the collection ends
 * they are all waiting, and all are served at once. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "rts.h"

#define HOLD (5 * GDS_MS)
#define BACK_OFF GDS_MS
#define PATIENCE (250 * GDS_MS)

static struct gathering {
    uint32_t wanted, held, threads;
    bool complete, over;
} gathering;

/* Returns whether to try again. */
static bool hold_for_a_while(void)
{
    uint64_t deadline = gds_now() + HOLD;
    gds_lock();
    if (++gathering.held == gathering.wanted && !gathering.over) {
        gathering.complete = true;
        gds_announce();
    }
    while (!gathering.over && (gds_await(gathering.complete ? GDS_NEVER : deadline)))
        continue;
    gathering.held--;
    bool again = !gathering.over;
    gds_unlock();
    return again;
}

static void *hold_capability(void *index)
{
    rts_setInCallCapability((int)(uintptr_t)index, 0);
    for (bool again = true; again;) {
        Capability *capability = rts_lock();
        again = hold_for_a_while();
        rts_unlock(capability);
        if (again)
            gds_sleep(BACK_OFF);
    }
    hs_thread_done();
    gds_lock();
    gathering.threads--;
    gds_announce();
    gds_unlock();
    return NULL;
}

static void scatter(void)
{
    gds_lock();
    gathering.over = true;
    gds_announce();
    while (gathering.threads > 0)
        gds_await(GDS_NEVER);
    gds_unlock();
}

static bool gather(void)
{
    uint64_t deadline = gds_now() + PATIENCE;
    gds_lock();
    gathering = (struct gathering){.wanted = (uint32_t)gds_capability_count()};
    while (gathering.threads < gathering.wanted &&
           gds_spawn(hold_capability, (void *)(uintptr_t)gathering.threads))
        gathering.threads++;
    while (!gathering.complete && gds_await(deadline))
        continue;
    bool complete = gathering.complete;
    gds_unlock();
    if (!complete) {
        scatter();
        gds_sleep(PATIENCE);
    }
    return complete;
}

const struct gds_stopper gds_gather_stopper = {.stop = gather, .resume = scatter};
