/* A round trip costs the same however few bytes it brings, and a snapshot unpacks a whole window
 * for any of them. So once small and repeated reads have cost about as much as keeping all that was
 * read would have, each window is copied to a file as it is first needed, and read from there. */
#include "base/memory.h"
#include "heap/parts.h"

#include <inttypes.h>
#include <sched.h>

#define REMOTE_ROUND_TRIP_NS 1000000
#define AWAKE_NS 1000000
#define COPY_NS_PER_BYTE 1
#define ROUND_TRIP_SLACK 4
#define BYTES_PER_TRANSFER_NS 4
#define LEAST_WASTE_NS 100000000
#define PROCESS_READ_EXTRA_NS 500

bool gd_fetch_is_cheap(const struct ghcdebug_heap *heap)
{
    return heap->source->cheap_reads || heap->fetch.uses_mirror;
}

bool gd_fetch_is_remote(const struct ghcdebug_heap *heap)
{
    return heap->source->round_trip_ns > REMOTE_ROUND_TRIP_NS;
}

struct ghcdebug_error *gd_unreadable(const struct ghcdebug_heap *heap, uint64_t address)
{
    if (heap->source->closures_only || heap->fetch.released)
        return gd_error_at(GHCDEBUG_ERR_MISSING, address,
                           "the target does not hold the bytes at 0x%" PRIx64, address);
    return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, address,
                       "cannot read the program's memory at 0x%" PRIx64, address);
}

static struct ghcdebug_error *read_unless_released(struct ghcdebug_heap *heap,
                                                   struct gd_read *reads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reads[i].got = 0;
    return heap->fetch.released ? NULL : heap->source->ops->read(heap->source, reads, count);
}

/* The lock is held for one transfer. A thread that sleeps on it tends to be woken on the core of
 * the one that let go, and the two then take turns there, so it first waits awake. */
static void lock_for_reading(struct ghcdebug_heap *heap)
{
    if (heap->source->concurrent_reads)
        return;
    for (uint64_t start = gd_monotonic_ns(); gd_monotonic_ns() - start < AWAKE_NS; sched_yield()) {
        if (g_mutex_trylock(&heap->source_lock))
            return;
    }
    g_mutex_lock(&heap->source_lock);
}

static void unlock_for_reading(struct ghcdebug_heap *heap)
{
    if (!heap->source->concurrent_reads)
        g_mutex_unlock(&heap->source_lock);
}

struct ghcdebug_error *gd_fetch_from_source(struct ghcdebug_heap *heap, struct gd_read *reads,
                                            size_t count)
{
    lock_for_reading(heap);
    struct ghcdebug_error *err = read_unless_released(heap, reads, count);
    unlock_for_reading(heap);
    return err;
}

static uint64_t total_size(const struct gd_read *reads, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += reads[i].size;
    return size;
}

/* On a busy host most of a round trip is the wait for a core, which a copy would only add to. */
static uint64_t cost_ns(const struct gd_source *source, const struct gd_read *reads, size_t count,
                        uint64_t elapsed_ns)
{
    uint64_t most =
        ROUND_TRIP_SLACK * source->round_trip_ns + total_size(reads, count) / BYTES_PER_TRANSFER_NS;
    return source->cheap_reads     ? PROCESS_READ_EXTRA_NS
           : source->round_trip_ns ? MIN(elapsed_ns, most)
                                   : elapsed_ns;
}

/* Two threads may both copy it, which does no harm. */
static struct ghcdebug_error *mirror_window(struct ghcdebug_heap *heap, uint32_t window)
{
    if (window == GD_NO_WINDOW || heap->fetch.is_mirrored[window])
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(GD_MEGABLOCK);
    struct gd_read reads[GD_MOST_WINDOW_READS];
    size_t count = gd_window_reads(&heap->blocks.windows[window], bytes, reads);
    GD_TRY(gd_fetch_from_source(heap, reads, count));
    GD_TRY(gd_mirror_keep(heap->fetch.mirror, reads, count));
    heap->fetch.is_mirrored[window] = true;
    return NULL;
}

static struct ghcdebug_error *fetch_wastefully(struct ghcdebug_heap *heap, struct gd_read *reads,
                                               size_t count)
{
    struct gd_fetch *fetch = &heap->fetch;
    lock_for_reading(heap);
    uint64_t start = gd_monotonic_ns();
    struct ghcdebug_error *err = read_unless_released(heap, reads, count);
    fetch->wasted_ns += cost_ns(heap->source, reads, count, gd_monotonic_ns() - start);
    unlock_for_reading(heap);
    if (fetch->wasted_ns > LEAST_WASTE_NS + fetch->useful_bytes * COPY_NS_PER_BYTE)
        fetch->uses_mirror = true;
    return err;
}

struct ghcdebug_error *gd_fetch(struct ghcdebug_heap *heap, struct gd_read *reads, size_t count,
                                bool wasteful)
{
    const struct gd_source *source = heap->source;
    if (!count)
        return NULL;
    if (heap->fetch.uses_mirror) {
        GD_TRY(mirror_window(heap, gd_blocks_window(&heap->blocks, reads->address)));
        return gd_mirror_read(heap->fetch.mirror, reads, count);
    }
    if (wasteful && (!source->cheap_reads || (source->reads_a_process && reads->size < GD_PAGE)))
        return fetch_wastefully(heap, reads, count);
    heap->fetch.useful_bytes += total_size(reads, count);
    return gd_fetch_from_source(heap, reads, count);
}

size_t gd_window_reads(const struct gd_window *window, uint8_t *into, struct gd_read *reads)
{
    size_t count = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < GD_BLOCK_SET_WORDS; i++) {
        for (uint64_t left = window->in_use[i]; left; left &= left - 1) {
            uint64_t offset = (i * 64 + (uint64_t)__builtin_ctzll(left)) * GD_BLOCK;
            if (!count || offset != end)
                reads[count++] = (struct gd_read){window->address + offset, 0, into + offset, 0};
            reads[count - 1].size += GD_BLOCK;
            end = offset + GD_BLOCK;
        }
    }
    return count;
}

struct ghcdebug_error *gd_heap_read_window(struct ghcdebug_heap *heap, uint32_t window,
                                           uint8_t *into)
{
    struct gd_read reads[GD_MOST_WINDOW_READS];
    size_t count = gd_window_reads(&heap->blocks.windows[window], into, reads);
    GD_TRY(gd_fetch(heap, reads, count, false));
    uint8_t *filled = into;
    for (const struct gd_read *read = reads; read < reads + count; read++) {
        memset(filled, 0, (size_t)((uint8_t *)read->into - filled));
        filled = (uint8_t *)read->into + read->got;
    }
    memset(filled, 0, (size_t)(into + GD_MEGABLOCK - filled));
    return NULL;
}

static struct ghcdebug_error *copy_to_mirror(struct ghcdebug_heap *heap, struct gd_read *reads,
                                             size_t count)
{
    GD_TRY(gd_check_cancel(heap->source->env));
    GD_TRY(read_unless_released(heap, reads, count));
    return gd_mirror_keep(heap->fetch.mirror, reads, count);
}

static struct ghcdebug_error *copy_windows(struct ghcdebug_heap *heap, uint8_t *buffer,
                                           size_t batch)
{
    uint32_t windows = heap->blocks.window_count;
    g_autofree struct gd_read *reads = g_new(struct gd_read, batch * GD_MOST_WINDOW_READS);
    for (uint32_t first = 0, end; first < windows; first = end) {
        size_t count = 0;
        for (end = first; end < windows && end - first < batch; end++) {
            if (!heap->fetch.is_mirrored[end])
                count += gd_window_reads(&heap->blocks.windows[end],
                                         buffer + (end - first) * GD_MEGABLOCK, reads + count);
        }
        GD_TRY(copy_to_mirror(heap, reads, count));
        while (first < end)
            heap->fetch.is_mirrored[first++] = true;
        GD_TRY(gd_progress(heap->source->env, "copying the heap", end, windows));
    }
    heap->fetch.uses_mirror = true;
    return NULL;
}

struct ghcdebug_error *gd_mirror_heap(struct ghcdebug_heap *heap, size_t batch)
{
    uint8_t *buffer;
    GD_TRY(gd_map(batch * GD_MEGABLOCK, &buffer));
    g_mutex_lock(&heap->source_lock);
    struct ghcdebug_error *err = copy_windows(heap, buffer, batch);
    g_mutex_unlock(&heap->source_lock);
    gd_unmap(buffer, batch * GD_MEGABLOCK);
    return err;
}

static struct ghcdebug_error *copy_segment(struct ghcdebug_heap *heap,
                                           const struct gd_segment *segment)
{
    enum {
        PIECE = 2 * GD_MIB
    };
    g_autofree uint8_t *buffer = g_malloc(PIECE);
    uint64_t end = (segment->address + segment->size + GD_PAGE - 1) / GD_PAGE * GD_PAGE;
    for (uint64_t address = segment->address / GD_PAGE * GD_PAGE; address < end; address += PIECE) {
        struct gd_read read = {address, MIN(end - address, PIECE), buffer, 0};
        GD_TRY(copy_to_mirror(heap, &read, 1));
        if (read.got < read.size)
            break;
    }
    return NULL;
}

struct ghcdebug_error *gd_mirror_modules(struct ghcdebug_heap *heap)
{
    struct ghcdebug_error *err = NULL;
    const struct gd_source *source = gd_heap_lock_source(heap);
    for (size_t m = 0; m < source->module_count && !source->closures_only; m++) {
        for (size_t i = 0; i < source->modules[m].segment_count && !err; i++)
            err = copy_segment(heap, &source->modules[m].segments[i]);
    }
    gd_heap_unlock_source(heap);
    return err;
}
