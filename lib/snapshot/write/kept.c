#include "snapshot/write/kept.h"

#include "base/memory.h"
#include "base/sort.h"
#include "rts/thread.h"

#define BATCH 32768
#define BITMAP_BYTES (GD_LIVE_WORDS * GD_WORD)
#define MOST_INDIRECTIONS 1024

struct finder {
    struct gd_kept *kept;
    struct gd_access *access;
    GArray *batch;       /* Heap addresses that are still to be marked. */
    GHashTable *statics; /* Static closures that were not reached. */
    GArray *unfollowed;  /* Those of them whose pointers are still to be followed. */
    struct ghcdebug_error *err;
    uint32_t loaded; /* The window that `bits` belongs to. */
    uint64_t bits[GD_LIVE_WORDS];
};

struct ghcdebug_error *gd_kept_window(struct gd_kept *kept, uint32_t window,
                                      uint64_t bits[GD_LIVE_WORDS])
{
    uint64_t extra[GD_LIVE_WORDS];
    GD_TRY(gd_live_window(kept->live, window, bits));
    GD_TRY(gd_temp_read(&kept->extra, window * BITMAP_BYTES, extra, sizeof extra));
    for (size_t i = 0; i < GD_LIVE_WORDS; i++)
        bits[i] |= extra[i];
    return NULL;
}

static struct ghcdebug_error *load_bits(struct finder *finder, uint32_t window)
{
    if (finder->loaded != window)
        GD_TRY(gd_kept_window(finder->kept, window, finder->bits));
    finder->loaded = window;
    return NULL;
}

static struct ghcdebug_error *mark_batch(struct finder *finder)
{
    gd_sort_addresses((uint64_t *)finder->batch->data, finder->batch->len);
    const uint64_t *at = (const uint64_t *)finder->batch->data, *end = at + finder->batch->len;
    while (at < end) {
        uint32_t window = gd_heap_window_of(finder->kept->heap, *at);
        uint64_t base = *at - *at % GD_MEGABLOCK;
        bool added = false;
        GD_TRY(load_bits(finder, window));
        for (; at < end && *at - base < GD_MEGABLOCK; at++) {
            added |= !gd_bit(finder->bits, (*at - base) / GD_WORD);
            gd_set_bit(finder->bits, (*at - base) / GD_WORD);
        }
        if (added)
            GD_TRY(gd_temp_write(&finder->kept->extra, window * BITMAP_BYTES, finder->bits,
                                 BITMAP_BYTES));
    }
    g_array_set_size(finder->batch, 0);
    return gd_check_cancel(gd_heap_env(finder->kept->heap));
}

bool gd_static_was_reached(const struct gd_kept *kept, uint64_t address)
{
    size_t count;
    const uint64_t *reached = gd_live_statics(kept->live, &count);
    return count && bsearch(&address, reached, count, sizeof address, gd_compare_addresses);
}

/* Returns whether it is a static closure that was not kept before. */
static bool keep_static(struct finder *finder, uint64_t address)
{
    return !gd_static_was_reached(finder->kept, address) &&
           g_hash_table_add(finder->statics, GSIZE_TO_POINTER(address));
}

static struct ghcdebug_error *keep(struct finder *finder, uint64_t address)
{
    if (gd_heap_window_of(finder->kept->heap, address) == GD_NO_WINDOW) {
        keep_static(finder, address);
        return NULL;
    }
    g_array_append_val(finder->batch, address);
    return finder->batch->len == BATCH ? mark_batch(finder) : NULL;
}

/* A key lives if what it leads to does, so the indirections on the way decide too. */
static struct ghcdebug_error *keep_key(struct finder *finder, uint64_t address)
{
    for (int i = 0; i < MOST_INDIRECTIONS; i++) {
        struct ghcdebug_closure closure;
        GD_TRY(gd_decode_closure(finder->access, address, &closure));
        GD_TRY(keep(finder, address));
        if (!(closure.flags & GHCDEBUG_CLOSURE_INDIRECTION))
            break;
        GD_TRY(gd_decode_indirectee(finder->access, &closure, &address));
    }
    return NULL;
}

static struct ghcdebug_error *keep_weak(struct finder *finder, uint64_t address)
{
    struct ghcdebug_closure closure;
    struct gd_weak weak;
    GD_TRY(gd_decode_closure(finder->access, address, &closure));
    GD_TRY(keep(finder, address));
    if (closure.info->type != GHCDEBUG_WEAK)
        return NULL;
    GD_TRY(gd_decode_weak(finder->access, address, &weak));
    return keep_key(finder, gd_untag(weak.key));
}

static bool on_root(void *context, const struct ghcdebug_root *root)
{
    struct finder *finder = context;
    if (root->kind == GHCDEBUG_ROOT_WEAK)
        finder->err = gd_unless_local(keep_weak(finder, gd_untag(root->address)));
    return !finder->err;
}

static bool on_edge_to_static(void *context, const struct ghcdebug_edge *edge)
{
    struct finder *finder = context;
    if (gd_heap_window_of(finder->kept->heap, edge->target) == GD_NO_WINDOW &&
        keep_static(finder, edge->target))
        g_array_append_val(finder->unfollowed, edge->target);
    return true;
}

static struct ghcdebug_error *keep_statics_of(struct finder *finder, uint64_t address,
                                              struct ghcdebug_closure *closure)
{
    GD_TRY(gd_decode_closure(finder->access, address, closure));
    return gd_decode_edges(finder->access, closure, on_edge_to_static, finder);
}

static struct ghcdebug_error *keep_compact_group(struct finder *finder,
                                                 const struct ghcdebug_block *group)
{
    uint64_t owner, at, end;
    GD_TRY(gd_read_word(finder->access, group->address + GD_COMPACT_OWNER_OFFSET, &owner));
    uint32_t window = gd_heap_window_of(finder->kept->heap, owner);
    uint64_t word = owner % GD_MEGABLOCK / GD_WORD;
    if (window == GD_NO_WINDOW)
        return NULL;
    GD_TRY(load_bits(finder, window));
    if (!gd_bit(finder->bits, word))
        return NULL;
    GD_TRY(gd_compact_contents(finder->access, group->address, group->used, &at, &end));
    end = MIN(end, group->address + group->size);
    for (struct ghcdebug_closure closure; at >= group->address && at < end; at += closure.size) {
        GD_TRY(keep_statics_of(finder, at, &closure));
        GD_TRY(keep(finder, at));
        if (!closure.size)
            break;
    }
    return NULL;
}

static bool on_block(void *context, const struct ghcdebug_block *block)
{
    struct finder *finder = context;
    struct gd_kept *kept = finder->kept;
    uint32_t first = gd_heap_window_of(kept->heap, block->address);
    uint32_t last = gd_heap_window_of(kept->heap, block->address + block->size - 1);
    if (block->flags & GHCDEBUG_BLOCK_FREE || first == GD_NO_WINDOW || last == GD_NO_WINDOW)
        return true;
    for (uint32_t window = first + 1; window <= last; window++)
        kept->first_windows[window] = first;
    if (block->flags & GHCDEBUG_BLOCK_COMPACT)
        finder->err = gd_unless_local(keep_compact_group(finder, block));
    return !finder->err;
}

/* The error of a listing, or of the callback that ended it. */
static struct ghcdebug_error *outcome(struct finder *finder, struct ghcdebug_error *err)
{
    if (!finder->err)
        return gd_unless_local(err);
    ghcdebug_error_free(err);
    return g_steal_pointer(&finder->err);
}

static struct ghcdebug_error *find(struct finder *finder)
{
    struct ghcdebug_heap *heap = finder->kept->heap;
    GD_TRY(outcome(finder, ghcdebug_heap_blocks(heap, on_block, finder)));
    while (finder->unfollowed->len) {
        struct ghcdebug_closure closure;
        uint64_t address = g_array_index(finder->unfollowed, uint64_t, finder->unfollowed->len - 1);
        g_array_set_size(finder->unfollowed, finder->unfollowed->len - 1);
        GD_TRY(gd_unless_local(keep_statics_of(finder, address, &closure)));
    }
    GD_TRY(outcome(finder, ghcdebug_heap_roots(heap, on_root, finder)));
    return mark_batch(finder);
}

static void list_statics(struct finder *finder)
{
    size_t count;
    const uint64_t *reached = gd_live_statics(finder->kept->live, &count);
    GArray *statics = g_array_append_vals(finder->kept->statics, reached, (guint)count);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, finder->statics);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        g_array_append_vals(statics, &(uint64_t){GPOINTER_TO_SIZE(key)}, 1);
    gd_sort_addresses((uint64_t *)statics->data, statics->len);
}

struct ghcdebug_error *gd_kept_find(struct gd_kept *kept, struct ghcdebug_heap *heap,
                                    struct gd_live *live)
{
    uint32_t window_count = gd_heap_window_count(heap);
    *kept = (struct gd_kept){
        .heap = heap,
        .live = live,
        .statics = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), 1),
        .first_windows = g_new(uint32_t, window_count),
    };
    gd_temp_init(&kept->extra, gd_heap_env(heap)->tmpdir);
    for (uint32_t window = 0; window < window_count; window++)
        kept->first_windows[window] = window;

    g_autoptr(GArray) batch = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), BATCH);
    g_autoptr(GArray) unfollowed = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) statics = g_hash_table_new(NULL, NULL);
    struct finder finder = {
        .kept = kept,
        .access = gd_reader_access(ghcdebug_heap_reader(heap)),
        .batch = batch,
        .statics = statics,
        .unfollowed = unfollowed,
        .loaded = GD_NO_WINDOW,
    };
    GD_TRY(find(&finder));
    list_statics(&finder);
    return NULL;
}

void gd_kept_clear(struct gd_kept *kept)
{
    g_array_unref(kept->statics);
    g_free(kept->first_windows);
    gd_temp_deinit(&kept->extra);
}
