#include "source/ghc_debug/groups.h"

#include "rts/block.h"

#define RESERVED_HEAP (UINT64_C(1) << 40)

/* A block's byte is 0 if it is not in the table. Its low bits are ghcdebug_block_flag bits. */
enum {
    FLAGS = GHCDEBUG_BLOCK_LARGE | GHCDEBUG_BLOCK_PINNED | GHCDEBUG_BLOCK_COMPACT |
            GHCDEBUG_BLOCK_NONMOVING,
    LISTED = 32,
    WHOLE = 64,
    CONTINUES = 128,
};

static uint8_t *find(struct gd_groups *groups, uint64_t address)
{
    uint64_t number = address / GD_MEGABLOCK;
    if (!groups->last || groups->last_number != number) {
        groups->last = g_hash_table_lookup(groups->megablocks, GSIZE_TO_POINTER(number));
        groups->last_number = number;
    }
    return groups->last ? groups->last + address % GD_MEGABLOCK / GD_BLOCK : NULL;
}

static void set(struct gd_groups *groups, uint64_t address, uint64_t size, uint8_t state)
{
    for (uint64_t at = address - address % GD_BLOCK; at < address + size; at += GD_BLOCK) {
        if (!find(groups, at))
            g_hash_table_insert(groups->megablocks, GSIZE_TO_POINTER(at / GD_MEGABLOCK),
                                g_malloc0(GD_BLOCKS_PER_MEGABLOCK));
        uint8_t *block = find(groups, at);
        if (!(*block & WHOLE))
            *block = state | (at > address ? CONTINUES : *block & CONTINUES);
    }
}

void gd_groups_add(struct gd_groups *groups, uint64_t address, uint64_t size, uint32_t flags)
{
    uint64_t megablock = address - address % GD_MEGABLOCK;
    if (size && (!groups->lowest || megablock < groups->lowest))
        groups->lowest = megablock;
    set(groups, address, size, (uint8_t)(LISTED | WHOLE | (flags & FLAGS)));
}

bool gd_groups_in_heap(const struct gd_groups *groups, uint64_t address)
{
    return groups->lowest && address - groups->lowest < RESERVED_HEAP;
}

void gd_groups_cover(struct gd_groups *groups, uint64_t address, uint64_t size)
{
    if (gd_groups_in_heap(groups, address))
        set(groups, address, size, LISTED);
}

bool gd_groups_have(struct gd_groups *groups, uint64_t address)
{
    const uint8_t *block = find(groups, address);
    return block && *block & WHOLE;
}

bool gd_groups_compact(struct gd_groups *groups, uint64_t address)
{
    const uint8_t *block = find(groups, address);
    return block && *block & GHCDEBUG_BLOCK_COMPACT;
}

static int by_number(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

struct ghcdebug_error *gd_groups_list(struct gd_groups *groups, gd_block_fn *each, void *context)
{
    g_autoptr(GList) numbers = g_list_sort(g_hash_table_get_keys(groups->megablocks), by_number);
    struct ghcdebug_block group = {0};
    for (const GList *number = numbers; number; number = number->next) {
        const uint8_t *blocks = g_hash_table_lookup(groups->megablocks, number->data);
        for (size_t i = 0; i < GD_BLOCKS_PER_MEGABLOCK; i++) {
            uint64_t address = GPOINTER_TO_SIZE(number->data) * GD_MEGABLOCK + i * GD_BLOCK;
            if (blocks[i] & CONTINUES && group.size && group.address + group.size == address) {
                group.used = group.size += GD_BLOCK;
            } else if (blocks[i]) {
                GD_TRY(group.size ? each(context, &group) : NULL);
                group = (struct ghcdebug_block){address, GD_BLOCK, GD_BLOCK, blocks[i] & FLAGS, 0};
            }
        }
    }
    return group.size ? each(context, &group) : NULL;
}
