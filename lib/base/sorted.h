/* Records that are added in any order and then read in order. What does not fit in the memory given
 * waits in temporary files. For one thread at a time. */
#ifndef GD_BASE_SORTED_H
#define GD_BASE_SORTED_H

#include "base/error.h"

/* Ordered by its fields in turn. */
struct gd_triple {
    uint64_t key, first, second;
};

struct gd_sorted;

struct gd_sorted *gd_sorted_new(const char *tmpdir, uint64_t memory);
struct ghcdebug_error *gd_sorted_add(struct gd_sorted *sorted, struct gd_triple record);
/* Ends the adding, and allows the reading. */
struct ghcdebug_error *gd_sorted_finish(struct gd_sorted *sorted);
/* Likewise, for a reader that gets each record in turn. That reading then does the long work. */
struct ghcdebug_error *gd_sorted_finish_for_one_pass(struct gd_sorted *sorted);
uint64_t gd_sorted_count(const struct gd_sorted *sorted);
/* The bytes that it holds in memory. */
uint64_t gd_sorted_memory(const struct gd_sorted *sorted);
struct ghcdebug_error *gd_sorted_get(struct gd_sorted *sorted, uint64_t index,
                                     struct gd_triple *out);
/* How many records have a key of at most `key`. */
struct ghcdebug_error *gd_sorted_rank(struct gd_sorted *sorted, uint64_t key, uint64_t *out);
void gd_sorted_free(struct gd_sorted *sorted);

#endif
