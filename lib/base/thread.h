#ifndef GD_BASE_THREAD_H
#define GD_BASE_THREAD_H

#include "base/error.h"

#include <glib.h>
#include <signal.h>

/* Starts a thread that blocks all signals, which are the host's business. */
struct ghcdebug_error *gd_start_thread(const char *name, GThreadFunc run, void *context,
                                       GThread **out);
/* Whether this is such a thread, on which the host expects no callback. */
bool gd_thread_is_ours(void);
/* As fork, which would run the host's handlers, and send it SIGCHLD. The child blocks all signals,
 * and must not allocate or lock. `host_mask` is told those that the caller blocks. */
pid_t gd_fork_quietly(sigset_t *host_mask);
/* For such a child: closes every descriptor but these. */
void gd_close_all_but(int kept, int also_kept);

#endif
