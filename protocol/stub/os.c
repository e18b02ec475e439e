#define _GNU_SOURCE 1
#include "os.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STACK_SIZE (1 << 20)
#define MAX_OWNED 128

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t forks = PTHREAD_MUTEX_INITIALIZER;
/* A futex, since a condition variable's waiters would linger in a fork of the program. */
static uint32_t announcements;
static int owned[MAX_OWNED];
static size_t owned_count;

uint64_t gds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * GDS_SECOND + (uint64_t)now.tv_nsec;
}

static struct timespec to_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / GDS_SECOND), (long)(time % GDS_SECOND)};
}

void gds_sleep(uint64_t duration)
{
    struct timespec time = to_timespec(duration);
    nanosleep(&time, NULL);
}

void gds_lock(void)
{
    pthread_mutex_lock(&lock);
}

void gds_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void gds_announce(void)
{
    announcements++;
    syscall(SYS_futex, &announcements, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

bool gds_await(uint64_t deadline)
{
    uint64_t now = gds_now();
    if (now >= deadline)
        return false;
    struct timespec time = to_timespec(deadline - now);
    uint32_t seen = announcements;
    gds_unlock();
    syscall(SYS_futex, &announcements, FUTEX_WAIT_PRIVATE, seen,
            deadline == GDS_NEVER ? NULL : &time, NULL, 0);
    gds_lock();
    return true;
}

void gds_defer_forks(void)
{
    pthread_mutex_lock(&forks);
}

void gds_allow_forks(void)
{
    pthread_mutex_unlock(&forks);
}

bool gds_spawn(void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return failure == 0;
}

int gds_own(int fd)
{
    if (fd >= 0 && owned_count < MAX_OWNED)
        owned[owned_count++] = fd;
    return fd;
}

static void unlist(int fd)
{
    for (size_t i = 0; i < owned_count; i++) {
        if (owned[i] == fd) {
            owned[i] = owned[--owned_count];
            return;
        }
    }
}

void gds_disown(int fd)
{
    gds_lock();
    unlist(fd);
    gds_unlock();
}

void gds_close(int fd)
{
    if (fd < 0)
        return;
    gds_lock();
    unlist(fd);
    close(fd);
    gds_unlock();
}

void gds_os_before_fork(void)
{
    gds_defer_forks();
    gds_lock();
}

void gds_os_in_parent(void)
{
    gds_unlock();
    gds_allow_forks();
}

void gds_os_after_fork(void)
{
    while (owned_count > 0)
        close(owned[--owned_count]);
    gds_unlock();
    gds_allow_forks();
}

void gds_say(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "ghcdebug-stub: %s\n", line);
}

bool gds_fail(struct gds_failure *failure, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    failure->code = code;
    return false;
}
