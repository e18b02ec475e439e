/* libuv does the waiting, on a loop of our own. Its streams would raise SIGPIPE, so the bytes go
 * through send and recv. */
#include "transport/connection.h"

#include "transport/dial.h"
#include "transport/relay.h"

#include <errno.h>
#include <glib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#define BUFFER_SIZE (16 * GD_KIB)

struct gd_connection {
    const struct gd_env *env;
    char *name;
    int fd;
    uv_loop_t loop;
    uv_poll_t socket, cancel;
    uv_timer_t timer;
    bool has_loop, ready, relayed;
    uint64_t deadline_ns; /* Or 0. */
    int *descriptor;      /* Where to put one that comes with the next bytes, or NULL. */
    size_t start, end;
    uint8_t buffer[BUFFER_SIZE];
};

static void on_event(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events;
    struct gd_connection *self = handle->loop->data;
    self->ready |= handle == &self->socket;
}

static void on_timer(uv_timer_t *handle)
{
    uv_stop(handle->loop);
}

static int start_loop(struct gd_connection *self)
{
    int failure = uv_loop_init(&self->loop);
    if (failure)
        return failure;
    self->has_loop = true;
    self->loop.data = self;
    uv_timer_init(&self->loop, &self->timer);
    failure = uv_poll_init(&self->loop, &self->socket, self->fd);
    if (!failure)
        failure = uv_poll_init(&self->loop, &self->cancel, gd_cancel_fd(self->env));
    return failure ? failure : uv_poll_start(&self->cancel, UV_READABLE, on_event);
}

struct ghcdebug_error *gd_connection_adopt(const struct gd_env *env, const char *name, int fd,
                                           struct gd_connection **out)
{
    struct gd_connection *self = g_new0(struct gd_connection, 1);
    self->env = env;
    self->name = g_strdup(name);
    self->fd = fd;
    int failure = start_loop(self);
    if (failure) {
        gd_connection_close(self);
        return gd_error_errno(-failure, "cannot wait on %s", name);
    }
    *out = self;
    return NULL;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void gd_close_loop(uv_loop_t *loop)
{
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

void gd_connection_close(struct gd_connection *self)
{
    if (!self)
        return;
    if (self->has_loop)
        gd_close_loop(&self->loop);
    close(self->fd);
    g_free(self->name);
    g_free(self);
}

/* Sets `ready` if one of the events, or an error, comes in time. */
static struct ghcdebug_error *await(struct gd_connection *self, int events, uint64_t milliseconds)
{
    self->ready = false;
    uv_update_time(&self->loop);
    uv_timer_start(&self->timer, on_timer, milliseconds, 0);
    uv_poll_start(&self->socket, events, on_event);
    while (!self->ready && uv_is_active((uv_handle_t *)&self->timer) &&
           !ghcdebug_cancel_triggered(self->env->cancel))
        uv_run(&self->loop, UV_RUN_ONCE);
    uv_timer_stop(&self->timer);
    return gd_check_cancel(self->env);
}

void gd_connection_set_deadline(struct gd_connection *self, uint64_t deadline_ns)
{
    self->deadline_ns = deadline_ns;
}

static struct ghcdebug_error *may_go_on(const struct gd_connection *self)
{
    if (self->deadline_ns && gd_monotonic_ns() >= self->deadline_ns)
        return gd_error(GHCDEBUG_ERR_TIMEOUT, "the time for %s is up", self->name);
    return gd_check_cancel(self->env);
}

static struct ghcdebug_error *await_in_time(struct gd_connection *self, int events)
{
    uint64_t left_ns = self->deadline_ns - MIN(self->deadline_ns, gd_monotonic_ns());
    uint64_t left_ms = self->deadline_ns ? left_ns / 1000000 + 2 : UINT64_MAX;
    GD_TRY(await(self, events, MIN(self->env->timeout_ms, left_ms)));
    GD_TRY(may_go_on(self));
    /* If it was we who were stopped, the timer is seen first. */
    if (!self->ready)
        GD_TRY(await(self, events, 1));
    if (self->ready)
        return NULL;
    return gd_error(
        GHCDEBUG_ERR_TIMEOUT,
        "%s did not answer in %g s; the program may be stopped, or `timeout_ms` too short",
        self->name, (double)self->env->timeout_ms / 1000);
}

void gd_connection_set_relayed(struct gd_connection *self, bool relayed)
{
    self->relayed = relayed;
}

/* What a send or recv that moved nothing means. NULL: wait, and try again. */
static struct ghcdebug_error *judge(const struct gd_connection *self, ssize_t result)
{
    if (result == 0 || errno == EPIPE || errno == ECONNRESET)
        return gd_peer_is_gone(self->env, self->name, self->relayed);
    if (errno == EAGAIN || errno == EINTR)
        return NULL;
    return gd_error_errno(errno, "lost the connection to %s", self->name);
}

struct ghcdebug_error *gd_connection_send(struct gd_connection *self, const void *bytes,
                                          size_t size)
{
    GD_TRY(may_go_on(self));
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(self->fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent > 0) {
            done += (size_t)sent;
            continue;
        }
        GD_TRY(judge(self, sent));
        GD_TRY(await_in_time(self, UV_WRITABLE));
    }
    return NULL;
}

bool gd_connection_try_send(struct gd_connection *self, const void *bytes, size_t size)
{
    ssize_t sent = send(self->fd, bytes, size, MSG_NOSIGNAL);
    /* Whatever followed half a message would be misread. */
    if (sent > 0 && (size_t)sent < size)
        shutdown(self->fd, SHUT_WR);
    return sent == (ssize_t)size;
}

void gd_connection_expect_descriptor(struct gd_connection *self, int *fd)
{
    self->descriptor = fd;
}

static ssize_t receive_now(struct gd_connection *self, void *into, size_t room)
{
    /* The kernel closes any descriptor for which there is no room. */
    struct {
        struct cmsghdr header;
        int fd;
    } rights = {.fd = -1};
    struct msghdr message = {.msg_iov = &(struct iovec){into, room},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = self->descriptor ? CMSG_LEN(sizeof rights.fd) : 0};
    ssize_t size = recvmsg(self->fd, &message, MSG_CMSG_CLOEXEC);
    if (size > 0 && self->descriptor)
        *g_steal_pointer(&self->descriptor) = rights.fd;
    return size;
}

static struct ghcdebug_error *receive_some(struct gd_connection *self, void *into, size_t room,
                                           size_t *got)
{
    ssize_t size;
    GD_TRY(may_go_on(self));
    while ((size = receive_now(self, into, room)) <= 0) {
        GD_TRY(judge(self, size));
        GD_TRY(await_in_time(self, UV_READABLE));
    }
    *got = (size_t)size;
    return NULL;
}

struct ghcdebug_error *gd_connection_receive(struct gd_connection *self, void *into, size_t size)
{
    for (size_t done = 0, got = 0; done < size; done += got) {
        if (self->start == self->end && size - done >= BUFFER_SIZE) {
            GD_TRY(receive_some(self, (char *)into + done, size - done, &got));
            continue;
        }
        if (self->start == self->end) {
            self->start = self->end = 0;
            GD_TRY(receive_some(self, self->buffer, BUFFER_SIZE, &self->end));
        }
        got = MIN(size - done, self->end - self->start);
        memcpy((char *)into + done, self->buffer + self->start, got);
        self->start += got;
    }
    return NULL;
}

struct ghcdebug_error *gd_connection_wait(struct gd_connection *self, uint64_t milliseconds,
                                          bool *readable)
{
    if (self->start == self->end) {
        GD_TRY(await(self, UV_READABLE, milliseconds));
        ssize_t size = recv(self->fd, self->buffer, BUFFER_SIZE, 0);
        if (size <= 0)
            GD_TRY(judge(self, size));
        self->start = 0;
        self->end = (size_t)MAX(size, 0);
    }
    *readable = self->start < self->end;
    return NULL;
}

struct ghcdebug_error *gd_connection_await_connect(struct gd_connection *self,
                                                   uint64_t milliseconds, int *failure)
{
    GD_TRY(await(self, UV_WRITABLE, milliseconds));
    socklen_t size = sizeof *failure;
    if (!self->ready)
        *failure = ETIMEDOUT;
    else if (getsockopt(self->fd, SOL_SOCKET, SO_ERROR, failure, &size) != 0)
        *failure = errno;
    return NULL;
}

int gd_connection_fd(const struct gd_connection *self)
{
    return self->fd;
}

int64_t gd_connection_peer_pid(const struct gd_connection *self)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(self->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}
