/* The keys of a census that need names: module, package, info table, source, cost centre, type. */
#ifndef GD_CENSUS_NAMED_KEYS_H
#define GD_CENSUS_NAMED_KEYS_H

#include "heap/heap.h"

#include <ghcdebug/census.h>

/* Refuses, before the walk, a key that this heap cannot give. */
struct ghcdebug_error *gd_check_named_key(struct ghcdebug_heap *heap, enum ghcdebug_by by);
/* The key of all closures with this record. Free it with g_free. */
struct ghcdebug_error *gd_key_of_info(struct ghcdebug_heap *heap, enum ghcdebug_by by,
                                      const struct gd_info *info, char **out);
/* The key of all closures with this cost-centre stack. Free it with g_free. */
struct ghcdebug_error *gd_key_of_cost_centre(struct ghcdebug_heap *heap, uint64_t stack,
                                             char **out);

#endif
