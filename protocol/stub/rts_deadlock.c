/* Without -threaded, the runtime looks for a deadlock only when no thread waits for input, and ours
 * always does. So once all the others are blocked, ours blocks too, on an MVar that nothing else
 * has. The runtime then looks, and wakes it with an exception, as it does any that are deadlocked.
 */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "rts.h"

static bool waits_for_another(const StgTSO *thread)
{
    switch (thread->why_blocked) {
    case BlockedOnMVar:
    case BlockedOnMVarRead:
    case BlockedOnBlackHole:
    case BlockedOnMsgThrowTo:
    case BlockedOnSTM:
        return true;
    default:
        return false;
    }
}

/* Ours is in a foreign call, as is any that has called back into Haskell. */
static bool is_out_of_play(const StgTSO *thread)
{
    return thread->what_next == ThreadComplete || thread->what_next == ThreadKilled ||
           thread->why_blocked == BlockedOnCCall ||
           thread->why_blocked == BlockedOnCCall_Interruptible;
}

/* If all threads are stuck, gives a number that changes whenever one of them runs. */
static bool all_stuck(uint64_t *state)
{
    *state = 0;
    for (const generation *gen = g0;; gen = gen->to) {
        for (const StgTSO *at = gen->threads; at != END_TSO_QUEUE; at = at->global_link) {
            if (is_out_of_play(at))
                continue;
            if (!waits_for_another(at))
                return false;
            *state += (uint64_t)at->id * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)at->alloc_limit;
        }
        if (gen == oldest_gen)
            return true;
    }
}

bool gds_newly_stuck(void)
{
    /* A program that waits for a signal is stuck for as long as it likes, and needs one look. */
    static uint64_t examined;
    uint64_t state;
    if (!all_stuck(&state) || state == examined)
        return false;
    examined = state;
    return true;
}
