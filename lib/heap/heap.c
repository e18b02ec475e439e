#include "base/ledger.h"
#include "heap/reader.h"

#include <malloc.h>

#define MOST_CACHE_PANES 256

/* A busy program keeps its cores, unless the caller chose the number of threads. */
static unsigned most_workers(const struct gd_source *source)
{
    unsigned cores = g_get_num_processors(), spare = cores - MIN(source->busy_cores, cores - 1);
    return source->env->given.threads ? source->env->threads : MIN(source->env->threads, spare);
}

static void share_out_memory(struct ghcdebug_heap *heap)
{
    const struct gd_env *env = heap->source->env;
    struct gd_heap_shares shares = gd_ledger_heap(env, heap->source->memory_used);
    heap->cache_panes =
        (unsigned)CLAMP(shares.windows / GD_MEGABLOCK, GD_READER_PINS + 2, MOST_CACHE_PANES);
    heap->walk_bytes = shares.walk;
    heap->workers = CLAMP((heap->cache_panes - 1) / GD_READER_PINS, 1, most_workers(heap->source));
}

static struct ghcdebug_error *load(struct ghcdebug_heap *heap)
{
    GD_TRY(gd_layout_check(&heap->source->layout));
    GD_TRY(gd_blocks_load(&heap->blocks, heap->source));
    heap->fetch.is_mirrored = g_new0(atomic_bool, heap->blocks.window_count);
    GD_TRY(gd_roots_load(heap));
    share_out_memory(heap);
    if (gd_fetch_is_remote(heap)) {
        /* The walk has not begun, so its share can hold a batch that hides the round trip. */
        heap->fetch.keep_statics = true;
        GD_TRY(gd_mirror_heap(heap, MIN(heap->walk_bytes / GD_MEGABLOCK, MOST_CACHE_PANES)));
    }
    return gd_cache_new(heap, heap->cache_panes, &heap->cache);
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

void gd_attachment_clear(struct gd_attachment *attachment)
{
    if (attachment->data)
        attachment->free(g_steal_pointer(&attachment->data));
}

void ghcdebug_heap_close(struct ghcdebug_heap *heap)
{
    if (!heap)
        return;
    if (heap->open_in_target)
        *heap->open_in_target = false;
    gd_attachment_clear(&heap->walked);
    gd_attachment_clear(&heap->records);
    gd_names_free(heap->names);
    gd_reader_free(heap->reader);
    heap->source->ops->close(heap->source);
    gd_cache_free(heap->cache);
    gd_statics_free(heap->statics);
    gd_mirror_free(heap->fetch.mirror);
    g_free(heap->fetch.is_mirrored);
    gd_queue_free(heap->roots);
    gd_blocks_clear(&heap->blocks);
    gd_infos_clear(&heap->infos);
    g_mutex_clear(&heap->source_lock);
    g_free(heap);
#ifdef __GLIBC__
    /* What was freed stays resident below any result that lives on, and would add to the next heap.
     */
    malloc_trim(0);
#endif
}

const struct ghcdebug_facts *ghcdebug_heap_facts(struct ghcdebug_heap *heap)
{
    struct gd_source *source = heap->source;
    if (source->held_since_ns)
        source->facts.pause_ns = gd_monotonic_ns() - source->held_since_ns;
    return &source->facts;
}

char *ghcdebug_facts_ghc(const struct ghcdebug_facts *facts)
{
    return g_strdup_printf(facts->ghc_patch ? "%u.%u.%u" : "%u.%u", facts->ghc_version / 100,
                           facts->ghc_version % 100, facts->ghc_patch);
}

char *ghcdebug_facts_time(const struct ghcdebug_facts *facts)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(facts->timestamp_ns / 1000000000);
    return time && facts->timestamp_ns ? g_date_time_format_iso8601(time) : NULL;
}

struct ghcdebug_error *ghcdebug_heap_block_size(struct ghcdebug_heap *heap, uint64_t *out)
{
    *out = heap->blocks.bytes_in_use;
    return NULL;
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

void gd_heap_withhold_contents(struct ghcdebug_heap *heap, bool withhold)
{
    heap->withholds_contents = withhold;
}

bool gd_heap_may_quote(const struct ghcdebug_heap *heap)
{
    return !heap->withholds_contents && !(heap->source->facts.lacks & GHCDEBUG_LACKS_PAYLOADS);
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

struct gd_attachment *gd_heap_records(struct ghcdebug_heap *heap)
{
    return &heap->records;
}
