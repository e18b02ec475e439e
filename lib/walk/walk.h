/* The walk as the layers to the right use it. */
#ifndef GD_WALK_WALK_H
#define GD_WALK_WALK_H

#include "heap/heap.h"
#include "rts/decode.h"

#include <ghcdebug/census.h>

/* The addresses that a walk reached, indirections and static closures included. */
struct gd_live;

#define GD_LIVE_WORDS (GD_MEGABLOCK / GD_WORD / 64)
/* Bit i of `bits` is set if a closure that was reached starts at word i of the window. Of a compact
 * region only its COMPACT_NFDATA is. Safe from any thread. */
struct ghcdebug_error *gd_live_window(struct gd_live *live, uint32_t window,
                                      uint64_t bits[GD_LIVE_WORDS]);
/* One of those bits. */
struct ghcdebug_error *gd_live_has(struct gd_live *live, uint32_t window, uint64_t address,
                                   bool *out);
/* By rising address. */
const uint64_t *gd_live_statics(const struct gd_live *live, size_t *count);
/* It holds up to half of the memory limit until then. */
void gd_live_free(struct gd_live *live);

struct gd_walk_result {
    struct ghcdebug_stats *by_info; /* What was visited, by the `index` of its info record. */
    uint32_t info_count;
    uint64_t missed;
    struct ghcdebug_error *problem; /* The first of those missed. */
    struct gd_live *live;           /* To keep it, take it and leave NULL. */
};

/* `visit` may be NULL. Succeeds even if closures were missed. */
struct ghcdebug_error *gd_walk(struct ghcdebug_heap *heap, const struct ghcdebug_walk_opts *opts,
                               ghcdebug_visit_fn *visit, void *context, struct gd_walk_result *out);

/* A closure that lies in one pane, with all its pointers in a row. */
struct gd_simple {
    const struct ghcdebug_info *info;
    uint32_t offset;
    struct gd_outline outline;
};

struct gd_batch {
    struct ghcdebug_reader *reader;
    unsigned worker;
    const struct gd_pane *pane;
    const struct gd_simple *closures;
    size_t count;
};

/* An error ends the walk. */
typedef struct ghcdebug_error *gd_batch_fn(void *context, const struct gd_batch *batch);

/* A faster gd_walk, for a visitor that reads nothing of pinned byte arrays. Most closures come in
 * batches, and only the rest go to `visit`. */
struct ghcdebug_error *gd_walk_structure(struct ghcdebug_heap *heap,
                                         const struct ghcdebug_walk_opts *opts,
                                         ghcdebug_visit_fn *visit, gd_batch_fn *visit_batch,
                                         void *context, struct gd_walk_result *out);
void gd_walk_result_clear(struct gd_walk_result *result);

/* For work that takes several walks, or waits for a reader: detaches the heap if its program is
 * held only for want of memory. */
struct ghcdebug_error *gd_end_forced_hold(struct ghcdebug_heap *heap);

#endif
