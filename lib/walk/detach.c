/* Copying all that a heap will be asked for, so that its program can be let go. */
#include "heap/reader.h"
#include "walk/walk.h"

#define BATCH_WINDOWS 4

static void free_result(void *result)
{
    gd_walk_result_clear(result);
    g_free(result);
}

/* GHCi and plugins put static closures and info tables outside every ELF file. Only a walk finds
 * those, and the pages that it reads are kept. Its workers copy the windows that they need. */
static struct ghcdebug_error *copy_live(struct ghcdebug_heap *heap)
{
    GD_TRY(gd_mirror_modules(heap));
    heap->fetch.keep_statics = true;
    heap->fetch.uses_mirror = true;
    gd_statics_forget(heap->statics);
    gd_attachment_clear(&heap->walked); /* From a try that failed. */
    struct gd_walk_result result;
    GD_TRY(gd_walk(heap, NULL, NULL, NULL, &result));
    heap->walked = (struct gd_attachment){g_memdup2(&result, sizeof result), free_result};
    return NULL;
}

struct ghcdebug_error *ghcdebug_heap_detach(struct ghcdebug_heap *heap)
{
    if (!heap->source->ops->release || heap->fetch.released)
        return NULL;
    struct ghcdebug_error *err = copy_live(heap);
    if (!err)
        err = gd_mirror_heap(heap, BATCH_WINDOWS);
    if (!err)
        return gd_heap_release(heap);
    /* The heap stays usable, also if the file had no room. */
    heap->fetch.keep_statics = false;
    heap->fetch.uses_mirror = false;
    return err;
}

struct ghcdebug_error *gd_end_forced_hold(struct ghcdebug_heap *heap)
{
    bool forced =
        heap->source->held_since_ns && !(heap->source->env->flags & GHCDEBUG_TARGET_PAUSE);
    return forced ? ghcdebug_heap_detach(heap) : NULL;
}
