/* Decides from a running program's counters when its heap is worth a look. The counters include
 * garbage, so a look first counts what is live, and writes a snapshot only if that is enough. */
#ifndef GD_SNAPSHOT_WRITE_CONDITIONS_H
#define GD_SNAPSHOT_WRITE_CONDITIONS_H

#include "source/gauge.h"

/* Bytes, or a share of something. Neither if it was not asked for. */
struct gd_amount {
    uint64_t bytes;
    double share;
    const char *text; /* The condition as it was written. Borrowed. */
};

struct gd_conditions {
    bool peak;
    struct gd_amount live, rss, growth;
    bool saves_baseline; /* The first look for `growth` is a snapshot too. */

    /* What the readings have shown. */
    struct gd_reading reading;
    unsigned fresh;      /* For so many more readings a major collection has just ended. */
    uint64_t known_live; /* Exact when the generations held `known_used`. */
    uint64_t known_used;
    /* The most that they held at an urgent look: as a major collection began, and at any other. */
    uint64_t record_before_major, record_used;

    /* What the looks have found. */
    uint64_t baseline;            /* For `growth`. 0 until it is known. */
    uint64_t best;                /* The largest snapshot so far. */
    uint64_t live_met, rss_met;   /* At the last snapshot for each, or 0 once it has fallen back. */
    uint64_t patience_ns, due_ns; /* For a look that is not urgent. */
};

#define GD_NEVER_ENOUGH UINT64_MAX

struct gd_look {
    struct gd_reading reading;
    uint64_t least; /* The live bytes that make it a snapshot. */
    bool is_urgent;
    bool in_major; /* It begins during a major collection, and so sees the heap that this leaves. */
};

/* `when` is as in ghcdebug_snapshot_series_opts. */
struct ghcdebug_error *gd_conditions_parse(struct gd_conditions *conditions,
                                           const char *const *when);
/* Takes in a reading. True if there is to be a look now. */
bool gd_conditions_read(struct gd_conditions *conditions, const struct gd_reading *reading,
                        uint64_t now_ns, struct gd_look *out);
/* Takes in a reading during a look. True if it shows a moment that must not be missed for the
 * look's sake. */
bool gd_conditions_overtake(struct gd_conditions *conditions, struct gd_look *look,
                            const struct gd_reading *reading);
/* Takes in what a look found. Returns the text of the condition that is met, or NULL: then any
 * snapshot was for a peak, a coming overflow or a baseline. */
const char *gd_conditions_found(struct gd_conditions *conditions, const struct gd_look *look,
                                uint64_t live);
/* Puts off the next look that is not urgent. That is for longer after each one that is in vain. */
void gd_conditions_rest(struct gd_conditions *conditions, bool in_vain, uint64_t pause_ns,
                        uint64_t now_ns);
/* Whether +RTS -M is close enough for the counters to need frequent reading. */
bool gd_may_overflow(const struct gd_reading *reading);
/* Whether the heap is so large that +RTS -M may soon end the program. */
bool gd_near_overflow(const struct gd_reading *reading);

#endif
