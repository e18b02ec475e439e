/* The ELF files that the saved program had loaded, by which their symbols can be found later. */
#ifndef GD_SNAPSHOT_READ_MODULES_H
#define GD_SNAPSHOT_READ_MODULES_H

#include "snapshot/read/table.h"
#include "source/source.h"

/* Sets `*out`, an array of struct gd_module that owns their parts, even if it fails. */
struct ghcdebug_error *gd_snapshot_modules(const struct gd_snapshot_file *file, GArray **out);

#endif
