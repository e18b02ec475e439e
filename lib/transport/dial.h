/* What gd_connect is made of, some of which a listener needs too. */
#ifndef GD_TRANSPORT_DIAL_H
#define GD_TRANSPORT_DIAL_H

#include "transport/connection.h"

#include <netdb.h>
#include <uv.h>

#define GD_TCP_PREFIX "tcp://"

/* Of [HOST:]PORT, where an IPv6 address stands in brackets: the host, which may be empty, for
 * g_free. NULL unless the port is a number from `least_port` on. */
char *gd_split_address(const char *address, unsigned least_port, const char **port);
/* Closes its handles too. */
void gd_close_loop(uv_loop_t *loop);
/* The addresses of tcp://HOST:PORT, for freeaddrinfo. */
struct ghcdebug_error *gd_resolve(const struct gd_env *env, const char *name,
                                  struct addrinfo **out);
/* Waits for the end of a connect that is in progress. `failure` is 0 or an error number. */
struct ghcdebug_error *gd_connection_await_connect(struct gd_connection *connection,
                                                   uint64_t milliseconds, int *failure);

#endif
