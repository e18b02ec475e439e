#include "emit.h"

#include <errno.h>

bool gds_emit_zeros(gds_emit_fn *emit, void *context, uint64_t size)
{
    static char zeros[16 * GDS_PAGE];
    while (size > 0) {
        long sent = emit(context, (uintptr_t)zeros, gds_min(size, sizeof zeros));
        if (sent <= 0)
            return false;
        size -= (uint64_t)sent;
    }
    return true;
}

bool gds_emit_range(gds_emit_fn *emit, void *context, struct gds_range range, uint64_t *got)
{
    /* A failed call may have dropped good pages before the bad one, so go over it page by page. */
    bool by_page = false;
    for (*got = 0; *got < range.size;) {
        uint64_t at = range.address + *got, left = range.size - *got;
        long sent = emit(context, at, by_page ? gds_min(left, GDS_PAGE - at % GDS_PAGE) : left);
        if (sent > 0)
            *got += (uint64_t)sent;
        else if (sent != -EFAULT)
            return false;
        else if (by_page)
            return gds_emit_zeros(emit, context, left);
        else
            by_page = true;
    }
    return true;
}
