/* Hands memory to the kernel, which turns a bad address into an error and not a fault. */
#ifndef GDS_EMIT_H
#define GDS_EMIT_H

#include "os.h"

/* As write(2), but it blocks and gives minus the error number. */
typedef long gds_emit_fn(void *context, uint64_t address, size_t size);

/* Emits exactly `range.size` bytes: the `got` that can be read, then zeros. False if `emit` failed
 * for any other reason. These two call no library function, so the frozen copy may use them. */
bool gds_emit_range(gds_emit_fn *emit, void *context, struct gds_range range, uint64_t *got);
bool gds_emit_zeros(gds_emit_fn *emit, void *context, uint64_t size);

#endif
