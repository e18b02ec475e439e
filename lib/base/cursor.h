/* Bounds-checked reading of untrusted bytes. Past the end every read gives zeros and sets
 * `overrun`, so a parser checks once after a group of reads. */
#ifndef GD_BASE_CURSOR_H
#define GD_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct gd_cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline uint64_t gd_load64(const void *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint32_t gd_load32(const void *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *gd_take(struct gd_cursor *cursor, uint64_t size)
{
    if (cursor->overrun || size > cursor->left) {
        cursor->overrun = true;
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return bytes;
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t gd_take_le(struct gd_cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = gd_take(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* A big-endian number of 1 to 8 bytes. */
static inline uint64_t gd_take_be(struct gd_cursor *cursor, size_t size)
{
    return __builtin_bswap64(gd_take_le(cursor, size)) >> (64 - 8 * size);
}

#endif
