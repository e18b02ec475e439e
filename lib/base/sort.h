#ifndef GD_BASE_SORT_H
#define GD_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

/* In place and in linear time. qsort would take a copy, outside the memory limit. */
void gd_sort_addresses(uint64_t *addresses, size_t count);

#endif
