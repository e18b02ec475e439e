/* A census while it is being made. */
#ifndef GD_CENSUS_CENSUS_H
#define GD_CENSUS_CENSUS_H

#include "walk/walk.h"

#include <glib.h>

struct ghcdebug_census {
    GHashTable *by_key; /* Owns the entries. */
    GPtrArray *sorted;  /* NULL after a change. */
    struct ghcdebug_summary summary;
    struct ghcdebug_facts facts;
    size_t value_size;
    ghcdebug_merge_fn *merge;
    void *context;
};

/* Adds to the entry for `entry->key`, copying what it keeps. `value` and `parts` may be NULL. */
void gd_census_put(struct ghcdebug_census *census, const struct ghcdebug_entry *entry);
void gd_census_set_facts(struct ghcdebug_census *census, const struct ghcdebug_facts *facts);
void gd_census_add_missed(struct ghcdebug_census *census, uint64_t missed, const char *problem);

/* The two kinds of census that look at each closure. Each fills in `census` and `result`. */
struct ghcdebug_error *gd_take_custom(struct ghcdebug_heap *heap,
                                      const struct ghcdebug_walk_opts *walk,
                                      ghcdebug_classify_fn *classify, void *context,
                                      struct ghcdebug_census *census,
                                      struct gd_walk_result *result);
struct ghcdebug_error *gd_take_two_level(struct ghcdebug_heap *heap,
                                         const struct ghcdebug_walk_opts *walk,
                                         struct ghcdebug_census *census,
                                         struct gd_walk_result *result);

#endif
