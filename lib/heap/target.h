/* A target's insides, for work that needs its program and not a frozen heap. */
#ifndef GD_HEAP_TARGET_H
#define GD_HEAP_TARGET_H

#include "source/source.h"

struct ghcdebug_target {
    struct gd_env env;
    struct gd_origin *origin;
    bool has_open_heap, launched;
    bool symbols_checked;
};

static inline struct gd_env *gd_target_env(struct ghcdebug_target *target)
{
    return &target->env;
}

#endif
