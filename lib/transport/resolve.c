/* getaddrinfo can be neither timed out nor cancelled, and libuv's would tie up our loop and the
 * host's thread pool. So it runs on a thread of its own, which may be left behind. */
#include "base/file.h"
#include "base/thread.h"
#include "transport/dial.h"

#include <errno.h>
#include <glib.h>
#include <sys/eventfd.h>

struct lookup {
    char *host, *port;
    int done; /* Readable at the end. */
    _Atomic int failure;
    struct addrinfo *addresses;
};

static void clear_lookup(void *context)
{
    struct lookup *lookup = context;
    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    gd_close(&lookup->done);
    g_free(lookup->host);
    g_free(lookup->port);
}

static int look_up(struct lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    return getaddrinfo(lookup->host, lookup->port, &hints, &lookup->addresses);
}

static void *run_lookup(void *context)
{
    struct lookup *lookup = context;
    lookup->failure = look_up(lookup, 0);
    eventfd_write(lookup->done, 1);
    g_atomic_rc_box_release_full(lookup, clear_lookup);
    return NULL;
}

char *gd_split_address(const char *address, unsigned least_port, const char **port)
{
    const char *colon = strrchr(address, ':');
    size_t length = colon ? (size_t)(colon - address) : 0;
    size_t bracket = length >= 2 && address[0] == '[' && colon[-1] == ']';
    *port = colon ? colon + 1 : address;
    if (!g_ascii_string_to_unsigned(*port, 10, least_port, UINT16_MAX, NULL, NULL))
        return NULL;
    return g_strndup(address + bracket, length - 2 * bracket);
}

static struct ghcdebug_error *look_up_name(const struct gd_env *env, struct lookup *lookup)
{
    lookup->done = eventfd(0, EFD_CLOEXEC);
    if (lookup->done < 0)
        return gd_error_errno(errno, "cannot look up %s", lookup->host);
    GThread *thread = NULL;
    struct ghcdebug_error *err =
        gd_start_thread("resolve", run_lookup, g_atomic_rc_box_acquire(lookup), &thread);
    if (err) {
        g_atomic_rc_box_release(lookup);
        return err;
    }
    g_thread_unref(thread);
    bool done = false;
    GD_TRY(gd_sleep(env, env->timeout_ms, lookup->done, &done));
    if (!done)
        return gd_error(GHCDEBUG_ERR_TIMEOUT, "looking up %s took too long; give its address",
                        lookup->host);
    if (lookup->failure)
        return gd_error(GHCDEBUG_ERR_NOT_FOUND, "cannot find the host %s: %s", lookup->host,
                        gai_strerror(lookup->failure));
    return NULL;
}

struct ghcdebug_error *gd_resolve(const struct gd_env *env, const char *name, struct addrinfo **out)
{
    const char *port;
    g_autofree char *host = gd_split_address(name + strlen(GD_TCP_PREFIX), 1, &port);
    if (!host || !*host)
        return gd_error(GHCDEBUG_ERR_USAGE, "%s is no address; write tcp://HOST:PORT", name);
    struct lookup *lookup = g_atomic_rc_box_new(struct lookup);
    *lookup = (struct lookup){g_steal_pointer(&host), g_strdup(port), .done = -1};
    struct ghcdebug_error *err = look_up(lookup, AI_NUMERICHOST) ? look_up_name(env, lookup) : NULL;
    if (!err)
        *out = g_steal_pointer(&lookup->addresses);
    g_atomic_rc_box_release_full(lookup, clear_lookup);
    return err;
}
