/* A reader's insides, so that inner loops can look at its pinned windows without a call. */
#ifndef GD_HEAP_READER_H
#define GD_HEAP_READER_H

#include "heap/parts.h"
#include "rts/decode.h"

#define GD_READER_PINS 4
#define GD_READER_LINES 2
#define GD_READER_INFOS 1024
#define GD_READER_STATICS 512

struct gd_known_info {
    uint64_t pointer;
    const struct gd_info *info; /* NULL in an empty entry. */
    struct gd_outline outline;
};

/* A few bytes of a window that was not worth loading. */
struct gd_line {
    uint64_t address;
    size_t size;
    uint8_t bytes[GD_PAGE];
};

struct ghcdebug_reader {
    struct gd_access access;
    struct ghcdebug_heap *heap;
    /* The first is kept for gd_reader_load. */
    struct gd_pane *pins[GD_READER_PINS];
    struct gd_pane partial; /* Its own, for gd_reader_load_blocks. */
    unsigned next_pin, next_line;
    struct gd_line lines[GD_READER_LINES];
    struct gd_known_info infos[GD_READER_INFOS];
    struct ghcdebug_closure statics[GD_READER_STATICS];
};

/* Pins a window until the next call of these three. */
struct ghcdebug_error *gd_reader_load(struct ghcdebug_reader *reader, uint32_t window,
                                      const struct gd_pane **out);
/* Likewise, but reads only the wanted blocks, and adds them to those of earlier calls for it. */
struct ghcdebug_error *gd_reader_load_blocks(struct ghcdebug_reader *reader, uint32_t window,
                                             const uint64_t *wanted, bool wasteful,
                                             const struct gd_pane **out);
void gd_reader_let_go(struct ghcdebug_reader *reader);

/* Up to a block of bytes if they are in a pinned window, or else NULL. Valid until the next read.
 */
static inline const uint8_t *gd_reader_peek(const struct ghcdebug_reader *reader, uint64_t address,
                                            size_t size)
{
    for (unsigned i = 0; i < GD_READER_PINS; i++) {
        const struct gd_pane *pane = reader->pins[i];
        if (pane && address - pane->address < GD_MEGABLOCK) {
            uint64_t offset = address - pane->address;
            if (pane->blocks[offset / GD_BLOCK] && pane->blocks[(offset + size - 1) / GD_BLOCK])
                return pane->bytes + offset;
        }
    }
    return NULL;
}

/* Likewise for the whole block that starts at `address`, which may also have been read by itself.
 */
const uint8_t *gd_reader_peek_block(const struct ghcdebug_reader *reader, uint64_t address);

static inline size_t gd_hash_pointer(uint64_t pointer, size_t table_size)
{
    return (uint32_t)(pointer * UINT64_C(0x9e3779b97f4a7c15) >> 40) % table_size;
}

/* The record for an info pointer if this reader has met it lately, or else NULL. */
static inline const struct gd_known_info *gd_reader_known_info(const struct ghcdebug_reader *reader,
                                                               uint64_t pointer)
{
    const struct gd_known_info *known = &reader->infos[gd_hash_pointer(pointer, GD_READER_INFOS)];
    return known->pointer == pointer && known->info ? known : NULL;
}

/* The COMPACT_NFDATA of the region that an address is in, or the address itself outside any. */
struct ghcdebug_error *gd_read_compact_owner(struct ghcdebug_reader *reader, uint64_t address,
                                             uint64_t *out);

#endif
