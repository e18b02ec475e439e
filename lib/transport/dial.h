/* What gd_connect is made of. */
#ifndef GD_TRANSPORT_DIAL_H
#define GD_TRANSPORT_DIAL_H

#include "transport/connection.h"

#include <netdb.h>

#define GD_TCP_PREFIX "tcp://"

/* The addresses of tcp://HOST:PORT, for freeaddrinfo. */
struct ghcdebug_error *gd_resolve(const struct gd_env *env, const char *name,
                                  struct addrinfo **out);
/* Waits for the end of a connect that is in progress. `failure` is 0 or an error number. */
struct ghcdebug_error *gd_connection_await_connect(struct gd_connection *connection,
                                                   uint64_t milliseconds, int *failure);

#endif
