/* A budget is a sink that makes a memory test of a profile. */
#ifndef GHCDEBUG_BUDGET_H
#define GHCDEBUG_BUDGET_H

#include <ghcdebug/sink.h>

struct ghcdebug_budget;

enum ghcdebug_budget_kind {
    GHCDEBUG_BUDGET_SIZE = 0,   /**< Bounds the largest sample. */
    GHCDEBUG_BUDGET_GROWTH = 1, /**< Bounds the growth that goes on after a warm-up. */
};

/** `text` is "SIZE", for the whole heap, or "GLOB=SIZE", for the sum of the keys that match.
 * A glob is matched as by GHCDEBUG_FILTER_KEY: "Main.Rec" will do for "main:Main.Rec". */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_budget_new(enum ghcdebug_budget_kind kind, const char *text, struct ghcdebug_budget **out);
/** Belongs to the budget: give it samples, but do not close it. */
GHCDEBUG_API struct ghcdebug_sink *ghcdebug_budget_sink(struct ghcdebug_budget *budget);

struct ghcdebug_verdict {
    const char *glob; /**< NULL for the whole heap. */
    int64_t limit;    /**< Bytes. */
    int64_t used;     /**< The bytes that are held against the limit. */
    double time;      /**< Of the sample that gave `used`. */
    uint64_t samples;
    bool matched; /**< Some key of some sample matched. */
    bool exceeded;
};

/** Follows the samples so far. Valid until the budget is freed. */
GHCDEBUG_API const struct ghcdebug_verdict *
ghcdebug_budget_verdict(const struct ghcdebug_budget *budget);
/** Why a budget that is not exceeded has not passed either, or NULL if it has: the program was
 * killed, a sample was skipped, no key matched, and so on. Ask when the profile has ended. */
GHCDEBUG_API const char *ghcdebug_budget_unchecked(const struct ghcdebug_budget *budget);
GHCDEBUG_API void ghcdebug_budget_free(struct ghcdebug_budget *budget);

#endif
