/* Takes ticks at a steady rate, on a thread of its own, in shifts between which the caller may
 * refresh the process. A thread is traced only for its own tick, and never while it sleeps. */
#ifndef GD_SAMPLER_TICKER_H
#define GD_SAMPLER_TICKER_H

#include "sampler/probe.h"

struct gd_ticker;

struct gd_ticker *gd_ticker_new(struct gd_subject *subject, uint64_t period_ns);
void gd_ticker_free(struct gd_ticker *ticker);

/* The shift takes no tick after `deadline_ns`, by gd_monotonic_ns. */
struct ghcdebug_error *gd_ticker_start(struct gd_ticker *ticker, uint64_t deadline_ns);
/* Gives the shift's struct gd_tick, in an array that owns them. No thread is traced any more. */
GArray *gd_ticker_stop(struct gd_ticker *ticker);

/* These two are for between shifts. How many turns came too late to be taken. */
uint64_t gd_ticker_skipped(const struct gd_ticker *ticker);
/* Hands over the reason why no thread could be stopped, if that has been so for this long. */
struct ghcdebug_error *gd_ticker_failure(struct gd_ticker *ticker, uint64_t lasting_ns);

#endif
