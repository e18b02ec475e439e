/* The samples of a profile, however many, in bounded memory and as the text that the chart reads.
 *
 * A point is a real sample, never an average. Past one bound, old points are cut down to their
 * largest keys; past another they are dropped. Both are spread evenly over time. */
#ifndef GD_REPORT_EXPORT_HISTORY_H
#define GD_REPORT_EXPORT_HISTORY_H

#include "base/error.h"

#include <glib.h>

#define GD_HISTORY_POINTS 2000     /* Most points. */
#define GD_HISTORY_POINT_KEYS 5000 /* Most keys of one point. */

struct gd_history;

struct gd_point {
    double time;
    uint64_t total; /* Of all its keys, listed or not. */
    uint64_t rss;
    uint64_t run;    /* It changes when the program restarts. */
    uint64_t missed; /* Not 0 if the census was incomplete. */
};

struct gd_key_size {
    const char *key;
    uint64_t size;
};

struct gd_history *gd_history_new(void);
/* `sizes` are largest first, and at most GD_HISTORY_POINT_KEYS. */
void gd_history_add(struct gd_history *history, const struct gd_point *point,
                    const struct gd_key_size *sizes, size_t count);
/* Appends the JSON members "keys" and "points". A point is
 * [time, total, rss, run, missed, key, size, key, size, ...], where a key is an index. */
void gd_history_append(const struct gd_history *history, GString *out);
/* Adds the points of an object with those members, and tells its "samples". False if it is not
 * that, or has no point. */
bool gd_history_load(struct gd_history *history, const char *json, uint64_t *samples,
                     double *last_time);
void gd_history_free(struct gd_history *history);

#endif
