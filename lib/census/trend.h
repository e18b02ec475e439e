/* Tells growth that goes on from a warm-up, a sawtooth or a spike. */
#ifndef GD_CENSUS_TREND_H
#define GD_CENSUS_TREND_H

#include <stddef.h>
#include <stdint.h>

struct gd_trend_point {
    double time; /* It never decreases. */
    int64_t size;
};

/* How much the size grew over the run, at the pace of its second half: the first half may be
 * warm-up. It is never more than the size really rose. A steady rise gives the last size less the
 * first, and so do two points. A fall at the very end does not undo the growth before it. */
int64_t gd_trend_growth(const struct gd_trend_point *points, size_t count);

#endif
