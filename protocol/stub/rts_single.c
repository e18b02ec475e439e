/* Without -threaded no other thread may enter the runtime, but a foreign call stops all of it. So a
 * Haskell thread waits on a descriptor, the bell, and makes such a call when it rings. The bell
 * also rings by itself, for that thread to look for a deadlock. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "haskell.h"
#include "rts.h"

#include <sys/select.h>
#include <sys/timerfd.h>

#define SHORTEST_QUIET (10 * GDS_MS)
#define LONGEST_QUIET GDS_SECOND

static int bell = -1;
static uint64_t quiet; /* Until it next rings by itself. */
static unsigned listeners;
static bool answered; /* There is a thread for it. */
static struct gds_stop *request;
static bool stopped;

static void ring_in(uint64_t delay)
{
    struct itimerspec when = {{0, 0}, {(time_t)(delay / GDS_SECOND), (long)(delay % GDS_SECOND)}};
    timerfd_settime(bell, 0, &when, NULL);
}

int ghcdebug_stub_bell(void)
{
    if (bell >= 0)
        return bell;
    gds_lock();
    bell = gds_own(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    gds_unlock();
    /* This runtime ends a program that waits on a higher one. */
    if (bell >= FD_SETSIZE) {
        gds_close(bell);
        bell = -1;
    }
    if (bell < 0)
        gds_say("not listening: no descriptor below %d is free; link with -threaded", FD_SETSIZE);
    return bell;
}

static void collect(struct gds_stop *stop)
{
    gds_unlock();
    uint64_t start = gds_now();
    performMajorGC();
    gds_lock();
    stop->collection_time = gds_now() - start;
}

bool ghcdebug_stub_attend_bell(void)
{
    bool first = !answered;
    listeners++;
    answered = true;
    quiet = SHORTEST_QUIET;
    ring_in(1);
    return first;
}

void ghcdebug_stub_leave_bell(void)
{
    if (listeners > 0 && --listeners == 0)
        ring_in(1);
}

static void serve_request(void)
{
    gds_lock();
    struct gds_stop *stop = request;
    if (stop) {
        request = NULL;
        stop->committed = true;
        if (stop->collect)
            collect(stop);
        stop->since = gds_now();
        stopped = true;
        gds_announce();
        while (stopped)
            gds_await(GDS_NEVER);
    }
    gds_unlock();
}

enum gds_next ghcdebug_stub_answer_bell(void)
{
    bool stuck = gds_newly_stuck();
    quiet = stuck ? SHORTEST_QUIET : gds_min(2 * quiet, LONGEST_QUIET);
    /* This silences it too, so it comes before the look at the request. */
    ring_in(quiet);
    serve_request();
    answered = listeners > 0;
    return !answered ? GDS_END : stuck ? GDS_BLOCK : GDS_WAIT;
}

bool gds_single_stop(struct gds_stop *stop)
{
    gds_lock();
    request = stop;
    ring_in(1);
    while (!stopped && (stop->committed || !stop->withdrawn))
        gds_await(GDS_NEVER);
    request = NULL;
    bool done = stopped;
    gds_unlock();
    return done;
}

void gds_single_resume(void)
{
    gds_lock();
    stopped = false;
    gds_announce();
    gds_unlock();
}

void gds_single_after_fork(void)
{
    bell = -1;
    listeners = 0;
    answered = false;
    request = NULL;
    stopped = false;
}
