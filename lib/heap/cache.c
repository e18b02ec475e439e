/* Whole windows in a fixed number of panes. The one unused for longest makes room. */
#include "base/memory.h"
#include "heap/parts.h"

#include <sys/mman.h>

#define FIRST_PANES 8
/* Small reads of one window that cost about as much as loading it. */
#define SLOW_READS_PER_LOAD 4
#define CHEAP_READS_PER_LOAD 64
#define BYTES_PER_CHEAP_READ 256

struct residence {
    _Atomic uint32_t pane; /* Plus one, or 0. */
    uint32_t last_miss;
    uint16_t misses;
    bool was_loaded;
};

struct gd_cache {
    struct ghcdebug_heap *heap;
    GMutex lock;
    GCond loaded;
    uint8_t *bytes;
    struct gd_pane *panes;
    unsigned pane_count;
    /* A few panes fit the processor's cache, and cost few page faults. Each window that has to be
     * loaded again brings one more into use. */
    unsigned panes_in_use;
    struct residence *windows;
    uint64_t clock;
    uint32_t misses;
    bool leaves_out_pinned;
};

struct ghcdebug_error *gd_cache_new(struct ghcdebug_heap *heap, unsigned panes,
                                    struct gd_cache **out)
{
    uint8_t *bytes;
    GD_TRY(gd_map(panes * GD_MEGABLOCK, &bytes));
    /* Fewer page faults and TLB misses, where the kernel allows. */
    if (heap->blocks.window_count > FIRST_PANES)
        madvise(bytes, panes * GD_MEGABLOCK, MADV_HUGEPAGE);
    struct gd_cache *cache = g_new(struct gd_cache, 1);
    *cache = (struct gd_cache){
        .heap = heap,
        .bytes = bytes,
        .panes = g_new0(struct gd_pane, panes),
        .pane_count = panes,
        .panes_in_use = MIN(panes, FIRST_PANES),
        .windows = g_new0(struct residence, heap->blocks.window_count),
    };
    g_mutex_init(&cache->lock);
    g_cond_init(&cache->loaded);
    for (unsigned i = 0; i < panes; i++)
        cache->panes[i] =
            (struct gd_pane){.bytes = bytes + i * GD_MEGABLOCK, .window = GD_NO_WINDOW};
    *out = cache;
    return NULL;
}

void gd_cache_free(struct gd_cache *cache)
{
    if (!cache)
        return;
    g_mutex_clear(&cache->lock);
    g_cond_clear(&cache->loaded);
    gd_unmap(cache->bytes, cache->pane_count * GD_MEGABLOCK);
    g_free(cache->panes);
    g_free(cache->windows);
    g_free(cache);
}

bool gd_cache_has(const struct gd_cache *cache, uint32_t window)
{
    return cache->windows[window].pane != 0;
}

uint32_t gd_cache_window_at(const struct gd_cache *cache, unsigned pane)
{
    return __atomic_load_n(&cache->panes[pane].window, __ATOMIC_RELAXED);
}

static struct gd_pane *make_room(struct gd_cache *cache, bool is_repeat)
{
    struct gd_pane *oldest = NULL;
    for (struct gd_pane *pane = cache->panes; pane < cache->panes + cache->panes_in_use; pane++) {
        if (!pane->pins && (!oldest || pane->last_use < oldest->last_use))
            oldest = pane;
    }
    if ((is_repeat || !oldest) && cache->panes_in_use < cache->pane_count)
        return &cache->panes[cache->panes_in_use++];
    return oldest;
}

static void assign(struct gd_cache *cache, struct gd_pane *pane, uint32_t window)
{
    if (pane->window != GD_NO_WINDOW)
        cache->windows[pane->window].pane = 0;
    __atomic_store_n(&pane->window, window, __ATOMIC_RELAXED);
    if (window != GD_NO_WINDOW)
        cache->windows[window].pane = (uint32_t)(pane - cache->panes) + 1;
}

struct ghcdebug_error *gd_pane_fill(struct ghcdebug_heap *heap, struct gd_pane *pane,
                                    uint32_t number, const uint64_t *wanted, bool wasteful)
{
    struct gd_window window = heap->blocks.windows[number];
    for (size_t i = 0; wanted && i < G_N_ELEMENTS(window.in_use); i++)
        window.in_use[i] &= wanted[i];
    struct gd_read reads[GD_MOST_WINDOW_READS];
    size_t count = gd_window_reads(&window, pane->bytes, reads);
    if (pane->address != window.address)
        memset(pane->blocks, GD_BLOCK_ABSENT, sizeof pane->blocks);
    pane->address = window.address;
    GD_TRY(gd_fetch(heap, reads, count, wasteful));
    for (size_t i = 0; i < count; i++) {
        uint64_t first = gd_block_in_window(reads[i].address);
        for (uint64_t block = first; block < first + reads[i].got / GD_BLOCK; block++)
            pane->blocks[block] = gd_bit(window.compact, block) ? GD_BLOCK_COMPACT : GD_BLOCK_PLAIN;
    }
    return NULL;
}

void gd_cache_leave_out_pinned(struct gd_cache *cache, bool leave_out)
{
    static const uint64_t none[GD_BLOCK_SET_WORDS];
    const struct gd_window *windows = cache->heap->blocks.windows;
    for (struct gd_pane *pane = cache->panes; pane < cache->panes + cache->panes_in_use; pane++) {
        if (cache->leaves_out_pinned && pane->window != GD_NO_WINDOW &&
            memcmp(windows[pane->window].pinned, none, sizeof none) != 0) {
            cache->windows[pane->window].was_loaded = false;
            assign(cache, pane, GD_NO_WINDOW);
            pane->last_use = 0;
        }
    }
    cache->leaves_out_pinned = leave_out;
}

static struct ghcdebug_error *fill(struct gd_cache *cache, struct gd_pane *pane, bool is_repeat)
{
    uint64_t wanted[GD_BLOCK_SET_WORDS];
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        wanted[i] = ~cache->heap->blocks.windows[pane->window].pinned[i];
    return gd_pane_fill(cache->heap, pane, pane->window, cache->leaves_out_pinned ? wanted : NULL,
                        is_repeat);
}

/* Called with the lock, which it gives up while it waits or reads. */
static struct ghcdebug_error *pin(struct gd_cache *cache, uint32_t window, struct gd_pane **out)
{
    struct residence *residence = &cache->windows[window];
    while (residence->pane && cache->panes[residence->pane - 1].loading)
        g_cond_wait(&cache->loaded, &cache->lock);
    struct gd_pane *pane = residence->pane ? &cache->panes[residence->pane - 1]
                                           : make_room(cache, residence->was_loaded);
    *out = pane;
    if (!pane)
        return NULL;
    pane->pins++;
    if (residence->pane)
        return NULL;

    assign(cache, pane, window);
    pane->loading = true;
    bool is_repeat = residence->was_loaded;
    residence->was_loaded = true;
    g_mutex_unlock(&cache->lock);
    struct ghcdebug_error *err = fill(cache, pane, is_repeat);
    g_mutex_lock(&cache->lock);
    pane->loading = false;
    g_cond_broadcast(&cache->loaded);
    if (err) {
        assign(cache, pane, GD_NO_WINDOW);
        pane->pins--;
        *out = NULL;
    }
    return err;
}

struct ghcdebug_error *gd_cache_pin(struct gd_cache *cache, uint32_t window, struct gd_pane **out)
{
    g_mutex_lock(&cache->lock);
    struct ghcdebug_error *err = pin(cache, window, out);
    g_mutex_unlock(&cache->lock);
    return err;
}

/* A window is worth loading once its misses have cost as much, unless they came so far apart that
 * it would have been evicted between them. */
static bool is_worth_loading(struct gd_cache *cache, struct residence *residence, size_t size)
{
    bool cheap = gd_fetch_is_cheap(cache->heap);
    if (++cache->misses - residence->last_miss > cache->pane_count)
        residence->misses = 0;
    residence->last_miss = cache->misses;
    residence->misses += cheap ? 1 + MIN(size, GD_MEGABLOCK) / BYTES_PER_CHEAP_READ : 1;
    if (cache->heap->blocks.window_count > cache->pane_count &&
        residence->misses < (cheap ? CHEAP_READS_PER_LOAD : SLOW_READS_PER_LOAD))
        return false;
    residence->misses = 0;
    return true;
}

struct ghcdebug_error *gd_cache_pin_if_worthwhile(struct gd_cache *cache, uint32_t window,
                                                  size_t size, struct gd_pane **out)
{
    struct residence *residence = &cache->windows[window];
    *out = NULL;
    g_mutex_lock(&cache->lock);
    struct ghcdebug_error *err = residence->pane || is_worth_loading(cache, residence, size)
                                     ? pin(cache, window, out)
                                     : NULL;
    g_mutex_unlock(&cache->lock);
    return err;
}

void gd_cache_unpin(struct gd_cache *cache, struct gd_pane *pane)
{
    if (!pane)
        return;
    g_mutex_lock(&cache->lock);
    pane->pins--;
    pane->last_use = ++cache->clock;
    g_mutex_unlock(&cache->lock);
}
