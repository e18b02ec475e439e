/* What the files rts_*.c share. */
#ifndef GDS_RTS_H
#define GDS_RTS_H

#include "runtime.h"

/* Declares a symbol of the runtime under a name of ours, whose address is NULL if it is absent.
 * The runtime's hidden symbols resolve in a static link only. */
#define GDS_OPTIONAL(symbol) __asm__(#symbol) __attribute__((weak))

/* rts_stop.c. While stopped: the capabilities that are enabled. */
size_t gds_capability_count(void);
void *gds_capability(size_t index);

/* The variables of a shared runtime. Empty in a static link. */
struct gds_range gds_runtime_data(void);

/* rts_gather.c: holds every capability, each from a thread of its own, or in the end none. */
bool gds_gather(uint32_t count);
void gds_scatter(void);

/* rts_single.c: the runtime without -threaded. */
bool gds_single_stop(struct gds_stop *stop);
void gds_single_resume(void);
void gds_single_after_fork(void);

/* rts_threaded.c and rts_offsets.c, whose headers cannot be mixed with the others. */
extern const size_t gds_threaded_trec_entry_size, gds_capability_weaks_offset;

#endif
