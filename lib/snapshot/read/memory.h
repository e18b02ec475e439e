/* The debuggee's memory, from a snapshot's windows. Safe from several threads. */
#ifndef GD_SNAPSHOT_READ_MEMORY_H
#define GD_SNAPSHOT_READ_MEMORY_H

#include "snapshot/read/file.h"
#include "source/source.h"

struct gd_snapshot_memory;

struct gd_snapshot_memory *gd_snapshot_memory_new(const struct gd_snapshot_file *file);
/* The most memory that it comes to use, in bytes. */
uint64_t gd_snapshot_memory_bound(const struct gd_snapshot_memory *memory);
struct ghcdebug_error *gd_snapshot_memory_read(struct gd_snapshot_memory *memory,
                                               struct gd_read *reads, size_t count);
void gd_snapshot_memory_free(struct gd_snapshot_memory *memory);

#endif
