#include "rts/live/offsets.h"

#include "rts/series.h"

#include <ghcdebug/heap.h>

/* What all the series have in common. */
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
    .generation_blocks = 8,
    .generation_block_count = 16,
    .generation_word_count = 24,
    .generation_threads = 104,
    .generation_weak_list = 112,
    .generation_to = 120,
};

#define SPIN_COUNTERS 16

struct ghcdebug_error *gd_runtime_layout_of(const struct gd_build *build,
                                            struct gd_runtime_layout *layout)
{
    const struct gd_series *known;
    GD_TRY(gd_series_nearest(build->version, build->patch, &known));
    bool threaded = build->way & GHCDEBUG_WAY_THREADED, debug = build->way & GHCDEBUG_WAY_DEBUG;
    /* A threaded generation has padding and a spin lock before the collector's own fields. */
    uint32_t lock = threaded ? 136 + (debug || known->has_spin_counters ? SPIN_COUNTERS : 0) : 0;
    *layout = common;
    layout->capability_weak_list = known->weak_list;
    layout->capability_inbox = threaded ? known->weak_list + 72 + build->arch->mutex_bytes : 0;
    layout->generation_old_blocks = 152 + lock;
    layout->generation_old_threads = 216 + lock;
    layout->generation_size = 232 + lock;
    layout->task_call = threaded ? 0 : 8;
    return NULL;
}
