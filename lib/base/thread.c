#include "base/thread.h"

#include <signal.h>

struct ghcdebug_error *gd_start_thread(const char *name, GThreadFunc run, void *context,
                                       GThread **out)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_autoptr(GError) failure = NULL;
    *out = g_thread_try_new(name, run, context, &failure);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return *out ? NULL
                : gd_error(GHCDEBUG_ERR_LIMIT, "cannot start a thread: %s", failure->message);
}
