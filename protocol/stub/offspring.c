/* A child that outlives an exec becomes a zombie of the new program. So where the machine's own
 * init will adopt it, ours is born an orphan. The init of a container may be the program itself, or
 * a script that reaps nothing; there it stays a child, and a stub in the new program reaps it. */
#define _GNU_SOURCE 1
#include "offspring.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU
#define STACK_SIZE (128 * 1024)

struct birth {
    void (*live)(void *context);
    void *context;
    long pid;
    int failure;
};

static bool init_adopts(void)
{
    struct stat space;
    int adopts_itself = 1;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts_itself);
    return !adopts_itself && getpid() != 1 && stat("/proc/self/ns/pid", &space) == 0 &&
           space.st_ino == INITIAL_PID_NAMESPACE;
}

/* With no exit signal the child shows neither in wait() nor as SIGCHLD, and unlike fork() this runs
 * none of the program's handlers. */
static int bear(void *context)
{
    struct birth *birth = context;
    long pid = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (pid == 0) {
        birth->live(birth->context);
        syscall(SYS_exit_group, 0L);
    }
    birth->failure = pid < 0 ? errno : 0;
    birth->pid = pid < 0 ? 0 : pid;
    return 0;
}

int gds_offspring_start(void (*live)(void *context), void *context, pid_t *pid)
{
    struct birth birth = {live, context, 0, ECHILD};
    /* The go-between shares our memory, so the page tables are copied only once. */
    _Alignas(16) char stack[STACK_SIZE];
    pid_t between =
        init_adopts() ? clone(bear, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &birth) : -1;
    if (between < 0)
        bear(&birth);
    else
        gds_offspring_reap(between);
    *pid = (pid_t)birth.pid;
    return birth.failure;
}

void gds_offspring_reap(pid_t pid)
{
    while (waitpid(pid, NULL, __WCLONE) < 0 && errno == EINTR)
        continue;
}

static bool is_offspring(const char *pid)
{
    char path[300], name[sizeof GDS_OFFSPRING_NAME + 1] = "";
    snprintf(path, sizeof path, "/proc/%s/comm", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is = read(fd, name, sizeof name - 1) > 0 && strcmp(name, GDS_OFFSPRING_NAME "\n") == 0;
    close(fd);
    return is;
}

void gds_offspring_reap_strays(void)
{
    /* Hardly any program has a child without an exit signal, so this is nearly always all. */
    siginfo_t unused;
    if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WCLONE) != 0)
        return;
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    /* The exec has cut the lifeline of each that is ours, and waitpid refuses any other. */
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && is_offspring(entry->d_name))
            gds_offspring_reap(pid);
    }
    closedir(processes);
}
