/* A stream to a stub, over a Unix socket or TCP. Every wait ends at the deadline of `env` or when
 * the caller cancels, and no signal is raised. Use it from one thread at a time.
 *
 * A peer that has gone gives gd_peer_is_gone. After any error the place in the stream is unknown,
 * so all that is left to do is to close it. */
#ifndef GD_TRANSPORT_CONNECTION_H
#define GD_TRANSPORT_CONNECTION_H

#include "base/env.h"

struct gd_connection;

/* `name` is a socket path or tcp://HOST:PORT. `env` outlives the connection. */
struct ghcdebug_error *gd_connect(const struct gd_env *env, const char *name,
                                  struct gd_connection **out);
/* Takes over a connected stream socket, also on failure. `name` is for messages. */
struct ghcdebug_error *gd_connection_adopt(const struct gd_env *env, const char *name, int fd,
                                           struct gd_connection **out);
/* NULL is allowed. */
void gd_connection_close(struct gd_connection *connection);

/* Sends it all. A peer that is busy replying does not read, so when pipelining keep the requests
 * that are still unanswered under GD_PIPELINE_BYTES. */
#define GD_PIPELINE_BYTES (32 * GD_KIB)
struct ghcdebug_error *gd_connection_send(struct gd_connection *connection, const void *bytes,
                                          size_t size);
/* Receives exactly `size` bytes. Small reads are buffered, and large ones land straight in `into`.
 * The deadline starts anew whenever bytes arrive. */
struct ghcdebug_error *gd_connection_receive(struct gd_connection *connection, void *into,
                                             size_t size);
/* The next receive from the socket sets `*fd`: to a descriptor that came along, or else to -1. */
void gd_connection_expect_descriptor(struct gd_connection *connection, int *fd);
/* Sleeps until the time is up, or until there are bytes to receive, which `readable` then tells.
 * Fails at once when the peer goes. */
struct ghcdebug_error *gd_connection_wait(struct gd_connection *connection, uint64_t milliseconds,
                                          bool *readable);

/* Sends a few bytes if that needs no wait, even after a cancellation or an error: for a last
 * "resume". It may run beside a receive or a wait on another thread. */
bool gd_connection_try_send(struct gd_connection *connection, const void *bytes, size_t size);

/* From this gd_monotonic_ns() on, the socket is left alone and calls time out. 0 for never. */
void gd_connection_set_deadline(struct gd_connection *connection, uint64_t deadline_ns);
/* See relay.h. */
void gd_connection_set_relayed(struct gd_connection *connection, bool relayed);

/* For handing the socket to another process. Closing the connection does not shut it down. */
int gd_connection_fd(const struct gd_connection *connection);
/* The process that listens on a Unix socket, or 0 if unknown. */
int64_t gd_connection_peer_pid(const struct gd_connection *connection);

#endif
