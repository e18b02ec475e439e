/* One radix sort over items of `width` words. It is inlined, so that the width is a constant. */
#include "base/sort.h"

#include <stdbool.h>
#include <stddef.h>

#define INLINE static inline __attribute__((always_inline))
#define DIGITS 256
#define FEW 32
#define WIDEST 3

INLINE bool is_less(const uint64_t *a, const uint64_t *b, size_t width)
{
    size_t word = 0;
    while (word + 1 < width && a[word] == b[word])
        word++;
    return a[word] < b[word];
}

INLINE void copy(uint64_t *to, const uint64_t *from, size_t width)
{
    for (size_t word = 0; word < width; word++)
        to[word] = from[word];
}

INLINE void insertion_sort(uint64_t *items, size_t count, size_t width)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t item[WIDEST], *at = items + i * width;
        copy(item, at, width);
        for (; at > items && is_less(item, at - width, width); at -= width)
            copy(at, at - width, width);
        copy(at, item, width);
    }
}

/* The highest eight bits in which the items differ. False if they are all equal. */
INLINE bool find_digit(const uint64_t *items, size_t count, size_t width, size_t *word, int *shift)
{
    for (*word = 0; *word < width; ++*word) {
        uint64_t differing = 0;
        for (size_t i = 1; i < count; i++)
            differing |= items[i * width + *word] ^ items[*word];
        if (differing) {
            *shift = differing < DIGITS ? 0 : 56 - __builtin_clzll(differing);
            return true;
        }
    }
    return false;
}

/* It recurses at most once for each byte of an item. */
INLINE void sort(uint64_t *items, size_t count, size_t width, void (*recurse)(uint64_t *, size_t))
{
    size_t word;
    int shift;
    if (count <= FEW || !find_digit(items, count, width, &word, &shift)) {
        insertion_sort(items, count, width);
        return;
    }
    size_t next[DIGITS], end[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        end[(items[i * width + word] >> shift) % DIGITS]++;
    for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
        next[digit] = start;
        start = end[digit] += start;
    }
    for (size_t digit = 0, start = 0; digit < DIGITS; start = end[digit++]) {
        while (next[digit] < end[digit]) {
            uint64_t item[WIDEST], *at = items + next[digit] * width;
            uint64_t *home = items + next[(at[word] >> shift) % DIGITS]++ * width;
            if (home == at)
                continue;
            copy(item, at, width);
            copy(at, home, width);
            copy(home, item, width);
        }
        if (end[digit] - start > 1)
            recurse(items + start * width, end[digit] - start);
    }
}

void gd_sort_addresses(uint64_t *addresses, size_t count)
{
    sort(addresses, count, 1, gd_sort_addresses);
}

void gd_sort_triples(uint64_t *triples, size_t count)
{
    sort(triples, count, 3, gd_sort_triples);
}

int gd_compare_addresses(const void *a, const void *b)
{
    return is_less(b, a, 1) - is_less(a, b, 1);
}
