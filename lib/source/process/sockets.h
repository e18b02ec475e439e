/* Finding the sockets of stubs without connecting to any: ghc-debug's aborts its program when a
 * client leaves early, and a socket that is no stub's should not hear from us at all. */
#ifndef GD_SOURCE_PROCESS_SOCKETS_H
#define GD_SOURCE_PROCESS_SOCKETS_H

#include "source/process/proc.h"
#include "source/process/program.h"

/* Appends the targets at which the stubs of a process listen, as strings to g_free. */
void gd_find_stub_sockets(const struct gd_proc *proc, struct gd_program *program, GPtrArray *into);

/* Calls `each` for the sockets in the default folder on which something listens, with the pid and
 * the name that the file is called by. */
typedef void gd_socket_fn(void *context, const char *path, int64_t pid, const char *name);
void gd_each_default_socket(gd_socket_fn *each, void *context);

#endif
