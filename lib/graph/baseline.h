/* Chooses the shapes to list: the largest, or those that grew most since an earlier heap. */
#ifndef GD_GRAPH_BASELINE_H
#define GD_GRAPH_BASELINE_H

#include "graph/shapes.h"

#include <ghcdebug/retainers.h>

struct gd_tally {
    uint64_t hash;
    uint64_t tail; /* See gd_shape_tail. 0 for a raw path. */
    int64_t size, growth;
    int32_t count, count_growth;
    uint32_t shape;
};

/* Of struct gd_tally. Without a baseline, a shape's growth is its size. */
GArray *gd_largest_shapes(const struct gd_shaping *shaping,
                          const struct ghcdebug_baseline *baseline, uint64_t limit);
struct ghcdebug_baseline *gd_baseline_new(const struct gd_shaping *shaping);

#endif
