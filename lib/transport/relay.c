#include "transport/relay.h"

#include <glib.h>
#include <inttypes.h>
#include <netinet/in.h>

#define HANG_UP_WITHIN_MS 2000

/* The pid that a process has in its own container, or 0. */
static int64_t innermost_pid(int64_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRId64 "/status", pid);
    g_autofree char *status = NULL;
    char *line =
        g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nNSpid:\t") : NULL;
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    return g_ascii_strtoll(strrchr(line, '\t'), NULL, 10);
}

bool gd_is_relayed(const struct gd_connection *connection, int64_t pid, uint32_t client_port)
{
    /* Both families of TCP keep the port in the same place. */
    struct sockaddr_in own = {0};
    socklen_t size = sizeof own;
    if (getsockname(gd_connection_fd(connection), (struct sockaddr *)&own, &size) == 0 &&
        own.sin_family != AF_UNIX)
        return ntohs(own.sin_port) != client_port;
    /* A sidecar cannot see who listens, but then shares the folder with the program itself. */
    int64_t listener = gd_connection_peer_pid(connection);
    return listener && listener != pid && innermost_pid(listener) != pid;
}

/* As a relay does that stands, but has nobody at its far end. A stub would wait for us to speak. */
static bool accepts_and_hangs_up(const struct gd_env *env, const char *name)
{
    struct gd_connection *probe;
    if (!gd_succeeded(gd_connect(env, name, &probe)))
        return false;
    bool readable;
    struct ghcdebug_error *err = gd_connection_wait(probe, HANG_UP_WITHIN_MS, &readable);
    bool hung_up = ghcdebug_error_code(err) == GHCDEBUG_ERR_ENDED;
    ghcdebug_error_free(err);
    gd_connection_close(probe);
    return hung_up;
}

struct ghcdebug_error *gd_peer_is_gone(const struct gd_env *env, const char *name, bool relayed)
{
    bool ended = true;
    /* A relay that is itself ending can do so once. */
    for (int i = 0; relayed && ended && i < 2; i++)
        ended = accepts_and_hangs_up(env, name);
    if (ended)
        return gd_error(GHCDEBUG_ERR_ENDED, "the program at %s has ended", name);
    GD_TRY(gd_check_cancel(env));
    return gd_error(GHCDEBUG_ERR_IO,
                    "lost the connection to %s, which went through a tunnel, so the program may "
                    "still be running; check the tunnel, or use `GHCDEBUG_PROFILE_RECONNECT`",
                    name);
}
