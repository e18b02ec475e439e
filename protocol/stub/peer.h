/* A client's socket: frames in, and frames and raw bytes out. After a failure it is `broken`, and
 * nothing more is sent. Waits end only when the client acts, or at `deadline`. */
#ifndef GDS_PEER_H
#define GDS_PEER_H

#include "emit.h"
#include "pack.h"
#include "wire.h"

#define GDS_FRAME_ROOM (GD_WIRE_LENGTH_SIZE + GD_WIRE_MAX_FRAME)

struct gds_peer {
    int fd; /* It does not block. */
    bool broken;
    uint64_t deadline;
    uint64_t lease;
    _Atomic uint64_t *renewed; /* Unless NULL, set to the time whenever bytes move. */
    uint64_t ticket;           /* The program's pause that is passed when the lease runs out. */

    size_t in_start, in_end, out_size;
    struct gds_packer packer;
    uint8_t in[GDS_FRAME_ROOM], out[2 * GDS_FRAME_ROOM];
};

/* The next bytes, at most a frame's worth, valid until the next call. Sends what is queued before
 * it waits. NULL if broken. */
const uint8_t *gds_peer_take(struct gds_peer *peer, size_t size);

/* Queues a frame, which is a map. */
struct gds_group gds_peer_begin_frame(struct gds_peer *peer);
void gds_peer_end_frame(struct gds_peer *peer);
/* Queues `size` bytes, at most a frame's worth, for the caller to fill. */
uint8_t *gds_peer_queue(struct gds_peer *peer, size_t size);
void gds_peer_flush(struct gds_peer *peer);

/* Sends memory, after what is queued. The context is the peer. */
gds_emit_fn gds_peer_emit;
/* Each of these two moves bytes out of a pipe that does not block, and returns how many: fewer than
 * `size` if the pipe has ended or the peer is broken. */
size_t gds_peer_read_pipe(struct gds_peer *peer, int pipe, void *into, size_t size);
size_t gds_peer_send_pipe(struct gds_peer *peer, int pipe, size_t size);
/* Awaits a byte from `socket`, and sends what is queued along with the descriptor that it brought.
 */
void gds_peer_pass_descriptor(struct gds_peer *peer, int socket);

#endif
