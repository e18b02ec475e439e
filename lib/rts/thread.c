#include "rts/thread.h"

#include "base/cursor.h"

/* For other reasons the field holds a descriptor or a time, or is stale: scavengeTSO. */
static bool is_blocked_on_closure(enum gd_why_blocked why)
{
    return why == GD_NOT_BLOCKED || why == GD_BLOCKED_ON_MVAR || why == GD_BLOCKED_ON_MVAR_READ ||
           why == GD_BLOCKED_ON_BLACK_HOLE || why == GD_BLOCKED_ON_THROW_TO ||
           why == GD_BLOCKED_ON_IO_COMPLETION;
}

struct ghcdebug_error *gd_decode_thread(struct gd_access *access, uint64_t address,
                                        struct gd_thread *out)
{
    const struct gd_layout *layout = access->layout;
    uint8_t bytes[GD_MOST_STRUCT_BYTES];
    GD_TRY(access->read(access, address, bytes, layout->tso_size));
    uint16_t what_next = (uint16_t)gd_load32(bytes + layout->tso_what_next);
    *out = (struct gd_thread){
        .next = gd_untag(gd_load64(bytes + layout->tso_global_link)),
        .stack = gd_untag(gd_load64(bytes + layout->tso_stack)),
        .label = layout->tso_label ? gd_untag(gd_load64(bytes + layout->tso_label)) : 0,
        .why_blocked = (uint16_t)gd_load32(bytes + layout->tso_why_blocked),
        .finished = what_next == GD_THREAD_KILLED || what_next == GD_THREAD_COMPLETE,
    };
    memcpy(&out->id, bytes + layout->tso_id, layout->tso_id_size);
    if (is_blocked_on_closure(out->why_blocked))
        out->blocked_on = gd_untag(gd_load64(bytes + layout->tso_block_info));
    return NULL;
}

struct ghcdebug_error *gd_decode_weak(struct gd_access *access, uint64_t address,
                                      struct gd_weak *out)
{
    const struct gd_layout *layout = access->layout;
    uint8_t bytes[GD_MOST_STRUCT_BYTES];
    GD_TRY(access->read(access, address, bytes, layout->header_size + 5 * GD_WORD));
    *out = (struct gd_weak){
        .next = gd_untag(gd_load64(bytes + layout->weak_link)),
        .key = gd_untag(gd_load64(bytes + layout->weak_key)),
        .value = gd_untag(gd_load64(bytes + layout->weak_value)),
        .finalizer = gd_untag(gd_load64(bytes + layout->weak_finalizer)),
        .c_finalizers = gd_untag(gd_load64(bytes + layout->weak_cfinalizers)),
    };
    return NULL;
}
