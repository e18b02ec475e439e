/* Where the runtime keeps its own state. Closures are in layout.h. */
#ifndef GD_RTS_LIVE_OFFSETS_H
#define GD_RTS_LIVE_OFFSETS_H

#include "base/error.h"
#include "rts/live/build.h"

/* Offsets in bytes. */
#define GD_RUNTIME_FIELDS(X)                                                                       \
    X(capability_registers) /* BaseReg points here. */                                             \
    X(capability_thread)                                                                           \
    X(capability_nursery)                                                                          \
    X(capability_nursery_block)                                                                    \
    X(capability_number) /* 32 bits */                                                             \
    X(capability_task)                                                                             \
    X(capability_in_haskell) /* 8 bits */                                                          \
    X(capability_run_queue)                                                                        \
    X(capability_calls)                                                                            \
    X(capability_weak_list)                                                                        \
    X(capability_inbox) /* 0 without -threaded. */                                                 \
    X(task_call)        /* Only without -threaded. With it, a task begins with its pthread_t. */   \
    X(call_thread)                                                                                 \
    X(call_next)                                                                                   \
    X(generation_blocks)                                                                           \
    X(generation_block_count)                                                                      \
    X(generation_word_count)                                                                       \
    X(generation_threads)                                                                          \
    X(generation_weak_list)                                                                        \
    X(generation_to)                                                                               \
    X(generation_old_blocks)                                                                       \
    X(generation_old_threads)                                                                      \
    X(generation_size)

struct gd_runtime_layout {
#define GD_RUNTIME_MEMBER(name) uint32_t name;
    GD_RUNTIME_FIELDS(GD_RUNTIME_MEMBER)
#undef GD_RUNTIME_MEMBER
};

/* No offset into a capability or a generation reaches this. */
#define GD_MOST_RUNTIME_STRUCT 1536

/* Those of the nearest release that we know. */
struct ghcdebug_error *gd_runtime_layout_of(const struct gd_build *build,
                                            struct gd_runtime_layout *layout);

#endif
