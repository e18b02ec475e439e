#include "census/trend.h"

#include <glib.h>

/* A size counts once it has lasted for this part of the run. */
#define LASTING_PARTS 20
#define LEAST_POINTS_TO_IGNORE_ONE 6

/* The most that a size exceeds an earlier one, and the size halfway up that rise. */
static int64_t largest_rise(const struct gd_trend_point *points, size_t count, int64_t *halfway)
{
    int64_t lowest = *halfway = points[0].size, rise = 0;
    for (size_t i = 1; i < count; i++) {
        lowest = MIN(lowest, points[i].size);
        if (points[i].size - lowest > rise) {
            rise = points[i].size - lowest;
            *halfway = lowest + rise / 2;
        }
    }
    return rise;
}

/* A program that lets go of its data on the way out has leaked all the same. A fall in the first
 * half is the end of a warm-up. */
static size_t count_before_fall(const struct gd_trend_point *points, size_t count, int64_t halfway)
{
    size_t kept = count;
    while (points[kept - 1].size < halfway)
        kept--;
    return 2 * kept >= count ? kept : count;
}

/* The highest size that lasted for `width` points, from a point between `first` and `last`. */
static int64_t lasting_peak(const struct gd_trend_point *points, size_t first, size_t last,
                            size_t width)
{
    int64_t peak = 0;
    for (size_t start = first; start <= last; start++) {
        int64_t floor = points[start].size;
        for (size_t i = 1; i < width; i++)
            floor = MIN(floor, points[start + i].size);
        peak = MAX(peak, floor);
    }
    return peak;
}

int64_t gd_trend_growth(const struct gd_trend_point *points, size_t count)
{
    int64_t halfway, rise = count ? largest_rise(points, count, &halfway) : 0;
    if (!rise)
        return 0;
    count = count_before_fall(points, count, halfway);
    size_t width = count < LEAST_POINTS_TO_IGNORE_ONE ? 1 : MAX(2, count / LASTING_PARTS);
    size_t last = count - width, middle = 0;
    double span = points[count - 1].time - points[0].time;
    /* On an even grid the middle point may be a little late. */
    while (middle + 1 < last && points[middle + 1].time - points[0].time <= span * 0.51)
        middle++;
    /* The second quarter has the top of a sawtooth, but not the peak of a start-up. */
    int64_t gain = lasting_peak(points, middle + 1, last, width) -
                   lasting_peak(points, (middle + 1) / 2, middle, width);
    double judged = points[last].time - points[middle].time;
    double growth = (double)gain * (judged > 0 ? span / judged : 1);
    return (int64_t)CLAMP(growth + 0.5, 0, (double)rise);
}
