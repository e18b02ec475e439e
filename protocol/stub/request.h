#ifndef GDS_REQUEST_H
#define GDS_REQUEST_H

#include "copy.h"

/* The fields of every request. One that was left out is zero. Texts point into the frame. */
struct gds_request {
    bool has_id;
    uint64_t id;
    struct gds_text op, token;
    uint64_t version, wait_ms, max_pause_ms, address, first;
    bool hold, gc, linger, memory;
    struct gds_order order;
    uint64_t order_bytes;
};

bool gds_request_parse(struct gds_request *request, const uint8_t *frame, size_t size,
                       struct gds_failure *why);

#endif
