/* Types files, which give field names on a machine that has no compiler. */
#ifndef GHCDEBUG_TYPES_H
#define GHCDEBUG_TYPES_H

#include <ghcdebug/target.h>

/** Reads the interface files below a folder with the compiler that wrote them, and writes their
 * constructors to `path`, or to standard output for "-". Give that file as a target's `types`.
 * Of `opts` it uses the timeout, `cancel` and the callbacks. It and `constructors` may be NULL. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_write_types(const char *folder, const char *path,
                                                         const struct ghcdebug_target_opts *opts,
                                                         uint64_t *constructors);

#endif
