/* How a process ended that is not our child. */
#ifndef GD_SOURCE_EXIT_H
#define GD_SOURCE_EXIT_H

#include "base/error.h"

#define GD_STATUS_UNKNOWN (-1)
/* A large heap takes a while to give back. */
#define GD_MOST_EXIT_MS 3000

/* A descriptor that is readable once the process has ended, or -1. */
int gd_open_exit_fd(int64_t pid);
/* Its status as a shell would give it, or GD_STATUS_UNKNOWN. Waits a moment for it to end. */
int gd_exit_status(int exit_fd, int64_t pid);
/* NULL for the status 0. Otherwise an error that says how `name` ended. */
struct ghcdebug_error *gd_check_status(const char *name, int status);

#endif
