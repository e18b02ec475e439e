/* Addresses move, so growth is told by sites: each is found again by its position. */
#ifndef GD_LEAKS_PAST_H
#define GD_LEAKS_PAST_H

#include "leaks/sites.h"

struct gd_past;

/* Sets each site's `change`: since the heap of `earlier`, or for a series since its first heap.
 * The sites point into `earlier` from then on. */
void gd_past_compare(struct gd_sites *sites, const struct gd_past *earlier, bool is_series);
/* What a later heap needs of these sites, once they are compared with `earlier`, if there is one.
 */
struct gd_past *gd_past_new(const struct gd_sites *sites, const struct gd_past *earlier,
                            bool is_series);
/* Whether a site has gone on growing through a series of three heaps or more, and did not just warm
 * up or jump. */
bool gd_past_is_steady(const struct gd_past *past, const struct gd_site *site);
void gd_past_free(struct gd_past *past);

#endif
