/* Gathers the candidates for `duplicates`. Each becomes a record of its fingerprint, size and
 * address, so that sorting brings the equal ones together. A closure's bytes count in one record at
 * most, so the wasted bytes add up. */
#ifndef GD_INSPECT_COPIES_H
#define GD_INSPECT_COPIES_H

#include "base/sorted.h"
#include "graph/visit.h"
#include "inspect/fingerprint.h"

#include <ghcdebug/duplicates.h>

#define GD_COPY_SIZE_MASK ((UINT64_C(1) << 40) - 1)
#define GD_MEETING_PLACES (UINT64_C(1) << 17)

struct gd_copies {
    struct ghcdebug_heap *heap;
    struct ghcdebug_reader *reader; /* Its own. */
    struct gd_visited visited;
    struct gd_column *large;                     /* See gd_find_large_values. May be NULL. */
    struct ghcdebug_duplicates_overview summary; /* Only `live` and `complete`. */
    struct gd_sorted *values;                    /* The result. */
    GArray *cache;                               /* For gd_fingerprint_closure. */
    struct gd_sorted *arrays;
    uint64_t *meeting; /* Sightings that wait to cancel out. Most do, and are never sorted. */
    struct gd_sorted *sightings, *starts, *shared;
};

static inline struct gd_triple gd_copy_record(struct gd_fingerprint print, uint64_t size,
                                              uint64_t address)
{
    uint64_t rest = (print.high & ~GD_COPY_SIZE_MASK) | (size & GD_COPY_SIZE_MASK);
    return (struct gd_triple){print.low, rest, address};
}

void gd_copies_init(struct gd_copies *copies, struct ghcdebug_heap *heap);
/* The graph may be NULL. */
struct ghcdebug_error *gd_copies_gather(struct gd_copies *copies, struct ghcdebug_graph *graph);
void gd_copies_clear(struct gd_copies *copies);

/* Now and then, reports the progress of a pass over `all`. */
struct ghcdebug_error *gd_copies_pace(const struct gd_copies *copies, const char *phase,
                                      uint64_t done, const struct gd_sorted *all);

/* Strings and arrays are noted during the walk, and added to `values` after it. */
struct ghcdebug_error *gd_copies_note_cell(struct gd_copies *copies,
                                           const struct ghcdebug_visit *visit, bool *is_cell);
struct ghcdebug_error *gd_copies_add_strings(struct gd_copies *copies);
/* Takes an ARR_WORDS, a Text or a ByteString. */
struct ghcdebug_error *gd_copies_note_array(struct gd_copies *copies,
                                            const struct ghcdebug_visit *visit, bool *taken);
struct ghcdebug_error *gd_copies_add_arrays(struct gd_copies *copies);

#endif
