#include "heap/target.h"

#include "base/inputs.h"
#include "base/room.h"
#include "heap/parts.h"
#include "source/symbols/debug_file.h"

bool ghcdebug_target_is_live(const struct ghcdebug_target *target)
{
    return target->origin->ops->is_live;
}

struct ghcdebug_error *ghcdebug_target_freeze(struct ghcdebug_target *target,
                                              struct ghcdebug_heap **out)
{
    if (target->has_open_heap)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "the target already has an open heap; close that first");
    struct gd_source *source;
    GD_TRY(gd_check_cancel(&target->env));
    GD_TRY(gd_check_descriptors());
    GD_TRY(target->origin->ops->freeze(target->origin, &source));
    struct ghcdebug_error *err = target->symbols_checked ? NULL : gd_check_named_symbols(source);
    if (err) {
        source->ops->close(source);
        return err;
    }
    target->symbols_checked = true;
    if (ghcdebug_target_is_live(target))
        gd_input_add_process(&target->env, source->facts.pid);
    for (size_t i = 0; i < source->module_count; i++)
        gd_input_add(&target->env, -1, source->modules[i].path);
    GD_TRY(gd_heap_open(source, out));
    target->has_open_heap = true;
    (*out)->open_in_target = &target->has_open_heap;
    return NULL;
}

struct ghcdebug_error *ghcdebug_target_wait(struct ghcdebug_target *target, uint64_t milliseconds)
{
    if (!ghcdebug_target_is_live(target))
        return gd_error(GHCDEBUG_ERR_ENDED, "a file holds one heap, and no later one will come");
    return target->origin->ops->wait(target->origin, milliseconds);
}

int ghcdebug_target_finish(struct ghcdebug_target *target)
{
    return target->origin->ops->finish ? target->origin->ops->finish(target->origin) : 0;
}

void ghcdebug_target_close(struct ghcdebug_target *target)
{
    if (!target)
        return;
    if (target->origin)
        target->origin->ops->close(target->origin);
    gd_env_deinit(&target->env);
    g_free(target);
}
