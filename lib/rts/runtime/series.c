#include "rts/runtime/series.h"

#include <ghcdebug/heap.h>
#include <glib.h>

/* What all the series below have in common. */
static const struct gd_runtime_layout common = {
    .capability_registers = 24,
    .capability_thread = 896,
    .capability_nursery = 904,
    .capability_nursery_block = 912,
    .capability_number = 944,
    .capability_task = 952,
    .capability_in_haskell = 960,
    .capability_run_queue = 976,
    .capability_calls = 1000,
    .call_thread = 8,
    .call_next = 64,
    .generation_threads = 104,
    .generation_weak_list = 112,
    .generation_to = 120,
};

#define SPIN_COUNTERS 16

/* Between 9.0 and 9.6 a capability gained pinned_object_empty and current_segments, and spin locks
 * lost their counters except in the debugging runtime. For the series between we allow either, and
 * the program itself shows which it has. */
static const struct series {
    uint32_t version, weak_list, weak_list_last, spin_counters, spin_counters_most;
} series[] = {
    {810, 1160, 1160, SPIN_COUNTERS, SPIN_COUNTERS},
    {900, 1160, 1160, SPIN_COUNTERS, SPIN_COUNTERS},
    {902, 1160, 1176, 0, SPIN_COUNTERS},
    {904, 1160, 1176, 0, SPIN_COUNTERS},
    {906, 1176, 1176, 0, 0},
    {908, 1176, 1176, 0, 0},
    {910, 1176, 1176, 0, 0},
};

static void fill_in(struct gd_runtime_layout *layout, const struct series *known, uint64_t way)
{
    bool threaded = way & GHCDEBUG_WAY_THREADED, debug = way & GHCDEBUG_WAY_DEBUG;
    /* A threaded generation has padding and a spin lock before the collector's own fields. */
    uint32_t lock = threaded ? 136 + (debug ? SPIN_COUNTERS : known->spin_counters) : 0;
    *layout = common;
    layout->capability_weak_list = known->weak_list;
    layout->capability_weak_list_last = known->weak_list_last;
    layout->generation_slack =
        threaded && !debug ? known->spin_counters_most - known->spin_counters : 0;
    layout->generation_old_blocks = 152 + lock;
    layout->generation_old_threads = 216 + lock;
    layout->generation_size = 232 + lock;
    layout->weak_list_to_inbox = threaded ? 112 : 0;
    layout->task_call = threaded ? 0 : 8;
}

struct ghcdebug_error *gd_runtime_layout_of_series(uint32_t ghc_version, uint64_t way,
                                                   struct gd_runtime_layout *out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
        if (series[i].version == ghc_version) {
            fill_in(out, &series[i], way);
            return NULL;
        }
    }
    return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                    "the runtime of GHC %u.%u is unknown to this release, which reads 8.10 to 9.10 "
                    "from outside; build the program with ghcdebug-stub, which reports its own "
                    "layout",
                    ghc_version / 100, ghc_version % 100);
}
