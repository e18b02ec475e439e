/* A process with a copy of the program's memory, which the program never learns of: it runs none of
 * the program's handlers, raises no SIGCHLD, and does not show in wait(). */
#ifndef GDS_OFFSPRING_H
#define GDS_OFFSPRING_H

#include <sys/types.h>

/* What it must call itself. */
#define GDS_OFFSPRING_NAME "ghcdebug-copy"

/* Starts one that calls `live` and exits. Returns 0 or an error number. */
int gds_offspring_start(void (*live)(void *context), void *context, pid_t *pid);
/* Once it has been killed. */
void gds_offspring_reap(pid_t pid);
/* Reaps any that this process had before an exec. */
void gds_offspring_reap_strays(void);

#endif
