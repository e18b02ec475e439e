#include "snapshot/read/sparse.h"

#include <glib.h>

#define GROUPS (GD_WINDOW_WORDS / 64)

struct gd_sparse_window {
    uint64_t present[GROUPS];
    uint32_t before[GROUPS]; /* How many words the earlier groups have. */
    uint64_t words[];
};

struct gd_sparse_window *gd_sparse_window_new(const uint8_t *window, uint64_t *room)
{
    size_t size = sizeof(struct gd_sparse_window);
    for (size_t i = 0; i < GD_WINDOW_WORDS; i++)
        size += gd_load64(window + i * GD_WORD) ? GD_WORD : 0;
    if (size > *room)
        return NULL;
    *room -= size;
    struct gd_sparse_window *sparse = g_malloc0(size);
    for (uint32_t i = 0, count = 0; i < GD_WINDOW_WORDS; i++) {
        uint64_t word = gd_load64(window + (size_t)i * GD_WORD);
        if (!word)
            continue;
        if (!sparse->present[i / 64])
            sparse->before[i / 64] = count;
        sparse->present[i / 64] |= UINT64_C(1) << i % 64;
        sparse->words[count++] = word;
    }
    return sparse;
}

void gd_sparse_window_read(const struct gd_sparse_window *sparse, size_t offset, uint8_t *into,
                           size_t size)
{
    for (size_t part; size; offset += part, into += part, size -= part) {
        size_t group = offset / GD_WORD / 64;
        uint64_t bits = sparse->present[group], bit = UINT64_C(1) << offset / GD_WORD % 64;
        size_t rank = sparse->before[group] + __builtin_popcountll(bits & (bit - 1));
        uint64_t word = bits & bit ? sparse->words[rank] : 0;
        part = MIN(size, GD_WORD - offset % GD_WORD);
        memcpy(into, (const uint8_t *)&word + offset % GD_WORD, part);
    }
}
