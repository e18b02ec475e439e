/* Whether something stands between us and the stub, such as ssh or a port forwarder. */
#ifndef GD_TRANSPORT_RELAY_H
#define GD_TRANSPORT_RELAY_H

#include "transport/connection.h"

/* `pid` and `client_port` are from the stub's hello. */
bool gd_is_relayed(const struct gd_connection *connection, int64_t pid, uint32_t client_port);
/* Explains a closed connection: GHCDEBUG_ERR_ENDED, unless a relay may have failed instead. */
struct ghcdebug_error *gd_peer_is_gone(const struct gd_env *env, const char *name, bool relayed);

#endif
