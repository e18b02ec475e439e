/* Pure functions from bytes to closures, their pointers and stack frames. */
#ifndef GD_RTS_DECODE_H
#define GD_RTS_DECODE_H

#include "rts/info.h"

#include <inttypes.h>

/* No closure is larger, as no heap is. */
#define GD_MOST_CLOSURE_BYTES (UINT64_C(1) << 40)

/* For a constructor, function, thunk or other closure whose info table tells its whole outline. */
struct gd_outline {
    uint32_t size;          /* 0 if the closure has to be read. */
    uint32_t first_pointer; /* Offset of `pointers` words in a row. */
    uint32_t pointers;
};
struct gd_outline gd_fixed_outline(const struct gd_layout *layout, const struct gd_info *info);

/* GHCDEBUG_ERR_BAD_CLOSURE for "the TYPE at ADDRESS `what`". */
static inline struct ghcdebug_error *gd_corrupt(const struct ghcdebug_info *info, uint64_t address,
                                                const char *what)
{
    return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, address, "the %s at 0x%" PRIx64 " %s", info->key,
                       address, what);
}

/* Sets all but GHCDEBUG_CLOSURE_STATIC. */
struct ghcdebug_error *gd_decode_closure(struct gd_access *access, uint64_t address,
                                         struct ghcdebug_closure *out);
/* The untagged value behind a closure that is GHCDEBUG_CLOSURE_INDIRECTION. */
struct ghcdebug_error *gd_decode_indirectee(struct gd_access *access,
                                            const struct ghcdebug_closure *closure, uint64_t *out);
struct ghcdebug_error *gd_decode_edges(struct gd_access *access,
                                       const struct ghcdebug_closure *closure,
                                       ghcdebug_edge_fn *each, void *context);
/* Where the pointers of a constructor, function, thunk, array or mutable cell lie in a row. */
struct ghcdebug_error *gd_decode_fields(struct gd_access *access,
                                        const struct ghcdebug_closure *closure, uint64_t *address,
                                        uint64_t *count);
struct ghcdebug_error *gd_decode_payload(struct gd_access *access,
                                         const struct ghcdebug_closure *closure, uint64_t *address,
                                         uint64_t *size);

/* The range that a closure's frames fill. It is empty for a closure without any. */
struct ghcdebug_error *gd_decode_stack_range(struct gd_access *access,
                                             const struct ghcdebug_closure *closure,
                                             uint64_t *start, uint64_t *end);
/* The frame at `address`, which must end by `end`. */
struct ghcdebug_error *gd_decode_frame(struct gd_access *access, uint64_t address, uint64_t end,
                                       struct ghcdebug_frame *out);
struct ghcdebug_error *gd_decode_frames(struct gd_access *access,
                                        const struct ghcdebug_closure *closure,
                                        ghcdebug_frame_fn *each, void *context);
struct ghcdebug_error *gd_decode_frame_edges(struct gd_access *access,
                                             const struct ghcdebug_frame *frame,
                                             ghcdebug_edge_fn *each, void *context);

#endif
