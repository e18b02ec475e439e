/* What the fuzz targets for files do with an input. */
#ifndef TESTS_SNAPSHOT_EXERCISE_H
#define TESTS_SNAPSHOT_EXERCISE_H

#include "snapshot/read/source.h"

/* Opens the bytes as a file, takes censuses, and writes them out again as a snapshot. */
void exercise_file(gd_open_file_fn *open_file, const uint8_t *bytes, size_t size);

#endif
