#include "request.h"

/* Returns whether they are within the limits. */
static bool parse_ranges(struct gds_request *request, struct gds_unpacker *in)
{
    request->order.count = request->order_bytes = 0;
    bool fit = true;
    for (uint64_t count = gds_unpack_array(in); count > 0 && !in->failed; count--) {
        in->failed |= gds_unpack_array(in) != 2;
        uint64_t address = gds_unpack_uint(in), size = gds_unpack_uint(in);
        fit &= request->order.count < GD_WIRE_MAX_RANGES &&
               size <= GD_WIRE_MAX_READ - request->order_bytes;
        if (fit) {
            request->order.ranges[request->order.count++] = (struct gds_range){address, size};
            request->order_bytes += size;
        }
    }
    return fit;
}

static void parse_field(struct gds_request *request, struct gds_text key, struct gds_unpacker *in)
{
    if (gds_text_is(key, "id")) {
        request->id = gds_unpack_uint(in);
        request->has_id = !in->failed;
    } else if (gds_text_is(key, "op")) {
        request->op = gds_unpack_string(in);
    } else if (gds_text_is(key, "token")) {
        request->token = gds_unpack_string(in);
    } else if (gds_text_is(key, "version")) {
        request->version = gds_unpack_uint(in);
    } else if (gds_text_is(key, "wait_ms")) {
        request->wait_ms = gds_unpack_uint(in);
    } else if (gds_text_is(key, "max_pause_ms")) {
        request->max_pause_ms = gds_unpack_uint(in);
    } else if (gds_text_is(key, "address")) {
        request->address = gds_unpack_uint(in);
    } else if (gds_text_is(key, "first")) {
        request->first = gds_unpack_uint(in);
    } else if (gds_text_is(key, "hold")) {
        request->hold = gds_unpack_bool(in);
    } else if (gds_text_is(key, "gc")) {
        request->gc = gds_unpack_bool(in);
    } else if (gds_text_is(key, "linger")) {
        request->linger = gds_unpack_bool(in);
    } else if (gds_text_is(key, "memory")) {
        request->memory = gds_unpack_bool(in);
    } else {
        gds_unpack_skip(in);
    }
}

bool gds_request_parse(struct gds_request *request, const uint8_t *frame, size_t size,
                       struct gds_failure *why)
{
    struct gds_unpacker in = {frame, frame + size, false};
    *request = (struct gds_request){.op = {"", 0}, .token = {"", 0}};
    bool fit = true;
    for (uint64_t count = gds_unpack_map(&in); count > 0 && !in.failed; count--) {
        struct gds_text key = gds_unpack_string(&in);
        if (gds_text_is(key, "ranges"))
            fit &= parse_ranges(request, &in);
        else
            parse_field(request, key, &in);
    }
    if (in.failed || in.at != in.end)
        return gds_fail(why, GD_WIRE_BAD_REQUEST,
                        "a request is one msgpack map, with fields of the specified types");
    return fit || gds_fail(why, GD_WIRE_BAD_REQUEST, "a read is at most %d ranges and %d bytes",
                           GD_WIRE_MAX_RANGES, GD_WIRE_MAX_READ);
}
