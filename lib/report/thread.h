#ifndef GD_REPORT_THREAD_H
#define GD_REPORT_THREAD_H

#include "base/error.h"

#include <glib.h>

/* Starts a thread with signals blocked: it takes none of the host's, and raises no SIGPIPE. */
struct ghcdebug_error *gd_start_quiet_thread(const char *name, GThreadFunc run, void *context,
                                             GThread **out);

#endif
