/* Files that the library writes. While a target is open, no function writes to a file that it
 * reads, such as its snapshot, core or binary, by any name or link: it fails with
 * GHCDEBUG_ERR_USAGE. A file that holds a heap's contents can be read by its owner alone. */
#ifndef GHCDEBUG_OUTPUT_H
#define GHCDEBUG_OUTPUT_H

#include <ghcdebug/error.h>

struct ghcdebug_target_opts;

/** Fails as writing would, but changes nothing. The path "-" is standard output. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_output_check(const char *path);
/** The same, as if ghcdebug_target_launch() had been given `argv` and `opts`. Starts nothing. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_output_check_launch(const char *path, const char *const *argv,
                             const struct ghcdebug_target_opts *opts);

#endif
