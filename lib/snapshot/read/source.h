/* The source that reads our own snapshots. */
#ifndef GD_SNAPSHOT_READ_SOURCE_H
#define GD_SNAPSHOT_READ_SOURCE_H

#include "source/origins.h"

#include <ghcdebug/snapshot.h>

/* NULL for any other source. */
const struct ghcdebug_snapshot_summary *gd_snapshot_summary_of(const struct gd_source *source);

gd_recognise_fn gd_is_snapshot;
gd_open_file_fn gd_open_snapshot;

#endif
