#include "rts/live/series.h"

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

/* A row holds from its patch release until the next row of its series. The weak list moved when a
 * capability gained pinned_object_empty, and again with current_segments. */
static const struct release {
    uint32_t version, first_patch, weak_list;
    uint32_t spin_counters; /* Later, only the debugging runtime's spin locks have them. */
} releases[] = {
    {810, 0, 1160, SPIN_COUNTERS},
    {900, 0, 1160, SPIN_COUNTERS},
    {902, 0, 1168, SPIN_COUNTERS},
    {902, 6, 1176, SPIN_COUNTERS},
    {904, 0, 1168, SPIN_COUNTERS},
    {904, 5, 1176, SPIN_COUNTERS},
    {906, 0, 1168, 0},
    {906, 2, 1176, 0},
    {908, 0, 1176, 0},
    {910, 0, 1176, 0},
    {912, 0, 1176, 0},
};

static void fill_in(struct gd_runtime_layout *layout, const struct release *known, uint64_t way)
{
    bool threaded = way & GHCDEBUG_WAY_THREADED, debug = way & GHCDEBUG_WAY_DEBUG;
    /* A threaded generation has padding and a spin lock before the collector's own fields. */
    uint32_t lock = threaded ? 136 + (debug ? SPIN_COUNTERS : known->spin_counters) : 0;
    *layout = common;
    layout->capability_weak_list = known->weak_list;
    layout->capability_inbox = threaded ? known->weak_list + 112 : 0;
    layout->generation_old_blocks = 152 + lock;
    layout->generation_old_threads = 216 + lock;
    layout->generation_size = 232 + lock;
    layout->task_call = threaded ? 0 : 8;
}

struct ghcdebug_error *gd_runtime_layout_of(const struct gd_build *build,
                                            struct gd_runtime_layout *out)
{
    for (size_t i = G_N_ELEMENTS(releases); i-- > 0;) {
        if (releases[i].version == build->version && releases[i].first_patch <= build->patch) {
            fill_in(out, &releases[i], build->way);
            return NULL;
        }
    }
    return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                    "the runtime of GHC %u.%u is unknown to this release, which reads 8.10 to 9.12 "
                    "from outside; build the program with ghcdebug-stub, which reports its own "
                    "layout",
                    build->version / 100, build->version % 100);
}
