#define _GNU_SOURCE 1
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

int count_waits(void);
const char *wait_in(int kind, int milliseconds);
void signal_waiters(void);

static int in_epoll(int milliseconds, int fd)
{
    (void)fd;
    static int nothing;
    nothing = nothing ? nothing : epoll_create1(0);
    errno = EAGAIN;
    return epoll_wait(nothing, &(struct epoll_event){0}, 1, milliseconds);
}

static int in_sigtimedwait(int milliseconds, int fd)
{
    (void)fd;
    sigset_t none;
    sigemptyset(&none);
    struct timespec most = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    return sigtimedwait(&none, NULL, milliseconds < 0 ? NULL : &most);
}

static int in_recv(int milliseconds, int fd)
{
    (void)milliseconds;
    return (int)recv(fd, &(char){0}, 1, 0);
}

static int in_read(int milliseconds, int fd)
{
    (void)milliseconds;
    return (int)read(fd, &(char){0}, 1);
}

static struct {
    const char *name;
    int (*wait)(int milliseconds, int fd);
    pthread_t waiter;
    char outcome[64];
} waits[] = {
    {.name = "epoll_wait", .wait = in_epoll},
    {.name = "sigtimedwait", .wait = in_sigtimedwait},
    {.name = "recv", .wait = in_recv},
    {.name = "read", .wait = in_read},
};

int count_waits(void)
{
    return sizeof waits / sizeof *waits;
}

/* A negative time is for ever. */
const char *wait_in(int kind, int milliseconds)
{
    int ends[2];
    struct timeval most = {milliseconds / 1000, milliseconds % 1000 * 1000L};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (milliseconds > 0)
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &most, sizeof most);
    waits[kind].waiter = pthread_self();
    waits[kind].wait(milliseconds, ends[0]);
    const char *how = errno == EAGAIN ? "timeout" : errno == EINTR ? "interrupted" : "failed";
    snprintf(waits[kind].outcome, sizeof waits[kind].outcome, "%s %s", waits[kind].name, how);
    close(ends[0]);
    close(ends[1]);
    return waits[kind].outcome;
}

static void do_nothing(int signal)
{
    (void)signal;
}

void signal_waiters(void)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    for (int kind = 0; kind < count_waits(); kind++)
        pthread_kill(waits[kind].waiter, SIGUSR2);
}
