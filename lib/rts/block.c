#include "rts/block.h"

#include "base/cursor.h"

/* rts/storage/Block.h */
enum {
    BF_EVACUATED = 1,
    BF_LARGE = 2,
    BF_PINNED = 4,
    BF_COMPACT = 512,
    BF_NONMOVING = 1024,
};
#define FREE_MARK UINT64_MAX

uint32_t gd_block_flags(uint16_t flags)
{
    return (flags & BF_LARGE ? GHCDEBUG_BLOCK_LARGE : 0) |
           (flags & BF_PINNED ? GHCDEBUG_BLOCK_PINNED : 0) |
           (flags & BF_COMPACT ? GHCDEBUG_BLOCK_COMPACT : 0) |
           (flags & BF_NONMOVING ? GHCDEBUG_BLOCK_NONMOVING : 0);
}

static struct ghcdebug_block parse_group(const struct gd_layout *layout, const uint8_t *descriptor)
{
    struct ghcdebug_block group = {
        .address = gd_load64(descriptor),
        .size = gd_load32(descriptor + layout->bdescr_blocks) * GD_BLOCK,
    };
    uint64_t fill = gd_load64(descriptor + layout->bdescr_free);
    if (fill == FREE_MARK) {
        group.flags = GHCDEBUG_BLOCK_FREE;
        return group;
    }
    /* The runtime's own blocks, such as its remembered sets, have no generation and stale flags. */
    if (gd_load64(descriptor + layout->bdescr_gen)) {
        uint16_t flags = (uint16_t)gd_load32(descriptor + layout->bdescr_flags);
        group.flags = gd_block_flags(flags);
        group.generation = (uint16_t)gd_load32(descriptor + layout->bdescr_gen_no);
        if (!group.generation && !group.flags && !(flags & BF_EVACUATED))
            group.flags = GHCDEBUG_BLOCK_NURSERY;
    }
    /* A non-moving segment keeps other data in place of its fill level. */
    bool is_segment = group.flags == GHCDEBUG_BLOCK_NONMOVING;
    group.used =
        !is_segment && fill - group.address <= group.size ? fill - group.address : group.size;
    return group;
}

size_t gd_parse_megablock(const struct gd_layout *layout, uint64_t base, const uint8_t *descriptors,
                          struct ghcdebug_block groups[GD_BLOCKS_PER_MEGABLOCK])
{
    size_t count = 0;
    for (uint64_t offset = GD_DESCRIPTORS_SIZE; offset < GD_MEGABLOCK;) {
        struct ghcdebug_block group =
            parse_group(layout, descriptors + offset / GD_BLOCK * GD_BDESCR_SIZE);
        uint64_t end = offset + group.size;
        bool whole_megablocks = count == 0 && end % GD_MEGABLOCK == 0;
        if (group.address != base + offset || !group.size ||
            (end > GD_MEGABLOCK && !whole_megablocks))
            return 0;
        groups[count++] = group;
        offset = end;
    }
    return count;
}
