/* The block table: kept in a packed form for listing, and as a bit per block for the walk. */
#include "base/memory.h"
#include "heap/parts.h"

#include <inttypes.h>

#define MOST_SPAN (UINT64_C(1) << 40)
#define MOST_COMPACT_GROUPS (1U << 22)

/* A small group that follows the one before it takes one word. Any other has `is_long` set, and
 * its address, size and fill in three more. */
union packed_block {
    struct {
        uint64_t flags : 8, generation : 16, is_long : 1, gap_blocks : 8, blocks : 8, used : 21;
    };
    uint64_t word;
};

struct loading {
    struct gd_blocks *blocks;
    GArray *windows;
    uint64_t end; /* Of the last group. */
};

static struct ghcdebug_error *keep(struct gd_queue *table, const struct ghcdebug_block *block,
                                   uint64_t gap)
{
    union packed_block packed = {.word = 0};
    packed.flags = block->flags;
    packed.generation = block->generation;
    if (gap < GD_MEGABLOCK && block->size < GD_MEGABLOCK) {
        packed.gap_blocks = gap / GD_BLOCK;
        packed.blocks = block->size / GD_BLOCK;
        packed.used = MIN(block->used, block->size);
        return gd_queue_push(table, packed.word);
    }
    packed.is_long = true;
    GD_TRY(gd_queue_push(table, packed.word));
    GD_TRY(gd_queue_push(table, block->address));
    GD_TRY(gd_queue_push(table, block->size));
    return gd_queue_push(table, MIN(block->used, block->size));
}

static void mark_in_use(GArray *windows, const struct ghcdebug_block *block)
{
    for (uint64_t address = block->address, end = address + block->size; address < end;) {
        uint64_t base = address - address % GD_MEGABLOCK;
        if (!windows->len ||
            g_array_index(windows, struct gd_window, windows->len - 1).address != base)
            g_array_append_vals(windows, &(struct gd_window){.address = base}, 1);
        struct gd_window *window = &g_array_index(windows, struct gd_window, windows->len - 1);
        bool whole = address == base && end - base >= GD_MEGABLOCK;
        if (whole) {
            memset(window->in_use, 0xff, sizeof window->in_use);
            memset(window->compact, block->flags & GHCDEBUG_BLOCK_COMPACT ? 0xff : 0,
                   sizeof window->compact);
        } else {
            gd_set_bit(window->in_use, gd_block_in_window(address));
            if (block->flags & GHCDEBUG_BLOCK_COMPACT)
                gd_set_bit(window->compact, gd_block_in_window(address));
            else if (block->flags & GHCDEBUG_BLOCK_PINNED)
                gd_set_bit(window->pinned, gd_block_in_window(address));
        }
        address += whole ? GD_MEGABLOCK : GD_BLOCK;
    }
}

static struct ghcdebug_error *add_block(void *context, const struct ghcdebug_block *block)
{
    struct loading *loading = context;
    struct gd_blocks *blocks = loading->blocks;
    if (block->address < MAX(loading->end, GD_MEGABLOCK) || block->address >= GD_ADDRESS_LIMIT ||
        !block->size || (block->address | block->size) % GD_BLOCK)
        return gd_error_at(GHCDEBUG_ERR_BAD_FILE, block->address,
                           "the block table is corrupt at 0x%" PRIx64, block->address);
    if (!loading->end)
        blocks->low = block->address - block->address % GD_MEGABLOCK;
    if (block->size > MOST_SPAN || block->address + block->size - blocks->low > MOST_SPAN)
        return gd_error(GHCDEBUG_ERR_LIMIT, "the heap is spread over more than the limit of 1 TiB");
    if (!blocks->table_failure)
        blocks->table_failure = keep(blocks->table, block, block->address - loading->end);
    loading->end = block->address + block->size;
    if (block->flags & GHCDEBUG_BLOCK_FREE)
        return NULL;
    if (block->flags & GHCDEBUG_BLOCK_COMPACT) {
        if (blocks->compact_groups->len == MOST_COMPACT_GROUPS)
            return gd_error(GHCDEBUG_ERR_LIMIT,
                            "compact regions have more than the limit of %u blocks",
                            MOST_COMPACT_GROUPS);
        g_array_append_vals(blocks->compact_groups, &(struct gd_range){block->address, block->size},
                            1);
    }
    blocks->bytes_in_use += block->size;
    mark_in_use(loading->windows, block);
    return NULL;
}

struct ghcdebug_error *gd_blocks_load(struct gd_blocks *blocks, struct gd_source *source)
{
    blocks->compact_groups = g_array_new(FALSE, FALSE, sizeof(struct gd_range));
    blocks->table = gd_queue_new(source->env->tmpdir);
    struct loading loading = {blocks, g_array_new(FALSE, FALSE, sizeof(struct gd_window)), 0};
    struct ghcdebug_error *err = source->ops->blocks(source, add_block, &loading);
    blocks->window_count = loading.windows->len;
    blocks->windows = (void *)g_array_free(loading.windows, FALSE);
    GD_TRY(err);
    uint64_t megablocks = (loading.end - blocks->low + GD_MEGABLOCK - 1) / GD_MEGABLOCK;
    blocks->span = megablocks * GD_MEGABLOCK;
    blocks->by_address = g_new0(uint32_t, megablocks);
    for (uint32_t i = 0; i < blocks->window_count; i++)
        blocks->by_address[(blocks->windows[i].address - blocks->low) / GD_MEGABLOCK] = i + 1;
    return NULL;
}

void gd_blocks_clear(struct gd_blocks *blocks)
{
    g_free(blocks->windows);
    g_free(blocks->by_address);
    g_clear_pointer(&blocks->compact_groups, g_array_unref);
    gd_queue_free(blocks->table);
    ghcdebug_error_free(blocks->table_failure);
}

/* Turns `block` into the group that follows it. */
static struct ghcdebug_error *unpack(struct gd_queue *table, uint64_t *index,
                                     struct ghcdebug_block *block)
{
    union packed_block packed;
    GD_TRY(gd_queue_peek(table, (*index)++, &packed.word));
    *block = (struct ghcdebug_block){
        .address = block->address + block->size + packed.gap_blocks * GD_BLOCK,
        .size = packed.blocks * GD_BLOCK,
        .used = packed.used,
        .flags = packed.flags,
        .generation = packed.generation,
    };
    if (!packed.is_long)
        return NULL;
    GD_TRY(gd_queue_peek(table, (*index)++, &block->address));
    GD_TRY(gd_queue_peek(table, (*index)++, &block->size));
    return gd_queue_peek(table, (*index)++, &block->used);
}

struct ghcdebug_error *ghcdebug_heap_blocks(struct ghcdebug_heap *heap, ghcdebug_block_fn *each,
                                            void *context)
{
    const struct ghcdebug_error *failure = heap->blocks.table_failure;
    if (failure)
        return ghcdebug_error_new(ghcdebug_error_code(failure), ghcdebug_error_message(failure));
    struct ghcdebug_block block = {0};
    for (uint64_t index = 0; index < gd_queue_length(heap->blocks.table);) {
        GD_TRY(unpack(heap->blocks.table, &index, &block));
        if (!each(context, &block))
            break;
    }
    return NULL;
}

uint32_t gd_heap_window_count(const struct ghcdebug_heap *heap)
{
    return heap->blocks.window_count;
}

uint64_t gd_heap_window_address(const struct ghcdebug_heap *heap, uint32_t window)
{
    return heap->blocks.windows[window].address;
}

uint32_t gd_heap_window_of(const struct ghcdebug_heap *heap, uint64_t address)
{
    return gd_blocks_window(&heap->blocks, address);
}

const struct gd_range *gd_heap_compact_groups(const struct ghcdebug_heap *heap, size_t *count)
{
    *count = heap->blocks.compact_groups->len;
    return (const void *)heap->blocks.compact_groups->data;
}
