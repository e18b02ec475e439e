/* Block descriptors. */
#ifndef GD_RTS_BLOCK_H
#define GD_RTS_BLOCK_H

#include "rts/layout.h"

#include <ghcdebug/heap.h>

#define GD_BLOCKS_PER_MEGABLOCK 256
/* Each group of a compact region has the address of its COMPACT_NFDATA this far in. */
#define GD_COMPACT_OWNER_OFFSET GD_WORD

/* The ghcdebug_block_flag bits for the flags of a descriptor. */
uint32_t gd_block_flags(uint16_t runtime_flags);

/* Parses the first GD_DESCRIPTORS_SIZE bytes of the megablock at `base`, and returns how many
 * groups begin in it. A group may run on into later megablocks, which then have no descriptors.
 * Returns 0 if the bytes are not descriptors. */
size_t gd_parse_megablock(const struct gd_layout *layout, uint64_t base, const uint8_t *descriptors,
                          struct ghcdebug_block groups[GD_BLOCKS_PER_MEGABLOCK]);

#endif
