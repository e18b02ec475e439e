/* Files that the library writes. While a target is open, no function writes to a file that it
 * reads, such as its snapshot, core or binary, by any name or link: it fails with
 * GHCDEBUG_ERR_USAGE. A file that holds a heap's contents can be read by its owner alone. */
#ifndef GHCDEBUG_OUTPUT_H
#define GHCDEBUG_OUTPUT_H

#include <ghcdebug/error.h>

/** Fails as writing would, but changes nothing. The path "-" is standard output. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_output_check(const char *path);

#endif
