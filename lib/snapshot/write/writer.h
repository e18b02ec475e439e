/* The state that the parts of the snapshot writer share. */
#ifndef GD_SNAPSHOT_WRITE_WRITER_H
#define GD_SNAPSHOT_WRITE_WRITER_H

#include "snapshot/write/output.h"
#include "snapshot/write/statics.h"

#include <ghcdebug/snapshot.h>

struct gd_snapshot_writer {
    struct ghcdebug_heap *heap;
    bool redact;
    bool may_release; /* Nobody reads the heap afterwards. */
    uint64_t least_size;
    struct gd_kept kept;
    struct gd_placement statics;
    GHashTable *cost_centres; /* The stacks in the headers of the closures written so far. */
    GHashTable *in_heap;      /* The info records of closures that are not static. */
    struct gd_snapshot_output output;
};

/* As ghcdebug_heap_snapshot, but with fewer live bytes than `least_size` it only counts them. The
 * summary's `file_size` is then 0. Nobody may read the heap afterwards. */
struct ghcdebug_error *gd_snapshot_if_large(struct ghcdebug_heap *heap, const char *path,
                                            const struct ghcdebug_snapshot_opts *opts,
                                            uint64_t least_size,
                                            struct ghcdebug_snapshot_summary **out);

struct ghcdebug_error *gd_write_windows(struct gd_snapshot_writer *writer);
/* After the windows, as those meet the last info records and the cost centres. */
struct ghcdebug_error *gd_write_tables(struct gd_snapshot_writer *writer,
                                       const struct ghcdebug_snapshot_summary *summary);

/* Turns one window after another into its plain record, on one thread. */
struct gd_window_builder;

struct gd_window_builder *gd_window_builder_new(struct gd_snapshot_writer *writer);
/* The result is valid until the next call. */
struct ghcdebug_error *gd_build_window(struct gd_window_builder *builder, uint64_t address,
                                       const uint8_t **plain, size_t *size);
/* Adds the cost centres that it met to the writer's. */
void gd_window_builder_free(struct gd_window_builder *builder);

#endif
