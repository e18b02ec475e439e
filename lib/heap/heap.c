#include "heap/reader.h"

/* The process's code and stacks, the roots and the caller's results. */
#define RESERVED_BYTES (10 * GD_MIB)
#define MOST_CACHE_SLOTS 256
#define LEAST_SHARED_BYTES (12 * GD_MIB)

/* Of the limit, a quarter goes to windows and a half to the walk. The rest is for what grows with
 * the program and not with its heap, such as static pages, info records and names. */
static void share_out_memory(struct ghcdebug_heap *heap)
{
    const struct gd_env *env = heap->source->env;
    uint64_t taken = RESERVED_BYTES + heap->source->memory_used;
    uint64_t shared = MAX(env->memory_limit - MIN(taken, env->memory_limit), LEAST_SHARED_BYTES);
    heap->cache_slots =
        (unsigned)CLAMP(shared / 4 / GD_MEGABLOCK, GD_READER_PINS + 2, MOST_CACHE_SLOTS);
    heap->walk_bytes = shared / 2;
    heap->workers = CLAMP((heap->cache_slots - 1) / GD_READER_PINS, 1, env->threads);
}

static struct ghcdebug_error *load(struct ghcdebug_heap *heap)
{
    GD_TRY(gd_layout_check(&heap->source->layout));
    GD_TRY(gd_blocks_load(&heap->blocks, heap->source));
    GD_TRY(gd_roots_load(heap));
    share_out_memory(heap);
    if (gd_fetch_is_remote(heap)) {
        /* The walk has not begun, so its share can hold a batch that hides the round trip. */
        heap->fetch.keep_statics = true;
        GD_TRY(gd_mirror_heap(heap, MIN(heap->walk_bytes / GD_MEGABLOCK, MOST_CACHE_SLOTS), true));
    }
    return gd_cache_new(heap, heap->cache_slots, &heap->cache);
}

struct ghcdebug_error *gd_heap_open(struct gd_source *source, struct ghcdebug_heap **out)
{
    struct ghcdebug_heap *heap = g_new0(struct ghcdebug_heap, 1);
    heap->source = source;
    g_mutex_init(&heap->source_lock);
    gd_infos_init(&heap->infos);
    heap->fetch.mirror = gd_mirror_new(source->env->tmpdir);
    heap->statics = gd_statics_new(heap);
    heap->reader = gd_reader_new(heap);
    heap->names = gd_names_new(heap);
    struct ghcdebug_error *err = load(heap);
    if (err)
        ghcdebug_heap_close(heap);
    else
        *out = heap;
    return err;
}

void ghcdebug_heap_close(struct ghcdebug_heap *heap)
{
    if (!heap)
        return;
    if (heap->open_in_target)
        *heap->open_in_target = false;

    gd_names_free(heap->names);
    gd_reader_free(heap->reader);
    heap->source->ops->close(heap->source);
    gd_cache_free(heap->cache);
    gd_statics_free(heap->statics);
    gd_mirror_free(heap->fetch.mirror);
    gd_queue_free(heap->roots);
    gd_blocks_clear(&heap->blocks);
    gd_infos_clear(&heap->infos);
    g_mutex_clear(&heap->source_lock);
    g_free(heap);
}

const struct ghcdebug_facts *ghcdebug_heap_facts(struct ghcdebug_heap *heap)
{
    struct gd_source *source = heap->source;
    if (source->held_since_ns)
        source->facts.pause_ns = gd_monotonic_ns() - source->held_since_ns;
    return &source->facts;
}

struct ghcdebug_error *gd_heap_release(struct ghcdebug_heap *heap)
{
    struct gd_source *source = heap->source;
    if (!source->ops->release || heap->fetch.released)
        return NULL;
    ghcdebug_heap_facts(heap);
    heap->fetch.released = true;
    struct ghcdebug_error *err = source->ops->release(source);
    source->held_since_ns = 0;
    return err;
}

struct ghcdebug_reader *ghcdebug_heap_reader(struct ghcdebug_heap *heap)
{
    return heap->reader;
}

const struct gd_env *gd_heap_env(const struct ghcdebug_heap *heap)
{
    return heap->source->env;
}

const struct gd_layout *gd_heap_layout(const struct ghcdebug_heap *heap)
{
    return &heap->source->layout;
}

struct gd_source *gd_heap_lock_source(struct ghcdebug_heap *heap)
{
    g_mutex_lock(&heap->source_lock);
    return heap->source;
}

void gd_heap_unlock_source(struct ghcdebug_heap *heap)
{
    g_mutex_unlock(&heap->source_lock);
}

unsigned gd_heap_workers(const struct ghcdebug_heap *heap)
{
    return heap->workers;
}

struct gd_names *gd_heap_names(struct ghcdebug_heap *heap)
{
    return heap->names;
}
