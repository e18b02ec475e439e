/* Which megablocks the runtime holds. Those that it has given back to the kernel stay mapped, and
 * keep their old contents until the kernel wants the pages, so only its allocator can tell. */
#ifndef GD_RTS_LIVE_MEGABLOCKS_H
#define GD_RTS_LIVE_MEGABLOCKS_H

#include "rts/live/runtime.h"

/* The extents of the heap that it does not hold, by rising address; the last reaches the heap's
 * end. NULL if the allocator is not to be found. The program must be stopped. */
GArray *gd_unused_extents(const struct gd_runtime *runtime, struct gd_memory *memory);

#endif
