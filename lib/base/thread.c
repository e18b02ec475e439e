#include "base/thread.h"

#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local bool is_ours;

struct start {
    GThreadFunc run;
    void *context;
};

static void *start_thread(void *data)
{
    g_autofree struct start *start = data;
    is_ours = true;
    return start->run(start->context);
}

bool gd_thread_is_ours(void)
{
    return is_ours;
}

struct ghcdebug_error *gd_start_thread(const char *name, GThreadFunc run, void *context,
                                       GThread **out)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_autoptr(GError) failure = NULL;
    struct start *start = g_memdup2(&(struct start){run, context}, sizeof *start);
    if (!(*out = g_thread_try_new(name, start_thread, start, &failure)))
        g_free(start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return *out ? NULL
                : gd_error(GHCDEBUG_ERR_LIMIT, "cannot start a thread: %s", failure->message);
}

pid_t gd_fork_quietly(sigset_t *host_mask)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, host_mask);
    pid_t pid = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, host_mask, NULL);
    return pid;
}

static void close_between(int first, int last)
{
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    for (long fd = first, end = MIN(sysconf(_SC_OPEN_MAX), (long)last + 1); fd < end; fd++)
        close((int)fd);
}

void gd_close_all_but(int kept, int also_kept)
{
    int low = MIN(kept, also_kept), high = MAX(kept, also_kept);
    close_between(0, low - 1);
    close_between(low + 1, high - 1);
    close_between(high + 1, G_MAXINT);
}
