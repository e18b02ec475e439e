#include "source/exit.h"

#include <glib.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* PIDFD_GET_INFO of Linux 6.15, which older headers lack. */
struct pidfd_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t exit_code;
};
#define GET_INFO _IOWR(0xff, 11, struct pidfd_info)
#define INFO_EXIT 8

int gd_open_exit_fd(int64_t pid)
{
    return (int)syscall(SYS_pidfd_open, (pid_t)pid, 0);
}

/* Until its parent reaps it, its status is field 52 of proc_pid_stat(5). One who may not trace it
 * reads 0 there, and in field 35 too, which is otherwise 1 for a zombie. */
static int zombie_status(int64_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRId64 "/stat", pid), *text = NULL;
    const char *rest = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = rest ? g_strsplit(rest + 2, " ", 0) : NULL;
    if (!fields || g_strv_length(fields) < 50 || *fields[0] != 'Z' || *fields[32] == '0')
        return GD_STATUS_UNKNOWN;
    return (int)g_ascii_strtoll(fields[49], NULL, 10);
}

int gd_exit_status(int exit_fd, int64_t pid)
{
    if (exit_fd >= 0)
        poll(&(struct pollfd){exit_fd, POLLIN, 0}, 1, GD_MOST_EXIT_MS);
    int status = zombie_status(pid);
    struct pidfd_info info = {.mask = INFO_EXIT};
    if (ioctl(exit_fd, GET_INFO, &info) == 0 && (info.mask & INFO_EXIT))
        status = info.exit_code;
    if (status == GD_STATUS_UNKNOWN)
        return status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

struct ghcdebug_error *gd_check_status(const char *name, int status)
{
    if (status == GD_STATUS_UNKNOWN)
        return gd_error(GHCDEBUG_ERR_ENDED,
                        "%s ended, and may have been killed; end the run first with `samples`, or "
                        "start the program with `ghcdebug_target_launch`",
                        name);
    if (status > 128 && status <= 128 + SIGRTMAX)
        return gd_error(GHCDEBUG_ERR_ENDED, "%s was killed by signal %d", name, status - 128);
    return status ? gd_error(GHCDEBUG_ERR_ENDED, "%s failed with status %d", name, status) : NULL;
}
