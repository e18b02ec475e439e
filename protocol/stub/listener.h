/* A listening socket, and who may use it. */
#ifndef GDS_LISTENER_H
#define GDS_LISTENER_H

#include "os.h"

#include <limits.h>
#include <sys/stat.h>

struct gds_listener {
    int fd; /* It does not block. */
    ino_t inode;
    char path[PATH_MAX]; /* Absolute. Empty for TCP. */
    struct stat file;
    bool has_group;
    gid_t group;
};

/* Each of these two says what is wrong, if it fails. `group` is a name, a number or NULL. */
bool gds_listen_unix(struct gds_listener *listener, const char *path, const char *group);
bool gds_listen_tcp(struct gds_listener *listener, const char *host, uint16_t port);
/* False if the program has closed the descriptor, as a daemon may. It could be reused by now. */
bool gds_listener_is_ours(const struct gds_listener *listener);
bool gds_listener_admits(const struct gds_listener *listener, int client);
/* Removes the socket's file, unless something else has taken its place. */
void gds_listener_unlink(const struct gds_listener *listener);

#endif
