/* What the sources that can read any address share: our stub, a process and a core. Each function
 * needs only the source's `read`, `layout` and `env`. */
#ifndef GD_SOURCE_RAW_H
#define GD_SOURCE_RAW_H

#include "source/source.h"

/* The block table of these rising runs of megablocks. One without descriptors is listed as free. */
struct ghcdebug_error *gd_raw_blocks(struct gd_source *source, const struct gd_range *runs,
                                     size_t run_count, gd_block_fn *each, void *context);

/* The entries in use of the stable pointer table at `table`. */
struct ghcdebug_error *gd_raw_stable_pointers(struct gd_source *source, uint64_t table,
                                              uint64_t entries, gd_root_fn *each, void *context);

/* The CAFs that the runtime keeps for good, found by their mark in the writable segments of
 * `modules`. For when the heads of its two lists are not known. `runs` is the heap, as above. */
struct ghcdebug_error *gd_raw_kept_cafs(struct gd_source *source, const struct gd_range *runs,
                                        size_t run_count, gd_root_fn *each, void *context);

#endif
