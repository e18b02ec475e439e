/* Running a compiler's programs on files that someone else may have made. */
#ifndef GD_HASKELL_RECORDS_CHILD_H
#define GD_HASKELL_RECORDS_CHILD_H

#include "base/env.h"
#include "base/trust.h"

#include <glib.h>
#include <sys/types.h>

/* Returns false once it has kept too much. */
typedef bool gd_line_fn(void *context, const char *line);

/* Runs argv[0], an absolute path, with no shell, terminal or input, and hands over its output. Only
 * root may name another user. It is killed after the target's timeout, or too much output. */
struct ghcdebug_error *gd_run_child(const struct gd_env *env, const char *const *argv, uid_t user,
                                    gd_line_fn *each, void *context);

#endif
