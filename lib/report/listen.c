/* Serves the latest sample to Prometheus: one request for each connection, on a private loop. */
#include "base/room.h"
#include "base/thread.h"
#include "report/format.h"
#include "report/sink.h"
#include "transport/dial.h"

#define MOST_CLIENTS 64
#define LONGEST_REQUEST 8192

struct server {
    uv_loop_t loop;
    uv_tcp_t listener;
    uv_async_t stop;
    GThread *thread;
    GQueue clients; /* Oldest first. */
    struct gd_format_state state;
    GMutex lock;
    char *metrics; /* Under the lock. NULL before the first sample. */
};

struct client {
    uv_tcp_t socket;
    uv_write_t write;
    struct server *server;
    char *response;
    size_t received;
    char request[LONGEST_REQUEST + 1];
};

static void free_client(uv_handle_t *handle)
{
    struct client *client = handle->data;
    g_free(client->response);
    g_free(client);
}

static void drop(struct client *client)
{
    if (g_queue_remove(&client->server->clients, client))
        uv_close((uv_handle_t *)&client->socket, free_client);
}

static void on_written(uv_write_t *write, int status)
{
    (void)status;
    drop(write->handle->data);
}

static char *make_response(const char *status, const char *body, bool head_only)
{
    return g_strdup_printf("HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8"
                           "\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s",
                           status, strlen(body), head_only ? "" : body);
}

static char *answer(struct server *server, const char *request)
{
    g_auto(GStrv) words = g_strsplit_set(request, " ?", 3);
    bool head_only = g_strcmp0(words[0], "HEAD") == 0;
    if (!head_only && g_strcmp0(words[0], "GET") != 0)
        return make_response("501 Not Implemented", "Use GET.\n", false);
    if (g_strcmp0(words[1], "/metrics") != 0 && g_strcmp0(words[1], "/") != 0)
        return make_response("404 Not Found", "The metrics are at /metrics.\n", head_only);
    g_mutex_lock(&server->lock);
    char *response = server->metrics
                         ? make_response("200 OK", server->metrics, head_only)
                         : make_response("503 Service Unavailable", "No sample yet.\n", head_only);
    g_mutex_unlock(&server->lock);
    return response;
}

static void offer_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    struct client *client = handle->data;
    *room = uv_buf_init(client->request + client->received,
                        (unsigned)(LONGEST_REQUEST - client->received));
}

/* A request that is too long leaves no room, which is an error here. */
static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *room)
{
    (void)room;
    struct client *client = stream->data;
    if (count < 0) {
        drop(client);
        return;
    }
    client->received += (size_t)count;
    if (!strstr(client->request, "\r\n\r\n") && !strstr(client->request, "\n\n"))
        return;
    uv_read_stop(stream);
    client->response = answer(client->server, client->request);
    uv_buf_t bytes = uv_buf_init(client->response, (unsigned)strlen(client->response));
    if (uv_write(&client->write, stream, &bytes, 1, on_written))
        drop(client);
}

/* Idle connections give way to new ones, so they can neither pile up nor keep a scrape out. */
static void on_connection(uv_stream_t *listener, int status)
{
    struct server *server = listener->data;
    if (status)
        return;
    if (server->clients.length == MOST_CLIENTS)
        drop(g_queue_peek_head(&server->clients));
    struct client *client = g_new0(struct client, 1);
    client->server = server;
    uv_tcp_init(&server->loop, &client->socket);
    client->socket.data = client;
    g_queue_push_tail(&server->clients, client);
    uv_stream_t *stream = (uv_stream_t *)&client->socket;
    if (uv_accept(listener, stream) || uv_read_start(stream, offer_room, on_read))
        drop(client);
}

static void on_stop(uv_async_t *stop)
{
    uv_stop(stop->loop);
}

static void *serve(void *context)
{
    struct server *server = context;
    uv_run(&server->loop, UV_RUN_DEFAULT);
    return NULL;
}

static struct ghcdebug_error *set_metrics(void *context, const struct ghcdebug_sample *sample)
{
    struct server *server = context;
    GString *text = g_string_new(NULL);
    gd_prometheus_format.render(text, sample, &server->state);
    g_mutex_lock(&server->lock);
    g_free(server->metrics);
    server->metrics = g_string_free(text, FALSE);
    g_mutex_unlock(&server->lock);
    return NULL;
}

static struct ghcdebug_error *close_server(void *context)
{
    struct server *server = context;
    if (server->thread) {
        uv_async_send(&server->stop);
        g_thread_join(server->thread);
    }
    while (server->clients.length)
        drop(g_queue_peek_head(&server->clients));
    gd_close_loop(&server->loop);
    ghcdebug_census_free(server->state.memory);
    g_mutex_clear(&server->lock);
    g_free(server->metrics);
    g_free(server);
    return NULL;
}

static struct ghcdebug_error *resolve(const char *address, struct sockaddr_storage *out)
{
    const char *port;
    g_autofree char *host = gd_split_address(address, 0, &port);
    if (!host)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`ghcdebug_sink_listen` takes PORT or HOST:PORT, not '%s'", address);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(*host ? host : "127.0.0.1", port, &hints, &found);
    if (failure)
        return gd_error(GHCDEBUG_ERR_NOT_FOUND, "cannot listen on %s: %s", address,
                        gai_strerror(failure));
    memcpy(out, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return NULL;
}

/* Returns libuv's status. `where` is told the port. */
static int start_listening(struct server *server, struct sockaddr_storage *where)
{
    int length = sizeof *where, status = uv_async_init(&server->loop, &server->stop, on_stop);
    if (!status)
        status = uv_tcp_init(&server->loop, &server->listener);
    server->listener.data = server;
    if (!status)
        status = uv_tcp_bind(&server->listener, (struct sockaddr *)where, 0);
    if (!status)
        status = uv_listen((uv_stream_t *)&server->listener, MOST_CLIENTS, on_connection);
    return status ? status
                  : uv_tcp_getsockname(&server->listener, (struct sockaddr *)where, &length);
}

static struct ghcdebug_error *cannot_listen(const char *address, int status)
{
    return gd_error(GHCDEBUG_ERR_IO, "cannot listen on %s: %s", address, uv_strerror(status));
}

struct ghcdebug_error *ghcdebug_sink_listen(const char *address, uint16_t *port,
                                            struct ghcdebug_sink **out)
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } where = {0};
    GD_TRY(gd_check_descriptors());
    GD_TRY(resolve(address, &where.any));
    struct server *server = g_new0(struct server, 1);
    int status = uv_loop_init(&server->loop);
    if (status) {
        g_free(server);
        return cannot_listen(address, status);
    }
    g_mutex_init(&server->lock);
    status = start_listening(server, &where.any);
    struct ghcdebug_error *err =
        status ? cannot_listen(address, status)
               : gd_start_thread("ghcdebug-listen", serve, server, &server->thread);
    if (err) {
        ghcdebug_error_free(close_server(server));
        return err;
    }
    if (port)
        *port = ntohs(where.any.ss_family == AF_INET ? where.v4.sin_port : where.v6.sin6_port);
    *out = gd_sink_new(set_metrics, close_server, server);
    return NULL;
}
