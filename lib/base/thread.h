#ifndef GD_BASE_THREAD_H
#define GD_BASE_THREAD_H

#include "base/error.h"

#include <glib.h>

/* Starts a thread that blocks all signals, which are the host's business. */
struct ghcdebug_error *gd_start_thread(const char *name, GThreadFunc run, void *context,
                                       GThread **out);

#endif
