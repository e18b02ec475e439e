#include "source/process/tracer.h"

#include "base/thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* It answers at once, unless someone has suspended it. */
#define MOST_ANSWER_MS 30000

bool gd_tracer_is_alive(const struct gd_tracer *tracer)
{
    struct pollfd hang_up = {tracer->socket, POLLRDHUP, 0};
    return tracer->socket >= 0 && TEMP_FAILURE_RETRY(poll(&hang_up, 1, 0)) == 0;
}

static bool await_answer(const struct gd_tracer *tracer)
{
    char byte;
    struct pollfd answer = {tracer->socket, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&answer, 1, MOST_ANSWER_MS)) <= 0)
        kill(tracer->pid, SIGKILL);
    return TEMP_FAILURE_RETRY(recv(tracer->socket, &byte, 1, 0)) == 1;
}

bool gd_tracer_ask(struct gd_tracer *tracer, enum gd_order order)
{
    tracer->desk->order = order;
    if (send(tracer->socket, "", 1, MSG_NOSIGNAL) == 1 && await_answer(tracer))
        return true;
    tracer->desk->traced_count = 0;
    return false;
}

static void dismiss(struct gd_tracer *tracer)
{
    if (tracer->socket < 0)
        return;
    if (gd_tracer_is_alive(tracer))
        kill(tracer->pid, SIGCONT);
    /* Closing would not do, as a fork of the host may have the descriptor too. */
    shutdown(tracer->socket, SHUT_RDWR);
    close(tracer->socket);
    TEMP_FAILURE_RETRY(waitpid(tracer->pid, NULL, __WALL));
    tracer->socket = -1;
}

/* Returns an errno, or 0. */
static int fork_tracer(struct gd_tracer *tracer, const char *const *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    sigset_t before;
    tracer->pid = gd_fork_quietly(&before);
    if (tracer->pid == 0)
        gd_run_tracer(tracer->desk, ends[1], command, &before);
    int failure = tracer->pid < 0 ? errno : 0;
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return failure;
    }
    tracer->socket = ends[0];
    tracer->is_parent = command != NULL;
    return await_answer(tracer) ? 0 : ECHILD;
}

struct ghcdebug_error *gd_tracer_start(struct gd_tracer *tracer, const char *const *command)
{
    if (gd_tracer_is_alive(tracer))
        return NULL;
    dismiss(tracer);
    if (!tracer->desk) {
        void *desk = mmap(NULL, sizeof *tracer->desk, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (desk == MAP_FAILED)
            return gd_error_errno(errno, "cannot map memory to trace the program with");
        tracer->desk = desk;
    }
    int failure = fork_tracer(tracer, command);
    if (failure)
        return gd_error_errno(failure, "cannot start a process to trace the program with");
    failure = command ? tracer->desk->command_failure : 0;
    return failure ? gd_error_errno(failure, "cannot start %s", command[0]) : NULL;
}

void gd_tracer_deinit(struct gd_tracer *tracer)
{
    dismiss(tracer);
    if (tracer->desk)
        munmap(tracer->desk, sizeof *tracer->desk);
}
