/* Three passes: the block table says which blocks need their own count, the walk counts, and the
 * block table then says where the rest has gone. */
#include "base/memory.h"
#include "graph/visit.h"
#include "inspect/with_graph.h"
#include "rts/block.h"

#include <ghcdebug/memory.h>
#include <glib.h>
#include <stdatomic.h>

#define PARTS (GHCDEBUG_PART_RETURNED_OR_OUTSIDE + 1)
#define SPARSE_BYTES (GD_BLOCK / 4)
#define LEAST_LOSS_FOR_RETAINERS (256 * GD_KIB)
#define BIT_WORDS (GD_BLOCKS_PER_MEGABLOCK / 64)
/* A pinned block's tally is its live bytes, plus this for each survivor. */
#define ONE_SURVIVOR (UINT32_C(1) << 20)

static const struct ghcdebug_memory_portion part_texts[PARTS] = {
    {.name = "live", .meaning = "what a census counts"},
    {.name = "garbage", .meaning = "dead, and not yet collected"},
    {.name = "nursery", .meaning = "the allocation area (+RTS -A)"},
    {.name = "pinned-fragmentation", .meaning = "lost around pinned objects, such as ByteStrings"},
    {.name = "megablock-fragmentation", .meaning = "free blocks in megablocks that are in use"},
    {.name = "free", .meaning = "kept by the runtime for its next collections"},
    {.name = "overhead", .meaning = "block descriptors and the unfilled ends of blocks"},
    {.name = "returned", .meaning = "given back, but not yet taken by the kernel"},
    {.name = "not-resident", .meaning = "of the above: untouched, given back or swapped out"},
    {.name = "outside-heap", .meaning = "malloc and other C memory, code, OS thread stacks"},
    {.name = "returned-or-outside", .meaning = "freed heap or C memory; the target does not tell"},
};

/* Some of the blocks of one megablock. */
struct block_set {
    uint64_t address;
    uint64_t bits[BIT_WORDS];
};

struct ghcdebug_memory {
    struct ghcdebug_memory_overview summary;
    struct ghcdebug_memory_portion parts[PARTS];
    GArray *sparse; /* Of block_set, by rising address. */
    struct ghcdebug_retainers *retainers;
};

struct window {
    _Atomic uint32_t live;
    _Atomic uint32_t live_in_nursery;
    uint64_t nursery[BIT_WORDS];
    _Atomic uint32_t *pinned; /* A tally for each block, if any is pinned. */
};

struct audit {
    struct ghcdebug_heap *heap;
    struct ghcdebug_memory *memory;
    struct window *windows;
    int64_t sizes[PARTS];
    int64_t filled;       /* Of the blocks that hold neither the nursery nor pinned survivors. */
    int64_t live_apart;   /* In those that do. */
    uint64_t mapped, end; /* The bytes of all megablocks so far, and where they end. */
};

static size_t block_number(uint64_t address)
{
    return address % GD_MEGABLOCK / GD_BLOCK;
}

static struct window *window_at(const struct audit *audit, uint64_t address)
{
    uint32_t number = gd_heap_window_of(audit->heap, address);
    return number == GD_NO_WINDOW ? NULL : &audit->windows[number];
}

/* A pinned group of several blocks is one large object. */
static bool is_small_pinned(const struct ghcdebug_block *block)
{
    uint32_t kind = block->flags & (GHCDEBUG_BLOCK_PINNED | GHCDEBUG_BLOCK_FREE |
                                    GHCDEBUG_BLOCK_COMPACT | GHCDEBUG_BLOCK_NURSERY);
    return kind == GHCDEBUG_BLOCK_PINNED && block->size == GD_BLOCK;
}

static void add_live(const struct audit *audit, uint64_t address, uint64_t size)
{
    for (struct window *window; size && (window = window_at(audit, address));) {
        uint64_t here = MIN(size, GD_MEGABLOCK - address % GD_MEGABLOCK);
        atomic_fetch_add_explicit(&window->live, here, memory_order_relaxed);
        address += here;
        size -= here;
    }
}

static bool prepare_block(void *context, const struct ghcdebug_block *block)
{
    struct audit *audit = context;
    struct window *window = window_at(audit, block->address);
    if (!window || block->flags & GHCDEBUG_BLOCK_FREE)
        return true;
    if (is_small_pinned(block) && !window->pinned)
        window->pinned = g_malloc0_n(GD_BLOCKS_PER_MEGABLOCK, sizeof *window->pinned);
    if (block->flags & GHCDEBUG_BLOCK_COMPACT)
        add_live(audit, block->address, block->size);
    if (block->flags & GHCDEBUG_BLOCK_NURSERY)
        for (uint64_t at = 0; at < MIN(block->size, GD_MEGABLOCK); at += GD_BLOCK)
            gd_set_bit(window->nursery, block_number(block->address + at));
    return true;
}

static struct ghcdebug_error *count_closure(void *context, const struct ghcdebug_visit *visit)
{
    const struct audit *audit = context;
    uint64_t address = visit->closure.address, size = visit->closure.size;
    struct window *window = window_at(audit, address);
    enum ghcdebug_type type = visit->closure.info->type;
    if (!window || type == GHCDEBUG_COMPACT_NFDATA)
        return NULL;
    add_live(audit, address, size);
    if (gd_bit(window->nursery, block_number(address)))
        atomic_fetch_add_explicit(&window->live_in_nursery, size, memory_order_relaxed);
    else if (window->pinned && size <= GD_BLOCK)
        atomic_fetch_add_explicit(&window->pinned[block_number(address)], ONE_SURVIVOR + size,
                                  memory_order_relaxed);
    return NULL;
}

static size_t bucket(uint64_t live, uint64_t room)
{
    return live ? MIN((live * GHCDEBUG_BUCKETS - 1) / room, GHCDEBUG_BUCKETS - 1) : 0;
}

static void add_sparse(struct ghcdebug_memory *memory, uint64_t address)
{
    struct block_set fresh = {.address = address - address % GD_MEGABLOCK};
    GArray *sets = memory->sparse;
    if (!sets->len || g_array_index(sets, struct block_set, sets->len - 1).address != fresh.address)
        g_array_append_val(sets, fresh);
    gd_set_bit(g_array_index(sets, struct block_set, sets->len - 1).bits, block_number(address));
}

static void add_pinned(struct audit *audit, uint64_t address, uint32_t tally)
{
    struct ghcdebug_memory_overview *summary = &audit->memory->summary;
    uint64_t live = MIN(tally % ONE_SURVIVOR, GD_BLOCK);
    audit->live_apart += (int64_t)live;
    audit->sizes[GHCDEBUG_PART_PINNED] += (int64_t)(GD_BLOCK - live);
    summary->pinned_blocks[bucket(live, GD_BLOCK)]++;
    if (live > SPARSE_BYTES)
        return;
    summary->sparse_blocks++;
    summary->sparse_survivors += tally / ONE_SURVIVOR;
    summary->sparse_lost += GD_BLOCK - live;
    add_sparse(audit->memory, address);
}

static bool account_block(void *context, const struct ghcdebug_block *block)
{
    struct audit *audit = context;
    uint64_t start = MAX(block->address - block->address % GD_MEGABLOCK, audit->end);
    audit->end = (block->address + block->size + GD_MEGABLOCK - 1) & ~(GD_MEGABLOCK - 1);
    audit->mapped += audit->end - MIN(start, audit->end);

    const struct window *window = window_at(audit, block->address);
    uint32_t tally =
        window && is_small_pinned(block) ? window->pinned[block_number(block->address)] : 0;
    int64_t size = (int64_t)block->size;
    if (block->flags & GHCDEBUG_BLOCK_FREE)
        audit->sizes[window ? GHCDEBUG_PART_MEGABLOCK : GHCDEBUG_PART_FREE] += size;
    else if (block->flags & GHCDEBUG_BLOCK_NURSERY)
        audit->sizes[GHCDEBUG_PART_NURSERY] += size;
    else if (tally)
        add_pinned(audit, block->address, tally);
    else
        audit->filled += block->flags & GHCDEBUG_BLOCK_COMPACT ? size : (int64_t)block->used;
    return true;
}

static void account_heap(struct audit *audit)
{
    int64_t *sizes = audit->sizes;
    for (uint32_t i = 0; i < gd_heap_window_count(audit->heap); i++) {
        const struct window *window = &audit->windows[i];
        audit->memory->summary.megablocks[bucket(window->live, GD_MEGABLOCK)]++;
        sizes[GHCDEBUG_PART_NURSERY] -= window->live_in_nursery;
        audit->live_apart += window->live_in_nursery;
    }
    sizes[GHCDEBUG_PART_GARBAGE] =
        MAX(audit->filled + audit->live_apart - sizes[GHCDEBUG_PART_LIVE], 0);
    sizes[GHCDEBUG_PART_OVERHEAD] = (int64_t)audit->mapped;
    for (size_t part = 0; part < GHCDEBUG_PART_OVERHEAD; part++)
        sizes[GHCDEBUG_PART_OVERHEAD] -= sizes[part];
}

/* The kernel tells how much of the heap is resident, and not which of the parts. */
static void divide_resident(struct audit *audit, const struct ghcdebug_facts *facts,
                            bool has_returned)
{
    uint64_t reserved = MIN(facts->heap_rss, facts->rss);
    uint64_t resident = MIN(reserved, audit->mapped);
    reserved += MIN(facts->returned_rss, facts->rss - reserved);
    audit->sizes[GHCDEBUG_PART_NOT_RESIDENT] = (int64_t)resident - (int64_t)audit->mapped;
    audit->sizes[GHCDEBUG_PART_RETURNED] = (int64_t)(reserved - resident);
    if (has_returned)
        audit->sizes[GHCDEBUG_PART_OUTSIDE] = (int64_t)(facts->rss - reserved);
    else
        audit->sizes[GHCDEBUG_PART_RETURNED_OR_OUTSIDE] = (int64_t)(facts->rss - resident);
}

static void fill_parts(struct audit *audit)
{
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(audit->heap);
    struct ghcdebug_memory *memory = audit->memory;
    bool has_detail = !(facts->lacks & GHCDEBUG_LACKS_BLOCK_DETAIL);
    bool has_rss = has_detail && facts->rss && facts->heap_rss && facts->rss < GD_ADDRESS_LIMIT;
    bool has_returned = has_detail && !(facts->lacks & GHCDEBUG_LACKS_RETURNED);
    if (has_rss)
        divide_resident(audit, facts, has_returned);
    else
        audit->sizes[GHCDEBUG_PART_RETURNED] = (int64_t)MIN(facts->returned_rss, GD_ADDRESS_LIMIT);
    const bool known[PARTS] = {
        [GHCDEBUG_PART_LIVE] = true,
        [GHCDEBUG_PART_PINNED] = true,
        [GHCDEBUG_PART_RETURNED] = has_returned,
        [GHCDEBUG_PART_NOT_RESIDENT] = has_rss,
        [GHCDEBUG_PART_OUTSIDE] = has_rss && has_returned,
        [GHCDEBUG_PART_RETURNED_OR_OUTSIDE] = true,
    };
    for (size_t i = 0; i < PARTS; i++) {
        struct ghcdebug_memory_portion *part = &memory->parts[i];
        *part = part_texts[i];
        part->known = known[i] || (i < GHCDEBUG_PART_RETURNED && has_detail);
        part->size = part->known ? audit->sizes[i] : 0;
        memory->summary.total += part->size;
    }
    memory->summary.total_is_rss = has_rss;
}

static struct ghcdebug_error *take_audit(struct audit *audit, struct ghcdebug_graph *graph)
{
    struct gd_visited visited;
    GD_TRY(ghcdebug_heap_blocks(audit->heap, prepare_block, audit));
    GD_TRY(gd_visit_live(audit->heap, graph, NULL, GHCDEBUG_WALK_PARALLEL, count_closure, audit,
                         &visited));
    audit->sizes[GHCDEBUG_PART_LIVE] = visited.size;
    audit->memory->summary.complete = visited.complete;
    GD_TRY(ghcdebug_heap_blocks(audit->heap, account_block, audit));
    account_heap(audit);
    fill_parts(audit);
    return NULL;
}

static bool is_survivor(void *context, const struct ghcdebug_closure *closure)
{
    return ghcdebug_memory_is_sparse(context, closure->address);
}

static struct ghcdebug_error *find_retainers(struct ghcdebug_heap *heap,
                                             struct ghcdebug_memory *memory)
{
    struct ghcdebug_graph *graph;
    struct ghcdebug_retainers_opts opts = {
        .size = sizeof opts, .select = is_survivor, .context = memory, .limit = 5};
    GD_TRY(ghcdebug_heap_detach(heap));
    GD_TRY(ghcdebug_heap_graph(heap, &graph));
    struct ghcdebug_error *err = ghcdebug_graph_retainers(graph, &opts, &memory->retainers);
    ghcdebug_graph_free(graph);
    return err;
}

struct ghcdebug_error *gd_heap_memory(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                      const struct ghcdebug_memory_opts *opts,
                                      struct ghcdebug_memory **out)
{
    struct ghcdebug_memory_opts ours;
    GD_TRY(gd_copy_opts(&ours, sizeof ours, opts));
    if (ours.flags & ~(uint64_t)GHCDEBUG_MEMORY_KEEPERS)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown flags; this library is older than its caller");
    struct ghcdebug_memory *memory = g_new0(struct ghcdebug_memory, 1);
    memory->sparse = g_array_new(FALSE, FALSE, sizeof(struct block_set));
    uint32_t count = gd_heap_window_count(heap);
    struct audit audit = {.heap = heap, .memory = memory, .windows = g_new0(struct window, count)};
    struct ghcdebug_error *err = take_audit(&audit, graph);
    for (uint32_t i = 0; i < count; i++)
        g_free((void *)audit.windows[i].pinned);
    g_free(audit.windows);
    if (!err && ours.flags && memory->summary.sparse_lost >= LEAST_LOSS_FOR_RETAINERS)
        err = find_retainers(heap, memory);
    if (err)
        ghcdebug_memory_free(memory);
    else
        *out = memory;
    return err;
}

struct ghcdebug_error *ghcdebug_heap_memory(struct ghcdebug_heap *heap,
                                            const struct ghcdebug_memory_opts *opts,
                                            struct ghcdebug_memory **out)
{
    return gd_heap_memory(heap, NULL, opts, out);
}

const struct ghcdebug_memory_overview *ghcdebug_memory_summary(const struct ghcdebug_memory *memory)
{
    return &memory->summary;
}

const struct ghcdebug_memory_portion *ghcdebug_memory_part(const struct ghcdebug_memory *memory,
                                                           size_t index)
{
    bool is_divided = !memory->parts[GHCDEBUG_PART_RETURNED_OR_OUTSIDE].size;
    return index < PARTS - (size_t)is_divided ? &memory->parts[index] : NULL;
}

const struct ghcdebug_retainers *ghcdebug_memory_keepers(const struct ghcdebug_memory *memory)
{
    return memory->retainers;
}

static int compare_with_set(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key, start = ((const struct block_set *)element)->address;
    return address < start ? -1 : address - start >= GD_MEGABLOCK;
}

bool ghcdebug_memory_is_sparse(const struct ghcdebug_memory *memory, uint64_t address)
{
    const GArray *sets = memory->sparse;
    const struct block_set *set =
        sets->len ? bsearch(&address, sets->data, sets->len, sizeof *set, compare_with_set) : NULL;
    return set && gd_bit(set->bits, block_number(address));
}

void ghcdebug_memory_free(struct ghcdebug_memory *memory)
{
    if (!memory)
        return;
    g_array_unref(memory->sparse);
    ghcdebug_retainers_free(memory->retainers);
    g_free(memory);
}
