#define _GNU_SOURCE 1
#include "keeper.h"

#include "headroom.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define PROC "/proc"
#define COPY_START_PAUSE (100 * GDS_MS)
#define COPY_START_LIMIT (10 * GDS_SECOND)
/* Memory is looked at often enough for a program that takes this many bytes in a nanosecond. */
#define FASTEST_GROWTH 8
#define SHORTEST_WATCH (2 * GDS_MS)
#define LONGEST_WATCH (100 * GDS_MS)

/* The headroom below which there must be no copy. Freeing a larger one takes longer. */
static uint64_t reserve_for(uint64_t rss)
{
    return 32 * GDS_MIB + rss / 16;
}

/* At worst the program writes to every page that it has. */
static void check_headroom(struct gds_freeze *freeze, const struct gds_limits *limits,
                           struct gds_resident resident)
{
    uint64_t room = gds_headroom(limits), need = resident.anonymous + reserve_for(resident.total);
    if (room >= need)
        return;
    freeze->hold = true;
    snprintf(freeze->notice, sizeof freeze->notice,
             "a copy may need %" PRIu64 " MiB, and only %" PRIu64 " MiB are free", need / GDS_MIB,
             room / GDS_MIB);
}

static uint64_t resident_in(const struct gds_table *runs)
{
    uint64_t size = 0;
    for (size_t i = 0; i < runs->count; i++)
        size += gds_resident_in(PROC, (struct gds_range){runs->rows[i][0], runs->rows[i][1]});
    return size;
}

static uint64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * GDS_SECOND + (uint64_t)now.tv_nsec;
}

static uint64_t hold_deadline(const struct gds_freeze *freeze)
{
    return freeze->max_pause == GDS_NEVER ? GDS_NEVER : freeze->stop.since + freeze->max_pause;
}

static void resume(struct gds_freeze *freeze)
{
    uint64_t now = gds_now();
    gds_runtime_resume();
    gds_lock();
    freeze->resumed = now;
    gds_unlock();
}

static void enter(struct gds_freeze *freeze, enum gds_phase phase, const struct gds_failure *why)
{
    gds_lock();
    freeze->phase = phase;
    if (why)
        freeze->failure = *why;
    gds_announce();
    gds_unlock();
}

/* The program waits for the copy to close its files, unless that is slow. */
static bool copy_or_hold(struct gds_freeze *freeze, struct gds_failure *why)
{
    int failure = gds_copy_make(&freeze->copy, &freeze->heap.unused);
    if (!failure)
        failure = gds_copy_await(&freeze->copy,
                                 gds_min(hold_deadline(freeze), gds_now() + COPY_START_PAUSE));
    if (failure && failure != ETIMEDOUT) {
        freeze->hold = true;
        snprintf(freeze->notice, sizeof freeze->notice, "no copy could be made (%s)",
                 strerror(failure));
        return true;
    }
    resume(freeze);
    return !failure || gds_copy_await(&freeze->copy, gds_now() + COPY_START_LIMIT) == 0 ||
           gds_fail(why, GD_WIRE_REFUSED, "the frozen copy did not start; try again, or --pause");
}

static bool is_withdrawn(const struct gds_freeze *freeze)
{
    gds_lock();
    bool withdrawn = freeze->stop.withdrawn;
    gds_unlock();
    return withdrawn;
}

/* With the program stopped. */
static bool capture(struct gds_freeze *freeze, const struct gds_limits *limits,
                    struct gds_failure *why)
{
    if (is_withdrawn(freeze))
        return false;
    struct gds_resident resident = gds_resident(PROC);
    freeze->timestamp = wall_clock();
    freeze->rss = resident.total;
    if (!gds_runtime_survey(&freeze->heap))
        return gds_fail(why, GD_WIRE_REFUSED, "the program has no memory left to list its roots");
    if (!freeze->hold)
        check_headroom(freeze, limits, resident);
    if (!freeze->hold && !copy_or_hold(freeze, why))
        return false;
    freeze->heap_rss = gds_min(freeze->rss, resident_in(&freeze->heap.megablocks));
    freeze->reserved_rss = gds_min(
        freeze->rss, gds_resident_in_reserved(PROC, freeze->heap.reserved, freeze->heap_rss));
    return true;
}

/* When to look again, or 0 if the freeze must end now. */
static uint64_t review(const struct gds_freeze *freeze, const struct gds_limits *limits,
                       struct gds_failure *why)
{
    uint64_t now = gds_now(), lease_end = freeze->renewed + freeze->lease;
    if (now >= lease_end)
        return gds_fail(why, GD_WIRE_LOST,
                        "the program let the heap go, as the client was stopped or silent for "
                        "%" PRIu64 " ms; try again",
                        freeze->lease / GDS_MS);
    if (freeze->hold && now >= hold_deadline(freeze))
        return gds_fail(why, GD_WIRE_LOST,
                        "the program went on after %" PRIu64 " ms, the longest that it may be "
                        "held; raise --max-pause, and GHC_DEBUG_MAX_PAUSE if the program sets it",
                        freeze->max_pause / GDS_MS);
    if (freeze->hold)
        return gds_min(lease_end, hold_deadline(freeze));

    uint64_t room = gds_headroom(limits), reserve = reserve_for(freeze->rss);
    if (room < reserve)
        return gds_fail(why, GD_WIRE_LOST,
                        "the frozen copy was dropped, as the program had only %" PRIu64
                        " MiB of memory left; use --pause, which needs none",
                        room / GDS_MIB);
    uint64_t safe = gds_min((room - reserve) / FASTEST_GROWTH, LONGEST_WATCH);
    return gds_min(lease_end, now + gds_max(safe, SHORTEST_WATCH));
}

static void watch(struct gds_freeze *freeze, const struct gds_limits *limits,
                  struct gds_failure *why)
{
    for (uint64_t next; !is_withdrawn(freeze) && (next = review(freeze, limits, why));) {
        gds_lock();
        while (!freeze->stop.withdrawn && gds_await(next))
            continue;
        gds_unlock();
    }
}

void gds_keep(struct gds_freeze *freeze)
{
    struct gds_limits limits;
    struct gds_failure why = {0};
    gds_limits_find(&limits, PROC);
    if (gds_runtime_stop(&freeze->stop)) {
        if (capture(freeze, &limits, &why)) {
            freeze->renewed = gds_now();
            enter(freeze, GDS_FROZEN, NULL);
            watch(freeze, &limits, &why);
        }
        enter(freeze, GDS_THAWING, &why);
        if (!freeze->resumed)
            resume(freeze);
    }
    gds_runtime_leave();
    enter(freeze, GDS_OVER, NULL);
    gds_copy_kill(&freeze->copy);
}
