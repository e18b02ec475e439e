/* The files that open targets read, so that no output replaces or changes one. The list is the
 * whole process's, since a sink or a set of stacks knows no target. Safe from any thread. */
#ifndef GD_BASE_INPUTS_H
#define GD_BASE_INPUTS_H

#include "base/env.h"

/* Each takes a path, or with "" the descriptor. Only regular files count. */
void gd_input_add(const struct gd_env *env, int fd, const char *path);
/* The binary that a process runs. */
void gd_input_add_process(const struct gd_env *env, int64_t pid);
/* An error that calls it `name`, if it is an input under any name or link. */
struct ghcdebug_error *gd_refuse_input(int fd, const char *path, const char *name);

void gd_inputs_forget(const struct gd_env *env);

#endif
