/* Accepts clients and gives each a thread, from the program's start of the stub to its end. */
#define _GNU_SOURCE 1
#include "breakpoint.h"
#include "freeze.h"
#include "haskell.h"
#include "listener.h"
#include "offspring.h"
#include "settings.h"

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* More wait in the socket's backlog, so that the program keeps its threads and descriptors. */
#define MAX_CLIENTS 32
#define SEND_BUFFER (2 << 20)
#define ACCEPT_RETRY (100 * GDS_MS)
#define CLOSE_PATIENCE GDS_SECOND
#define EXIT_PATIENCE (200 * GDS_MS)
#define EXIT_TRIES 25

struct client {
    struct gds_server *server; /* NULL if the slot is free. */
    int fd;
    uint16_t port; /* Its own, over TCP. */
    struct gds_wishes wishes;
};

struct gds_server {
    struct gds_server *next;
    struct gds_listener listener;
    struct gds_policy policy;
    pid_t pid;
    bool closing;
    unsigned users; /* The program, the accepting thread and the clients. */
    struct client clients[MAX_CLIENTS];
};

static struct gds_server *servers;

static void drop(struct gds_server *server)
{
    gds_lock();
    bool last = --server->users == 0;
    gds_announce();
    gds_unlock();
    if (last)
        free(server);
}

static void *serve_client(void *slot)
{
    pthread_setname_np(pthread_self(), "ghcdebug-client");
    struct client *client = slot;
    struct gds_server *server = client->server;
    int fd = client->fd, size = SEND_BUFFER;
    /* TCP sizes its own buffer better. */
    if (*server->listener.path)
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    gds_session_run(fd, client->port, &server->policy, gds_listener_admits(&server->listener, fd),
                    &client->wishes);
    gds_lock();
    client->server = NULL;
    gds_unlock();
    gds_close(fd);
    drop(server);
    return NULL;
}

/* NULL once the server is closing. */
static struct client *await_slot(struct gds_server *server)
{
    struct client *slot = NULL;
    gds_lock();
    while (!server->closing && !slot) {
        for (size_t i = 0; i < MAX_CLIENTS && !slot; i++)
            slot = server->clients[i].server ? NULL : &server->clients[i];
        if (!slot)
            gds_await(GDS_NEVER);
    }
    gds_unlock();
    return slot;
}

static void accept_client(struct gds_server *server, struct client *slot)
{
    /* Both families of TCP keep the port in the same place. */
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof peer;
    gds_lock();
    bool closing = server->closing;
    int fd = closing ? -1
                     : gds_own(accept4(server->listener.fd, (struct sockaddr *)&peer, &size,
                                       SOCK_CLOEXEC | SOCK_NONBLOCK));
    *slot = (struct client){server, fd, peer.sin_family == AF_UNIX ? 0 : ntohs(peer.sin_port), {0}};
    bool started = fd >= 0 && gds_spawn(serve_client, slot);
    if (started)
        server->users++;
    else
        slot->server = NULL;
    gds_unlock();
    if (!started && !closing) {
        gds_close(fd);
        gds_sleep(ACCEPT_RETRY);
    }
}

static void *accept_clients(void *context)
{
    struct gds_server *server = context;
    /* By this name `ghcdebug list` tells our socket from the program's own. */
    char name[16];
    snprintf(name, sizeof name, "ghcdebug:%d", server->listener.fd);
    pthread_setname_np(pthread_self(), name);
    struct pollfd polled = {server->listener.fd, POLLIN, 0};
    for (struct client *slot; (slot = await_slot(server));) {
        poll(&polled, 1, -1);
        if (!gds_listener_is_ours(&server->listener))
            break;
        accept_client(server, slot);
    }
    if (gds_listener_is_ours(&server->listener))
        gds_close(polled.fd);
    else
        gds_disown(polled.fd);
    drop(server);
    return NULL;
}

/* A fork of the program has none of our threads, and must not keep our sockets alive. */
static void after_fork(void)
{
    servers = NULL;
    gds_freezes_after_fork();
    gds_runtime_after_fork();
    gds_os_after_fork();
}

static struct gds_server *new_server(bool needs_token)
{
    struct gds_server *server = calloc(1, sizeof *server);
    if (server && gds_policy_init(&server->policy, needs_token))
        return server;
    free(server);
    return NULL;
}

static struct gds_server *start(struct gds_server *server, bool listening)
{
    if (listening) {
        server->pid = getpid();
        server->users = 2;
        if (gds_spawn(accept_clients, server)) {
            gds_lock();
            server->next = servers;
            servers = server;
            gds_unlock();
            return server;
        }
        gds_say("not listening: cannot start a thread");
        gds_listener_unlink(&server->listener);
        gds_close(server->listener.fd);
    }
    free(server);
    return NULL;
}

struct gds_server *ghcdebug_stub_listen_unix(const char *path)
{
    char usual[PATH_MAX];
    if (!path && !(path = gds_setting("GHC_DEBUG_SOCKET"))) {
        if (!gds_default_path(usual, sizeof usual))
            return NULL;
        path = usual;
    }
    struct gds_server *server = new_server(false);
    server = start(
        server, server && gds_listen_unix(&server->listener, path, gds_setting("GHC_DEBUG_GROUP")));
    if (server && path == usual)
        gds_say("listening on %s", path);
    return server;
}

struct gds_server *ghcdebug_stub_listen_tcp(const char *host, uint16_t port)
{
    struct gds_server *server = new_server(true);
    return start(server, server && gds_listen_tcp(&server->listener, host, port));
}

/* With the lock held. Every thread of the server then ends by itself. */
static void shut_down(struct gds_server *server)
{
    struct gds_server **link = &servers;
    while (*link && *link != server)
        link = &(*link)->next;
    if (!*link)
        return;
    *link = server->next;
    server->closing = true;
    gds_listener_unlink(&server->listener);
    if (gds_listener_is_ours(&server->listener))
        shutdown(server->listener.fd, SHUT_RDWR);
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        if (server->clients[i].server)
            shutdown(server->clients[i].fd, SHUT_RDWR);
    }
    gds_announce();
}

/* With the lock held. */
static uint64_t longest_linger(const struct gds_server *server)
{
    uint64_t longest = 0;
    for (size_t i = 0; i < MAX_CLIENTS; i++)
        longest =
            gds_max(longest, server->clients[i].server ? server->clients[i].wishes.linger : 0);
    return longest;
}

/* With the lock held. */
static void take_leave(const struct gds_server *server, bool failed)
{
    uint64_t start = gds_now();
    while (longest_linger(server) && gds_await(start + longest_linger(server)))
        continue;
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        if (server->clients[i].server && server->clients[i].wishes.farewell)
            send(server->clients[i].fd, failed ? "\1" : "\0", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

void ghcdebug_stub_close(struct gds_server *server, bool failed)
{
    if (!server || server->pid != getpid())
        return;
    gds_lock();
    take_leave(server, failed);
    uint64_t deadline = gds_now() + CLOSE_PATIENCE;
    shut_down(server);
    while ((server->users > 1 || (!servers && !gds_freezes_idle())) && gds_await(deadline))
        continue;
    gds_unlock();
    drop(server);
}

/* Returns whether the runtime is free of us. */
static bool end_all(void)
{
    uint64_t deadline = gds_now() + EXIT_PATIENCE;
    gds_freezes_forbid();
    gds_lock();
    while (servers)
        shut_down(servers);
    while (!gds_freezes_idle() && gds_await(deadline))
        continue;
    bool idle = gds_freezes_idle();
    gds_unlock();
    return idle;
}

static void before_exit(void)
{
    for (unsigned tries = 0; !end_all() && tries < EXIT_TRIES; tries++)
        gds_runtime_wake_stop();
}

void ghcdebug_stub_at_exit(void *unused)
{
    (void)unused;
    end_all();
}

bool ghcdebug_stub_first_use(void)
{
    static bool used;
    if (__atomic_exchange_n(&used, true, __ATOMIC_SEQ_CST))
        return false;
    gds_offspring_reap_strays();
    gds_runtime_before_exit(before_exit);
    pthread_atfork(gds_os_before_fork, gds_os_in_parent, after_fork);
    return true;
}

static bool is_listening(void)
{
    gds_lock();
    bool listening = servers != NULL;
    gds_unlock();
    return listening;
}

uint64_t ghcdebug_stub_pause(void)
{
    uint64_t ticket = gds_breakpoint_take();
    gds_say(is_listening() ? "paused until a client has looked at the heap"
                           : "not pausing: no client can connect");
    return ticket;
}

bool ghcdebug_stub_is_paused(uint64_t ticket)
{
    return ticket > gds_breakpoint_passed() && is_listening();
}

void ghcdebug_stub_resume(void)
{
    gds_breakpoint_pass(gds_breakpoint_latest());
}
