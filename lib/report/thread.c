#include "report/thread.h"

#include <signal.h>

struct ghcdebug_error *gd_start_quiet_thread(const char *name, GThreadFunc run, void *context,
                                             GThread **out)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    /* A fault should still reach the host's crash handler. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    g_autoptr(GError) failure = NULL;
    *out = g_thread_try_new(name, run, context, &failure);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return *out ? NULL : gd_error(GHCDEBUG_ERR_IO, "cannot start a thread: %s", failure->message);
}
