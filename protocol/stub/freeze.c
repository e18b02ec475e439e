#define _GNU_SOURCE 1
#include "freeze.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

#define CLIENT_CHECK (20 * GDS_MS)
#define PROMPT_YIELD (250 * GDS_MS)

struct waiter {
    struct waiter *next;
};

static struct gds_freeze *current; /* The one that has a keeper. */
static struct waiter *queue;
static bool forbidden;

static void drop(struct gds_freeze *freeze)
{
    gds_lock();
    bool last = --freeze->users == 0;
    gds_unlock();
    if (!last)
        return;
    gds_copy_close(&freeze->copy);
    free(freeze->heap.roots.rows);
    free(freeze->heap.megablocks.rows);
    free(freeze->heap.unused.rows);
    free(freeze);
}

static void *run_keeper(void *freeze)
{
    pthread_setname_np(pthread_self(), "ghcdebug-keeper");
    gds_keep(freeze);
    gds_lock();
    current = NULL;
    gds_announce();
    gds_unlock();
    drop(freeze);
    return NULL;
}

static bool refuse_unyielding(struct gds_failure *why)
{
    return gds_fail(why, GD_WIRE_REFUSED,
                    "the program was not stopped, as one of its threads does not yield: it loops "
                    "without allocating, or is in %s; build it with -fno-omit-yields%s, or use "
                    "--pid",
                    gds_runtime_threaded() ? "an unsafe foreign call" : "a foreign call",
                    gds_runtime_threaded() ? "" : " and -threaded");
}

/* No capability yields during a collection either, so a larger heap is given longer. */
static uint64_t yield_patience(void)
{
    return 3 * GDS_SECOND + gds_runtime_heap_size() / GDS_MIB * 4 * GDS_MS;
}

struct wait {
    const struct gds_freeze_request *request;
    const struct gds_freeze *own;
    uint64_t probing_since; /* Or 0. */
};

/* With the lock held: waits a little for news of the current freeze. */
static bool wait_more(struct wait *wait, struct gds_failure *why)
{
    struct pollfd client = {wait->request->client, POLLRDHUP, 0};
    if (forbidden || poll(&client, 1, 0) > 0)
        return gds_fail(why, GD_WIRE_ENDING, "the program or the connection is ending");

    uint64_t now = gds_now(), deadline = wait->request->deadline;
    bool probing = current && current->phase == GDS_STOPPING && !current->stop.committed;
    wait->probing_since = !probing ? 0 : wait->probing_since ? wait->probing_since : now;
    if (probing && (now >= deadline || now - wait->probing_since >= yield_patience()))
        return refuse_unyielding(why);
    if (now >= deadline)
        return gds_fail(why, GD_WIRE_TIMEOUT, "%s; try again, or raise --timeout",
                        wait->own ? "the program did not come to a stop in time"
                                  : "another client still has the heap frozen");
    gds_await(gds_min(deadline, now + CLIENT_CHECK));
    return true;
}

static bool wait_for_turn(struct wait *wait, struct gds_failure *why)
{
    struct waiter self = {NULL}, **link = &queue;
    while (*link)
        link = &(*link)->next;
    *link = &self;
    bool ok = true;
    while (ok && (forbidden || current || queue != &self))
        ok = wait_more(wait, why);
    for (link = &queue; *link != &self;)
        link = &(*link)->next;
    *link = self.next;
    return ok;
}

static bool start_keeper(struct gds_freeze *freeze, struct gds_failure *why)
{
    if (!gds_spawn(run_keeper, freeze))
        return gds_fail(why, GD_WIRE_REFUSED, "the program cannot start another thread");
    freeze->users++;
    current = freeze;
    return true;
}

static bool wait_until_frozen(struct wait *wait, struct gds_freeze *freeze, struct gds_failure *why)
{
    wait->own = freeze;
    while (freeze->phase == GDS_STOPPING) {
        if (!wait_more(wait, why)) {
            freeze->stop.withdrawn = true;
            gds_announce();
            return false;
        }
    }
    return true;
}

struct gds_freeze *gds_freeze_begin(const struct gds_freeze_request *request,
                                    struct gds_failure *why)
{
    if (!gds_runtime_can_stop(why))
        return NULL;
    struct gds_freeze *freeze = malloc(sizeof *freeze);
    if (!freeze) {
        gds_fail(why, GD_WIRE_REFUSED, "the program has no memory left");
        return NULL;
    }
    *freeze = (struct gds_freeze){
        .stop = {.collect = request->collect, .prompt = gds_min(PROMPT_YIELD, request->max_pause)},
        .hold = request->hold,
        .max_pause = request->max_pause,
        .lease = request->lease,
        .users = 1,
        .copy = {0, -1, -1, -1},
    };
    struct wait wait = {request, NULL, 0};
    gds_lock();
    bool ok = wait_for_turn(&wait, why) && start_keeper(freeze, why) &&
              wait_until_frozen(&wait, freeze, why);
    gds_unlock();
    if (ok && gds_freeze_intact(freeze, why))
        return freeze;
    drop(freeze);
    return NULL;
}

bool gds_freeze_intact(const struct gds_freeze *freeze, struct gds_failure *why)
{
    gds_lock();
    bool intact = freeze->phase == GDS_FROZEN;
    if (!intact)
        *why = freeze->failure;
    gds_unlock();
    return intact || (!why->code && gds_fail(why, GD_WIRE_ENDING, "the program is ending"));
}

uint64_t gds_freeze_pause(const struct gds_freeze *freeze)
{
    gds_lock();
    uint64_t end = freeze->resumed ? freeze->resumed : gds_now();
    gds_unlock();
    return freeze->stop.collection_time + end - freeze->stop.since;
}

uint64_t gds_freeze_end(struct gds_freeze *freeze)
{
    gds_lock();
    freeze->stop.withdrawn = true;
    gds_announce();
    while (freeze->phase != GDS_OVER)
        gds_await(GDS_NEVER);
    gds_unlock();
    uint64_t pause = gds_freeze_pause(freeze);
    drop(freeze);
    return pause;
}

void gds_freezes_forbid(void)
{
    gds_lock();
    forbidden = true;
    if (current)
        current->stop.withdrawn = true;
    gds_announce();
    gds_unlock();
}

bool gds_freezes_forbidden(void)
{
    return forbidden;
}

bool gds_freezes_idle(void)
{
    return current == NULL;
}

void gds_freezes_after_fork(void)
{
    current = NULL;
    queue = NULL;
}
