#include "base/sort.h"

#define DIGIT_BITS 8
#define BUCKETS (1U << DIGIT_BITS)
#define FEW 32

static void insertion_sort(uint64_t *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t value = values[i];
        size_t at = i;
        for (; at && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

/* A radix sort from the highest digit that differs, so it recurses at most eight deep. */
void gd_sort_addresses(uint64_t *addresses, size_t count)
{
    if (count <= FEW) {
        insertion_sort(addresses, count);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= addresses[i] ^ addresses[0];
    if (!differing)
        return;
    int width = 64 - __builtin_clzll(differing),
        shift = width > DIGIT_BITS ? width - DIGIT_BITS : 0;

    size_t next[BUCKETS], end[BUCKETS] = {0};
    for (size_t i = 0; i < count; i++)
        end[(addresses[i] >> shift) % BUCKETS]++;
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; bucket++) {
        next[bucket] = start;
        start = end[bucket] += start;
    }
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; start = end[bucket++]) {
        while (next[bucket] < end[bucket]) {
            uint64_t value = addresses[next[bucket]];
            size_t home = next[(value >> shift) % BUCKETS]++;
            if ((value >> shift) % BUCKETS != bucket) {
                addresses[next[bucket]] = addresses[home];
                addresses[home] = value;
            }
        }
        gd_sort_addresses(addresses + start, end[bucket] - start);
    }
}
