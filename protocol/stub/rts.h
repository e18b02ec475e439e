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

/* The variables of a shared runtime. Empty in a static link. The first call takes the loader's
 * lock, and is made as the stub starts. */
struct gds_range gds_runtime_data(void);

/* Three ways to take every capability of a threaded runtime. None holds a lock of the runtime's
 * while it waits for one: a collection takes the capabilities first, and its locks second. */
struct gds_stopper {
    bool (*works)(void); /* NULL in the last, which always does. */
    bool (*stop)(void);  /* False if it holds nothing, and may be tried again. */
    void (*resume)(void);
    bool takes_disabled; /* The capabilities that setNumCapabilities has turned off, too. */
};
extern const struct gds_stopper gds_pause_stopper, gds_sync_stopper, gds_gather_stopper;
void gds_pause_after_fork(void);

/* rts_single.c: the runtime without -threaded. */
bool gds_single_stop(struct gds_stop *stop);
void gds_single_resume(void);
void gds_single_after_fork(void);

/* rts_deadlock.c: likewise. Whether every other thread is blocked, and has run since last time. */
bool gds_newly_stuck(void);

/* rts_threaded.c and rts_offsets.c, whose headers cannot be mixed with the others. */
extern const size_t gds_threaded_trec_entry_size, gds_capability_weaks_offset;

#endif
