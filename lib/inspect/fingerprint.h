/* Hashes that are equal for equal values, wherever they lie. */
#ifndef GD_INSPECT_FINGERPRINT_H
#define GD_INSPECT_FINGERPRINT_H

#include "haskell/slice.h"

/* Of a value that is compared. */
#define GD_MOST_PARTS 12

/* Zero it to begin. */
struct gd_fingerprint {
    uint64_t low, high;
};

void gd_fingerprint_add(struct gd_fingerprint *print, uint64_t word);
/* `mask` is NULL, or has the bits that count for each word. */
struct ghcdebug_error *gd_fingerprint_bytes(struct ghcdebug_reader *reader, struct gd_range range,
                                            const uint64_t *mask, struct gd_fingerprint *print);

GArray *gd_fingerprint_cache_new(void);
/* Adds a constructor with all that it points to. `*is_small` is false if that is
 * more than a few closures. */
struct ghcdebug_error *gd_fingerprint_closure(struct ghcdebug_reader *reader, GArray *cache,
                                              const struct ghcdebug_closure *closure,
                                              struct gd_fingerprint *print, bool *is_small);

#endif
