/* The guard is cloned from a host that may have threads, so it only makes system calls. It has no
 * exit signal, which keeps it out of the host's wait() and SIGCHLD. */
#include "source/ghc_debug/guard.h"

#include "base/thread.h"
#include "source/ghc_debug/protocol.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 2000
/* A client that runs hands over by itself, just before this. */
#define GRACE_MS 50

enum order {
    PAUSED = 'p',
    RUNNING = 'r',
    DISMISSED = 'd',
    TAKE_OVER = 't',
};

struct post {
    int socket, control;
    int max_pause_ms; /* Or -1. */
    uint8_t version_frame[GD_FRAME_HEADER_SIZE + GD_MOST_VERSION_BYTES];
    size_t version_frame_size;
};

/* Lets go of the host's files, folder and terminal. */
static void step_aside(int kept, int also_kept)
{
    gd_close_all_but(kept, also_kept);
    setsid();
    prctl(PR_SET_NAME, "ghcdebug-guard");
    G_GNUC_UNUSED int ignored = chdir("/");
}

/* Goes on in a grandchild, so that the host can reap its child at once. */
static void leave_the_host(void)
{
    if (gd_fork_quietly(&(sigset_t){0}) > 0)
        _exit(0);
}

/* Exits when the peer has gone. */
static size_t receive(int socket, uint8_t *into, size_t size)
{
    for (;;) {
        poll(&(struct pollfd){socket, POLLIN, 0}, 1, -1);
        ssize_t got = recv(socket, into, size, MSG_DONTWAIT);
        if (got > 0)
            return (size_t)got;
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            _exit(0);
    }
}

static void send_command(int socket, enum gd_command command)
{
    const uint8_t request[] = {0, 0, 0, 4, 0, 0, 0, (uint8_t)command};
    if (send(socket, request, sizeof request, MSG_NOSIGNAL) < 0)
        _exit(0);
}

/* We may be anywhere in a reply, so a version request marks the end of all that is due. Returns
 * whether the last of that said "already paused". */
static bool drain(const struct post *post)
{
    static const uint8_t already_paused[GD_FRAME_HEADER_SIZE] = {0, 0, 0, 0, 1, 1};
    size_t tail = sizeof already_paused + post->version_frame_size;
    uint8_t bytes[16384];
    memset(bytes, 0xff, tail);
    send_command(post->socket, GD_COMMAND_VERSION);
    while (memcmp(bytes + sizeof already_paused, post->version_frame, post->version_frame_size) !=
           0) {
        size_t got = receive(post->socket, bytes + tail, sizeof bytes - tail);
        memmove(bytes, bytes + got, tail);
        send(post->control, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    return memcmp(bytes, already_paused, sizeof already_paused) == 0;
}

static void finish_conversation(const struct post *post, bool paused)
{
    if (!drain(post) && paused) {
        send_command(post->socket, GD_COMMAND_RESUME);
        drain(post);
    }
}

static _Noreturn void stand_guard(const struct post *post)
{
    step_aside(post->socket, post->control);
    bool paused = false;
    for (char order; read(post->control, &order, 1) == 1 && order != TAKE_OVER;) {
        if (order == DISMISSED)
            _exit(0);
        paused = order == PAUSED;
        if (paused && poll(&(struct pollfd){post->control, POLLIN, 0}, 1, post->max_pause_ms) == 0)
            finish_conversation(post, paused);
    }
    leave_the_host();
    finish_conversation(post, paused);
    _exit(0);
}

struct ghcdebug_error *gd_guard_start(struct gd_guard *guard, int socket, uint64_t max_pause_ms,
                                      const uint8_t *version, size_t version_size)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return gd_error_errno(errno, "cannot make a socket pair");
    struct post post = {
        .socket = socket,
        .control = ends[1],
        .max_pause_ms = max_pause_ms ? (int)MIN(max_pause_ms, G_MAXINT - GRACE_MS) + GRACE_MS : -1,
        .version_frame = {[3] = (uint8_t)version_size},
        .version_frame_size = GD_FRAME_HEADER_SIZE + version_size,
    };
    memcpy(post.version_frame + GD_FRAME_HEADER_SIZE, version, version_size);
    pid_t pid = gd_fork_quietly(&(sigset_t){0});
    if (pid == 0)
        stand_guard(&post);
    int failure = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return gd_error_errno(failure, "cannot start the process that would resume the program");
    }
    *guard = (struct gd_guard){pid, ends[0]};
    return NULL;
}

static void give(const struct gd_guard *guard, enum order order)
{
    TEMP_FAILURE_RETRY(send(guard->control, &(char){(char)order}, 1, MSG_NOSIGNAL));
}

static void let_go(struct gd_guard *guard)
{
    close(guard->control);
    TEMP_FAILURE_RETRY(waitpid(guard->pid, NULL, __WALL));
    guard->pid = 0;
}

void gd_guard_set_paused(const struct gd_guard *guard, bool paused)
{
    give(guard, paused ? PAUSED : RUNNING);
}

void gd_guard_dismiss(struct gd_guard *guard)
{
    give(guard, DISMISSED);
    let_go(guard);
}

bool gd_guard_hand_over(struct gd_guard *guard)
{
    give(guard, TAKE_OVER);
    bool done = false;
    while (!done && poll(&(struct pollfd){guard->control, POLLIN, 0}, 1, PATIENCE_MS) != 0) {
        char signs_of_life[4096];
        ssize_t got = recv(guard->control, signs_of_life, sizeof signs_of_life, MSG_DONTWAIT);
        done = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    }
    let_go(guard);
    return done;
}

void gd_outwait_first_reply(int socket)
{
    pid_t pid = gd_fork_quietly(&(sigset_t){0});
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL));
    if (pid != 0)
        return;
    step_aside(socket, socket);
    leave_the_host();
    uint8_t frame[GD_FRAME_HEADER_SIZE + UINT8_MAX] = {0};
    for (size_t got = 0; got < GD_FRAME_HEADER_SIZE + (size_t)frame[3];)
        got += receive(socket, frame + got, sizeof frame - got);
    _exit(0);
}
