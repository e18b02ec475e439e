#define _GNU_SOURCE 1
#include "listener.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define BACKLOG 64
#define MAX_PEER_GROUPS 1024
#define FOLDER_LOCK_TRIES 100

static bool open_socket(struct gds_listener *listener, int family)
{
    gds_lock();
    listener->fd = gds_own(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    gds_unlock();
    struct stat status;
    if (listener->fd < 0 || fstat(listener->fd, &status) != 0)
        return false;
    listener->inode = status.st_ino;
    return true;
}

bool gds_listener_is_ours(const struct gds_listener *listener)
{
    struct stat status;
    return fstat(listener->fd, &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_ino == listener->inode;
}

static void make_folders(char *folder)
{
    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, 0755);
        *slash = '/';
    }
    mkdir(folder, 0755);
}

/* Between another program's bind and its listen, its socket looks stale. Programs that use this
 * stub therefore take turns in a folder, but none waits long. */
static int lock_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 0; fd >= 0 && tries < FOLDER_LOCK_TRIES; tries++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        gds_sleep(2 * GDS_MS);
    }
    return fd;
}

static bool is_stale(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return false;
    bool stale = connect(fd, (const struct sockaddr *)address, sizeof *address) != 0 &&
                 errno == ECONNREFUSED;
    close(fd);
    return stale;
}

/* Returns what is wrong, or NULL. */
static const char *claim(struct gds_listener *listener, const struct sockaddr_un *address)
{
    struct stat old;
    if (lstat(address->sun_path, &old) == 0) {
        if (!S_ISSOCK(old.st_mode))
            return "something that is not a socket is there";
        if (!is_stale(address))
            return "the socket is in use";
        unlink(address->sun_path);
    }
    /* The file takes the socket's mode, so it is never open to others, whatever the umask. */
    if (!open_socket(listener, AF_UNIX) || fchmod(listener->fd, 0600) != 0 ||
        bind(listener->fd, (const struct sockaddr *)address, sizeof *address) != 0 ||
        lstat(address->sun_path, &listener->file) != 0 || listen(listener->fd, BACKLOG) != 0)
        return strerror(errno);
    /* The program may change its working folder before it ends. */
    if (!realpath(address->sun_path, listener->path))
        snprintf(listener->path, sizeof listener->path, "%s", address->sun_path);
    return NULL;
}

static bool find_group(const char *name, gid_t *out)
{
    char *end, strings[16384];
    unsigned long number = strtoul(name, &end, 10);
    struct group entry, *found = NULL;
    if (!*end && number < UINT32_MAX) {
        *out = (gid_t)number;
        return true;
    }
    if (getgrnam_r(name, &entry, strings, sizeof strings, &found) != 0 || !found)
        return false;
    *out = found->gr_gid;
    return true;
}

static bool is_our_file(const struct gds_listener *listener, const struct stat *status)
{
    return status->st_dev == listener->file.st_dev && status->st_ino == listener->file.st_ino;
}

/* Through a descriptor, so that no link put in the socket's place is followed. */
static bool share_file(const struct gds_listener *listener)
{
    int fd = open(listener->path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
    struct stat status;
    bool shared = fstat(fd, &status) == 0 && is_our_file(listener, &status) &&
                  fchownat(fd, "", (uid_t)-1, listener->group, AT_EMPTY_PATH) == 0 &&
                  chmod(self, 0660) == 0;
    close(fd);
    return shared;
}

bool gds_listen_unix(struct gds_listener *listener, const char *path, const char *group)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char copy[sizeof address.sun_path];
    listener->fd = -1;
    if (!*path || strlen(path) >= sizeof address.sun_path) {
        gds_say("not listening on \"%.200s\": the path is %s; give one of 1 to %zu bytes", path,
                *path ? "too long" : "empty", sizeof address.sun_path - 1);
        return false;
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    char *folder = dirname(memcpy(copy, address.sun_path, sizeof copy));
    make_folders(folder);
    int lock = lock_folder(folder);
    const char *problem = claim(listener, &address);
    if (lock >= 0) {
        flock(lock, LOCK_UN);
        close(lock);
    }
    if (problem) {
        gds_say("not listening on %s: %s; choose another path", path, problem);
        gds_close(listener->fd);
        return false;
    }
    listener->has_group = group && find_group(group, &listener->group) && share_file(listener);
    if (group && !listener->has_group)
        gds_say("not admitting group %s: it is unknown, or the program is not in it", group);
    return true;
}

static int bind_tcp(struct gds_listener *listener, const struct addrinfo *address)
{
    static const struct {
        int level, name, value;
    } options[] = {
        {SOL_SOCKET, SO_REUSEADDR, 1},    {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},    {IPPROTO_TCP, TCP_KEEPIDLE, 60},
        {IPPROTO_TCP, TCP_KEEPINTVL, 10},
    };
    if (!open_socket(listener, address->ai_family))
        return errno;
    /* Clients' sockets inherit them. */
    for (size_t i = 0; i < sizeof options / sizeof options[0]; i++)
        setsockopt(listener->fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
    if (bind(listener->fd, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener->fd, BACKLOG) == 0)
        return 0;
    int failure = errno;
    gds_close(listener->fd);
    return failure;
}

bool gds_listen_tcp(struct gds_listener *listener, const char *host, uint16_t port)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *addresses;
    int unresolved = getaddrinfo(host, service, &hints, &addresses), failure = EADDRNOTAVAIL;
    if (!unresolved) {
        for (const struct addrinfo *at = addresses; at && failure; at = at->ai_next)
            failure = bind_tcp(listener, at);
        freeaddrinfo(addresses);
    }
    if (failure)
        gds_say("not listening on %s:%u: %s", host, port,
                unresolved ? gai_strerror(unresolved) : strerror(failure));
    return !failure;
}

static bool has_extra_group(int client, gid_t group)
{
    gid_t groups[MAX_PEER_GROUPS];
    socklen_t size = sizeof groups;
    if (getsockopt(client, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0)
        return false;
    for (size_t i = 0; i < size / sizeof groups[0]; i++) {
        if (groups[i] == group)
            return true;
    }
    return false;
}

bool gds_listener_admits(const struct gds_listener *listener, int client)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    /* Over TCP the token decides. */
    if (!*listener->path)
        return true;
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    return peer.uid == 0 || peer.uid == geteuid() ||
           (listener->has_group &&
            (peer.gid == listener->group || has_extra_group(client, listener->group)));
}

void gds_listener_unlink(const struct gds_listener *listener)
{
    struct stat status;
    if (*listener->path && lstat(listener->path, &status) == 0 && is_our_file(listener, &status))
        unlink(listener->path);
}
