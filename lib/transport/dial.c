#include "transport/dial.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#define BACKLOG_RETRY_MS 20

static struct ghcdebug_error *refusal(const char *name, int failure)
{
    bool tcp = g_str_has_prefix(name, GD_TCP_PREFIX);
    if (failure == ECONNREFUSED && tcp)
        return gd_error(
            GHCDEBUG_ERR_NOT_FOUND,
            "nobody listens at %s; check any tunnel, or start the program with GHC_DEBUG_TOKEN set",
            name);
    if (failure == ECONNREFUSED)
        return gd_error(GHCDEBUG_ERR_NOT_FOUND,
                        "the socket %s is stale: nobody listens on it, so its program or tunnel "
                        "has gone; see 'ghcdebug list'",
                        name);
    if (failure == EACCES && !tcp)
        return gd_error(GHCDEBUG_ERR_PERMISSION,
                        "no permission to connect to %s; run as the program's user or as root, or "
                        "start the program with GHC_DEBUG_GROUP",
                        name);
    if (failure == EPROTOTYPE)
        return gd_error(GHCDEBUG_ERR_PROTOCOL, "%s is not a stub's socket; see 'ghcdebug list'",
                        name);
    if (failure == EAGAIN || failure == ETIMEDOUT)
        return gd_error(GHCDEBUG_ERR_TIMEOUT,
                        "%s did not accept a connection in time; try again, or raise `timeout_ms`",
                        name);
    return gd_error_errno(failure, "cannot connect to %s", name);
}

static struct ghcdebug_error *open_socket(const struct gd_env *env, const char *name, int family,
                                          struct gd_connection **out)
{
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return gd_error_errno(errno, "cannot connect to %s", name);
    return gd_connection_adopt(env, name, fd, out);
}

/* A Unix socket with a full backlog cannot be waited on. */
static struct ghcdebug_error *connect_unix(const struct gd_env *env, const char *name, int fd,
                                           const struct sockaddr_un *address)
{
    for (uint64_t waited = 0; connect(fd, (const struct sockaddr *)address, sizeof *address) != 0;
         waited += BACKLOG_RETRY_MS) {
        if (errno != EAGAIN || waited >= env->timeout_ms)
            return refusal(name, errno);
        GD_TRY(gd_sleep(env, BACKLOG_RETRY_MS, -1, NULL));
    }
    return NULL;
}

static struct ghcdebug_error *dial_unix(const struct gd_env *env, const char *name,
                                        struct gd_connection **out)
{
    GD_TRY(open_socket(env, name, AF_UNIX, out));
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    gd_autofd int file = -1;
    /* A path into a container is often too long for an address. */
    if (g_strlcpy(address.sun_path, name, sizeof address.sun_path) >= sizeof address.sun_path) {
        file = open(name, O_PATH | O_CLOEXEC);
        if (file < 0)
            return refusal(name, errno);
        g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    }
    return connect_unix(env, name, gd_connection_fd(*out), &address);
}

static struct ghcdebug_error *dial_address(const struct gd_env *env, const char *name,
                                           const struct addrinfo *address,
                                           struct gd_connection **out)
{
    /* With these, a host that vanishes between samples is noticed. */
    static const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 60},
        {IPPROTO_TCP, TCP_KEEPINTVL, 10},
    };
    GD_TRY(open_socket(env, name, address->ai_family, out));
    int fd = gd_connection_fd(*out);
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
    int failure = connect(fd, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (failure == EINPROGRESS)
        GD_TRY(gd_connection_await_connect(*out, env->timeout_ms, &failure));
    return failure ? refusal(name, failure) : NULL;
}

static struct ghcdebug_error *dial_tcp(const struct gd_env *env, const char *name,
                                       struct gd_connection **out)
{
    struct addrinfo *addresses = NULL;
    GD_TRY(gd_resolve(env, name, &addresses));
    struct ghcdebug_error *err = dial_address(env, name, addresses, out);
    for (const struct addrinfo *next = addresses->ai_next; err && next; next = next->ai_next) {
        ghcdebug_error_free(err);
        gd_connection_close(g_steal_pointer(out));
        err = dial_address(env, name, next, out);
    }
    freeaddrinfo(addresses);
    return err;
}

struct ghcdebug_error *gd_connect(const struct gd_env *env, const char *name,
                                  struct gd_connection **out)
{
    struct gd_connection *connection = NULL;
    struct ghcdebug_error *err = g_str_has_prefix(name, GD_TCP_PREFIX)
                                     ? dial_tcp(env, name, &connection)
                                     : dial_unix(env, name, &connection);
    if (err)
        gd_connection_close(connection);
    else
        *out = connection;
    return err;
}
