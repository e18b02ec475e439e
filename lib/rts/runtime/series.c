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

/* Between 9.0 and 9.6 a capability gained pinned_object_empty and current_segments. */
static const struct {
    uint32_t version, weak_list, weak_list_last;
} series[] = {
    {810, 1160, 1160}, {900, 1160, 1160}, {902, 1160, 1176}, {904, 1160, 1176},
    {906, 1176, 1176}, {908, 1176, 1176}, {910, 1176, 1176},
};

static void set_way(struct gd_runtime_layout *layout, bool threaded)
{
    /* A threaded generation has padding and a spin lock before the collector's own fields. */
    uint32_t lock = threaded ? 152 : 0;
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
            *out = common;
            out->capability_weak_list = series[i].weak_list;
            out->capability_weak_list_last = series[i].weak_list_last;
            set_way(out, way & GHCDEBUG_WAY_THREADED);
            return NULL;
        }
    }
    return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                    "the runtime of GHC %u.%u is unknown to this release, which reads 8.10 to 9.10 "
                    "from outside; build the program with ghcdebug-stub, which reports its own "
                    "layout",
                    ghc_version / 100, ghc_version % 100);
}
