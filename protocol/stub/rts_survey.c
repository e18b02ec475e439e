/* Lists the roots and the megablocks of a stopped runtime. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "haskell.h"
#include "rts.h"
#include "wire.h"

#include <malloc.h>
#include <string.h>

#ifdef __aarch64__
#define USUAL_SPACE (UINT64_C(1) << 38)
#else
#define USUAL_SPACE (UINT64_C(1) << 40)
#endif

extern bool keeps_cafs GDS_OPTIONAL(keepCAFs);
extern void *dynamic_cafs GDS_OPTIONAL(dyn_caf_list);
extern void *revertible_cafs GDS_OPTIONAL(revertible_caf_list);
extern void *nonmoving_weaks GDS_OPTIONAL(nonmoving_weak_ptr_list);
extern const uint64_t address_space[2] GDS_OPTIONAL(mblock_address_space);

static HsStablePtr *saved;
static size_t saved_count;

void ghcdebug_stub_save(void **pointers, size_t count)
{
    gds_lock();
    HsStablePtr *old = saved;
    size_t old_count = saved_count;
    saved = pointers;
    saved_count = count;
    gds_unlock();
    for (size_t i = 0; i < old_count; i++)
        hs_free_stable_ptr(old[i]);
    free(old);
}

static bool add_row(struct gds_table *table, uint64_t first, uint64_t second)
{
    if (!table->rows || table->count == table->room) {
        size_t room = gds_max(64, 2 * table->room);
        void *rows = realloc(table->rows, room * sizeof *table->rows);
        if (!rows)
            return false;
        table->rows = rows;
        table->room = room;
    }
    table->rows[table->count][0] = first;
    table->rows[table->count++][1] = second;
    return true;
}

static bool add_root(struct gds_heap *heap, enum gd_wire_root kind, const void *address)
{
    /* The lists of CAFs end in a bare tag. */
    return (uintptr_t)address <= TAG_MASK || address == END_TSO_QUEUE ||
           add_row(&heap->roots, kind, (uintptr_t)address);
}

static bool list_threads_and_weaks(struct gds_heap *heap)
{
    bool ok = true;
    /* The size of a generation depends on -threaded, so their array cannot be indexed. */
    for (const generation *gen = g0;; gen = gen->to) {
        ok &= add_root(heap, GD_WIRE_ROOT_THREADS, gen->threads);
        ok &= add_root(heap, GD_WIRE_ROOT_WEAKS, gen->weak_ptr_list);
        if (gen == oldest_gen)
            break;
    }
    /* Weak pointers made since the last collection. */
    for (size_t i = 0; i < gds_capability_count(); i++) {
        void *head;
        memcpy(&head, (char *)gds_capability(i) + gds_capability_weaks_offset, sizeof head);
        ok &= add_root(heap, GD_WIRE_ROOT_WEAKS, head);
    }
    return ok;
}

static bool is_nonmoving_weak(const struct gds_table *runs, uint64_t address)
{
    for (size_t i = 0; address % sizeof(StgWord) == 0 && i < runs->count; i++) {
        if (address - runs->rows[i][0] < runs->rows[i][1])
            return ((StgClosure *)address)->header.info == &stg_WEAK_info &&
                   Bdescr((StgPtr)address)->flags & BF_NONMOVING;
    }
    return false;
}

/* Later runtimes keep these on a list of their own between collections. In a shared runtime its
 * head has no name, but no other variable points at such a weak pointer. */
static bool list_nonmoving_weaks(struct gds_heap *heap)
{
    if (&nonmoving_weaks)
        return add_root(heap, GD_WIRE_ROOT_WEAKS, nonmoving_weaks);
    if (!RtsFlags.GcFlags.useNonmoving || __GLASGOW_HASKELL__ < 902)
        return true;
    struct gds_range data = gds_runtime_data();
    void *const *words = (void *)data.address;
    heap->lacks_weaks = data.size == 0;
    for (size_t i = 0; i < data.size / sizeof *words; i++) {
        void *word = __atomic_load_n(&words[i], __ATOMIC_RELAXED);
        if (is_nonmoving_weak(&heap->megablocks, (uintptr_t)word) &&
            !add_root(heap, GD_WIRE_ROOT_WEAKS, word))
            return false;
    }
    return true;
}

static bool list_cafs(struct gds_heap *heap)
{
    if (&dynamic_cafs && &revertible_cafs)
        return add_root(heap, GD_WIRE_ROOT_CAFS, dynamic_cafs) &&
               add_root(heap, GD_WIRE_ROOT_CAFS, revertible_cafs);
    heap->lacks_cafs = !&keeps_cafs || keeps_cafs;
    return true;
}

/* saveClosures is an unsafe call, so none is under way. */
static bool list_saved(struct gds_heap *heap)
{
    bool ok = true;
    for (size_t i = 0; ok && i < saved_count; i++)
        ok = add_root(heap, GD_WIRE_ROOT_SAVED, deRefStablePtr(saved[i]));
    return ok;
}

static bool list_megablocks(struct gds_table *runs)
{
    void *state = NULL;
    for (void *at = getFirstMBlock(&state); at; at = getNextMBlock(&state, at)) {
        uint64_t *last = runs->count ? runs->rows[runs->count - 1] : NULL;
        if (last && last[0] + last[1] == (uintptr_t)at)
            last[1] += MBLOCK_SIZE;
        else if (!add_row(runs, (uintptr_t)at, MBLOCK_SIZE))
            return false;
    }
    return true;
}

static bool list_unused(struct gds_table *unused, uint64_t at, uint64_t end)
{
    while (at < end) {
        const bdescr *group = FIRST_BDESCR(at);
        bool whole = group->blocks >= BLOCKS_PER_MBLOCK;
        uint64_t size = (whole ? BLOCKS_TO_MBLOCKS(group->blocks) : 1) * MBLOCK_SIZE;
        if (whole && group->free == (StgPtr)-1 && size <= end - at && !add_row(unused, at, size))
            return false;
        at += size;
    }
    return true;
}

/* A shared runtime hides its bounds before GHC 9.10. The nursery keeps its first megablock. */
static struct gds_range reservation(const struct gds_table *runs)
{
    if (address_space)
        return (struct gds_range){address_space[0], address_space[1] - address_space[0]};
    return (struct gds_range){runs->count ? runs->rows[0][0] : 0, runs->count ? USUAL_SPACE : 0};
}

bool gds_runtime_survey(struct gds_heap *heap)
{
    /* The table's size is private, but always a power of two. */
    size_t room = malloc_usable_size(stable_ptr_table) / sizeof(spEntry);
    heap->stable_pointers = (uintptr_t)stable_ptr_table;
    heap->stable_pointer_count = room ? UINT64_C(1) << (63 - __builtin_clzl(room)) : 0;

    bool ok = list_threads_and_weaks(heap) && list_cafs(heap) && list_saved(heap) &&
              list_megablocks(&heap->megablocks) && list_nonmoving_weaks(heap);
    heap->reserved = reservation(&heap->megablocks);
    for (size_t i = 0; ok && i < heap->megablocks.count; i++) {
        const uint64_t *run = heap->megablocks.rows[i];
        ok = list_unused(&heap->unused, run[0], run[0] + run[1]);
    }
    return ok;
}
