/* In place and in linear time. qsort would take a copy, outside the memory limit, and with it
 * sorting was the largest cost of finding duplicates. */
#ifndef GD_BASE_SORT_H
#define GD_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

void gd_sort_addresses(uint64_t *addresses, size_t count);
/* Items of three words each, ordered by their words in turn. */
void gd_sort_triples(uint64_t *triples, size_t count);

/* For g_array_sort and bsearch, of addresses and of structs that begin with one. */
int gd_compare_addresses(const void *a, const void *b);

#endif
