/* Requests and replies in the frames of protocol/README.md. Use it from one thread at a time.
 *
 * An error that the stub sent leaves the channel usable. Any other breaks it: the connection is
 * closed there and then, so that the program goes on, and every later call fails the same way. */
#ifndef GD_TRANSPORT_CHANNEL_H
#define GD_TRANSPORT_CHANNEL_H

#include "transport/connection.h"
#include "transport/fields.h"

struct gd_channel;

/* Takes over a connection on which our stub has answered the first frame. */
struct gd_channel *gd_channel_new(const char *name, struct gd_connection *connection);
/* NULL is allowed. */
void gd_channel_free(struct gd_channel *channel);
bool gd_channel_is_broken(const struct gd_channel *channel);

/* Starts a request. Put exactly `fields` more fields, then send it. Requests may be pipelined. */
msgpack_packer *gd_channel_begin(struct gd_channel *channel, const char *op, size_t fields);
struct ghcdebug_error *gd_channel_send(struct gd_channel *channel);
/* Tells whether a reply begins within this time. It also finds that the program has ended. */
struct ghcdebug_error *gd_channel_wait(struct gd_channel *channel, uint64_t milliseconds,
                                       bool *readable);
/* The next frame of the oldest reply, valid until the next. One with `bytes` is followed by those,
 * and then by another frame. */
struct ghcdebug_error *gd_channel_receive(struct gd_channel *channel, struct gd_value *reply);
struct ghcdebug_error *gd_channel_receive_bytes(struct gd_channel *channel, void *into,
                                                size_t size);
/* Send and receive in one. */
struct ghcdebug_error *gd_channel_call(struct gd_channel *channel, struct gd_value *reply);
/* Likewise. If a descriptor comes with the reply, it is put in `*fd`, also on failure. */
struct ghcdebug_error *gd_channel_call_for_descriptor(struct gd_channel *channel, int *fd);
/* Breaks the channel if the last frame lacked a field that was read, or is not `sound`. */
struct ghcdebug_error *gd_channel_check(struct gd_channel *channel, bool sound);

/* Renews the lease from a thread, so that it outlasts any computation but not a stopped process. */
struct ghcdebug_error *gd_channel_start_renewing(struct gd_channel *channel, uint64_t interval_ms);
void gd_channel_stop_renewing(struct gd_channel *channel);

#endif
