/* Cuts a batch of reads into requests within the wire's limits, and keeps several in flight. */
#include "source/stub/stub.h"
#include "wire.h"

#define MAX_REQUEST_SIZE (64 + 16 * GD_WIRE_MAX_RANGES)
#define WINDOW (GD_PIPELINE_BYTES / MAX_REQUEST_SIZE)

/* A place in the batch. Sending and receiving each have one, and cut the same requests. */
struct place {
    struct gd_read *read, *end;
    size_t offset;
};

struct request {
    struct {
        struct gd_read *read;
        size_t offset, size;
    } pieces[GD_WIRE_MAX_RANGES];
    size_t count, bytes;
};

static void cut_request(struct place *at, struct request *out)
{
    out->count = out->bytes = 0;
    while (at->read < at->end && out->count < GD_WIRE_MAX_RANGES && out->bytes < GD_WIRE_MAX_READ) {
        size_t size = MIN(at->read->size - at->offset, GD_WIRE_MAX_READ - out->bytes);
        out->pieces[out->count].read = at->read;
        out->pieces[out->count].offset = at->offset;
        out->pieces[out->count++].size = size;
        out->bytes += size;
        at->offset += size;
        if (at->offset == at->read->size) {
            at->read++;
            at->offset = 0;
        }
    }
}

static struct ghcdebug_error *send_next(struct gd_channel *channel, uint64_t module,
                                        struct place *at)
{
    struct request request;
    cut_request(at, &request);
    msgpack_packer *out =
        gd_channel_begin(channel, module ? "read_module" : "read", module ? 2 : 1);
    if (module)
        gd_put_uint(out, "address", module);
    gd_put_key(out, "ranges");
    msgpack_pack_array(out, request.count);
    for (size_t i = 0; i < request.count; i++) {
        msgpack_pack_array(out, 2);
        msgpack_pack_uint64(out, request.pieces[i].read->address + request.pieces[i].offset);
        msgpack_pack_uint64(out, request.pieces[i].size);
    }
    return gd_channel_send(channel);
}

static struct ghcdebug_error *receive_next(struct gd_channel *channel, struct place *at)
{
    struct request request;
    struct gd_value reply;
    cut_request(at, &request);
    GD_TRY(gd_channel_receive(channel, &reply));
    GD_TRY(
        gd_channel_check(channel, gd_value_uint(gd_value_field(reply, "bytes")) == request.bytes));
    for (size_t i = 0; i < request.count; i++) {
        char *into = request.pieces[i].read->into;
        if (request.pieces[i].size)
            GD_TRY(gd_channel_receive_bytes(channel, into + request.pieces[i].offset,
                                            request.pieces[i].size));
    }
    GD_TRY(gd_channel_receive(channel, &reply));
    struct gd_value counts = gd_value_field(reply, "got");
    for (size_t i = 0; i < request.count; i++) {
        uint64_t got = gd_value_uint(gd_value_item(counts, i));
        GD_TRY(gd_channel_check(channel, got <= request.pieces[i].size));
        if (request.pieces[i].read->got == request.pieces[i].offset)
            request.pieces[i].read->got += got;
    }
    return NULL;
}

struct ghcdebug_error *gd_stub_read(struct gd_channel *channel, uint64_t module,
                                    struct gd_read *reads, size_t count)
{
    if (count == 0)
        return NULL;
    for (size_t i = 0; i < count; i++)
        reads[i].got = 0;
    struct place sending = {reads, reads + count, 0}, receiving = sending;
    struct ghcdebug_error *err = NULL;
    /* After a refusal, the replies that are under way must still be taken off the wire. */
    for (size_t in_flight = 0; in_flight > 0 || (!err && sending.read < sending.end);) {
        if (!err && sending.read < sending.end && in_flight < WINDOW) {
            err = send_next(channel, module, &sending);
            in_flight++;
            continue;
        }
        err = gd_first_error(err, receive_next(channel, &receiving));
        in_flight--;
    }
    return err;
}
