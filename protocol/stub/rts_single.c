/* Without -threaded no other thread may enter the runtime, but a foreign call stops all of it. So a
 * Haskell thread waits on a descriptor, the bell, and makes such a call when it rings. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "haskell.h"
#include "rts.h"

#include <sys/eventfd.h>
#include <sys/select.h>

static int bell = -1;
static struct gds_stop *request;
static bool stopped;

int ghcdebug_stub_bell(void)
{
    if (bell >= 0)
        return bell;
    gds_lock();
    bell = gds_own(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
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

void ghcdebug_stub_answer_bell(void)
{
    eventfd_t rings;
    eventfd_read(bell, &rings);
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

bool gds_single_stop(struct gds_stop *stop)
{
    gds_lock();
    request = stop;
    eventfd_write(bell, 1);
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
    request = NULL;
    stopped = false;
}
