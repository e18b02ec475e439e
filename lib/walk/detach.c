/* Copying all that a heap will be asked for, so that its program can be let go. */
#include "heap/reader.h"
#include "walk/walk.h"

#define BATCH_WINDOWS 4

/* GHCi and plugins put static closures and info tables outside every ELF file. Only a walk finds
 * those, and the pages that it reads are kept. */
static struct ghcdebug_error *copy_statics(struct ghcdebug_heap *heap)
{
    GD_TRY(gd_mirror_modules(heap));
    heap->fetch.keep_statics = true;
    gd_statics_forget(heap->statics);
    struct gd_walk_result result;
    GD_TRY(gd_walk(heap, NULL, NULL, NULL, &result));
    gd_walk_result_clear(&result);
    return NULL;
}

struct ghcdebug_error *ghcdebug_heap_detach(struct ghcdebug_heap *heap)
{
    if (!heap->source->ops->release || heap->fetch.released)
        return NULL;
    GD_TRY(gd_mirror_heap(heap, BATCH_WINDOWS));
    GD_TRY(copy_statics(heap));
    return gd_heap_release(heap);
}

struct ghcdebug_error *gd_end_forced_hold(struct ghcdebug_heap *heap)
{
    bool forced =
        heap->source->held_since_ns && !(heap->source->env->flags & GHCDEBUG_TARGET_PAUSE);
    return forced ? ghcdebug_heap_detach(heap) : NULL;
}
