#define _GNU_SOURCE 1
#include "peer.h"

#include "breakpoint.h"
#include "descriptor.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Below this, one copy and one send are quicker than a splice between two sends. */
#define SMALL_PAYLOAD 32768

static void renew(struct gds_peer *peer)
{
    if (peer->renewed)
        *peer->renewed = gds_now();
}

/* Waits for `fd`, which is the socket or a pipe. */
static void await(struct gds_peer *peer, int fd, short events)
{
    struct pollfd polled[] = {{fd, events, 0}, {peer->fd, 0, 0}};
    uint64_t now = gds_now(), limit = peer->ticket ? peer->lease : GDS_NEVER;
    if (peer->deadline != GDS_NEVER)
        limit = gds_min(limit, peer->deadline - gds_min(peer->deadline, now));
    int ready = poll(polled, 2, limit == GDS_NEVER ? -1 : (int)(limit / GDS_MS) + 1);
    if (ready == 0) {
        gds_breakpoint_pass(peer->ticket);
        peer->ticket = 0;
    }
    peer->broken |= now >= peer->deadline || (ready < 0 && errno != EINTR) ||
                    (polled[1].revents && !polled[0].revents);
}

static bool must_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static long send_some(void *context, uint64_t address, size_t size)
{
    struct gds_peer *peer = context;
    while (!peer->broken) {
        /* Not send(), whose wrappers, such as a sanitizer's, may touch the bytes. */
        long sent = syscall(SYS_sendto, peer->fd, address, size, (long)MSG_NOSIGNAL, NULL, 0L);
        if (sent > 0) {
            renew(peer);
            return sent;
        }
        if (errno == EFAULT)
            return -EFAULT;
        if (must_wait())
            await(peer, peer->fd, POLLOUT);
        else
            peer->broken = true;
    }
    return -EPIPE;
}

void gds_peer_flush(struct gds_peer *peer)
{
    uint64_t sent;
    gds_emit_range(send_some, peer, (struct gds_range){(uintptr_t)peer->out, peer->out_size},
                   &sent);
    peer->out_size = 0;
}

long gds_peer_emit(void *context, uint64_t address, size_t size)
{
    gds_peer_flush(context);
    return send_some(context, address, size);
}

const uint8_t *gds_peer_take(struct gds_peer *peer, size_t size)
{
    if (peer->in_end - peer->in_start < size) {
        gds_peer_flush(peer);
        peer->in_end -= peer->in_start;
        memmove(peer->in, peer->in + peer->in_start, peer->in_end);
        peer->in_start = 0;
    }
    while (!peer->broken && peer->in_end - peer->in_start < size) {
        ssize_t got = recv(peer->fd, peer->in + peer->in_end, sizeof peer->in - peer->in_end, 0);
        if (got > 0) {
            peer->in_end += (size_t)got;
            renew(peer);
        } else if (got < 0 && must_wait()) {
            await(peer, peer->fd, POLLIN);
        } else {
            peer->broken = true;
        }
    }
    if (peer->broken)
        return NULL;
    peer->in_start += size;
    return peer->in + peer->in_start - size;
}

static uint8_t *room_for_frame(struct gds_peer *peer)
{
    if (sizeof peer->out - peer->out_size < GDS_FRAME_ROOM)
        gds_peer_flush(peer);
    return peer->out + peer->out_size;
}

uint8_t *gds_peer_queue(struct gds_peer *peer, size_t size)
{
    uint8_t *start = room_for_frame(peer);
    peer->out_size += size;
    return start;
}

struct gds_group gds_peer_begin_frame(struct gds_peer *peer)
{
    uint8_t *start = room_for_frame(peer);
    peer->packer = (struct gds_packer){start + GD_WIRE_LENGTH_SIZE, start + GDS_FRAME_ROOM, false};
    return gds_pack_map(&peer->packer);
}

void gds_peer_end_frame(struct gds_peer *peer)
{
    uint8_t *start = peer->out + peer->out_size;
    size_t size = (size_t)(peer->packer.at - start);
    uint32_t length = htonl((uint32_t)(size - GD_WIRE_LENGTH_SIZE));
    memcpy(start, &length, sizeof length);
    peer->out_size += size;
    peer->broken |= peer->packer.failed;
}

size_t gds_peer_read_pipe(struct gds_peer *peer, int pipe, void *into, size_t size)
{
    size_t done = 0;
    while (!peer->broken && done < size) {
        ssize_t got = read(pipe, (char *)into + done, size - done);
        if (got > 0)
            done += (size_t)got;
        else if (got < 0 && must_wait())
            await(peer, pipe, POLLIN);
        else
            break;
    }
    return done;
}

static size_t copy_from_pipe(struct gds_peer *peer, int pipe, size_t size)
{
    size_t done = 0;
    for (size_t got = 1; got > 0 && done < size; done += got) {
        uint8_t *into = room_for_frame(peer);
        got = gds_peer_read_pipe(peer, pipe, into, gds_min(size - done, GD_WIRE_MAX_FRAME));
        peer->out_size += got;
    }
    return done;
}

size_t gds_peer_send_pipe(struct gds_peer *peer, int pipe, size_t size)
{
    if (size <= SMALL_PAYLOAD)
        return copy_from_pipe(peer, pipe, size);
    /* The copy holds the pipe's lock while it fills it, and the client need not wake before. */
    await(peer, pipe, POLLIN);
    gds_peer_flush(peer);
    size_t done = 0;
    while (!peer->broken && done < size) {
        ssize_t moved = splice(pipe, NULL, peer->fd, NULL, size - done, SPLICE_F_NONBLOCK);
        if (moved > 0) {
            done += (size_t)moved;
            renew(peer);
        } else if (moved < 0 && must_wait()) {
            await(peer, pipe, POLLIN);
            await(peer, peer->fd, POLLOUT);
        } else {
            /* The pipe or the socket has ended, which this finds too, or splice is forbidden. */
            return done + copy_from_pipe(peer, pipe, size - done);
        }
    }
    return done;
}

void gds_peer_pass_descriptor(struct gds_peer *peer, int socket)
{
    int fd = -1;
    for (bool waits = true; waits && !peer->broken;) {
        await(peer, socket, POLLIN);
        gds_lock();
        waits = gds_descriptor_receive(socket, &fd) < 0 && must_wait();
        gds_own(fd);
        gds_unlock();
    }
    if (fd >= 0 && gds_descriptor_send(peer->fd, fd, peer->out))
        memmove(peer->out, peer->out + 1, --peer->out_size);
    gds_close(fd);
}
