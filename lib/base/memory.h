/* Large buffers, and bits in arrays of words. */
#ifndef GD_BASE_MEMORY_H
#define GD_BASE_MEMORY_H

#include "base/error.h"

/* Zeroed pages, which take memory once touched and give it back when unmapped. malloc promises
 * neither, and the memory limit depends on both. */
struct ghcdebug_error *gd_map(size_t size, void *out_pointer);
/* NULL is allowed. */
void gd_unmap(void *pages, size_t size);

static inline bool gd_bit(const uint64_t *bits, uint64_t index)
{
    return bits[index / 64] >> (index % 64) & 1;
}

static inline void gd_set_bit(uint64_t *bits, uint64_t index)
{
    bits[index / 64] |= UINT64_C(1) << (index % 64);
}

static inline void gd_clear_bit(uint64_t *bits, uint64_t index)
{
    bits[index / 64] &= ~(UINT64_C(1) << (index % 64));
}

#endif
