/* What Service.hs needs to see whether a frozen copy leaves any trace. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

volatile int spinning;
static volatile sig_atomic_t events;
static pid_t self;
static int locked = -1;
static void *mapped;

int is_spinning(void)
{
    return spinning;
}

static void count_event(void)
{
    events++;
}

static void leave_trace(void)
{
    if (getpid() != self)
        write(STDERR_FILENO, "a handler ran in a child\n", 25);
}

static void on_signal(int number)
{
    (void)number;
    count_event();
    leave_trace();
}

void watch_process(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    self = getpid();
    sigaction(SIGCHLD, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    pthread_atfork(count_event, NULL, NULL);
    atexit(leave_trace);
}

/* The signals and forks so far, and 100 more if wait() sees a child. */
int side_effects(void)
{
    return events + (waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD ? 0 : 100);
}

int lock_and_map(const char *path)
{
    locked = open(path, O_RDWR | O_CREAT, 0600);
    mapped = mmap(NULL, 4096, PROT_READ, MAP_SHARED, locked, 0);
    return mapped == MAP_FAILED ? -1 : flock(locked, LOCK_EX);
}

/* The lock ends with the last reference to the open file. */
void unlock_and_unmap(void)
{
    munmap(mapped, 4096);
    close(locked);
}

static int stop_at_first(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)module, (void)size, (void)context;
    return 1;
}

/* Takes the lock that dlopen and unwinding need. A fork that was born with it held dies here. */
void use_loader(void)
{
    alarm(30);
    dl_iterate_phdr(stop_at_first, NULL);
    alarm(0);
}

void await_input(void)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    while (poll(&input, 1, -1) < 0)
        continue;
}
