/* The frozen copy: a process that does nothing but pour ranges of its memory into a pipe, or lend
 * a descriptor through which they can be read. */
#ifndef GDS_COPY_H
#define GDS_COPY_H

#include "runtime.h"
#include "wire.h"

#include <sys/types.h>

/* The copy answers with the bytes of each range. Then, so as not to wait for room behind those, it
 * sends a uint64_t for each range back where the order came from: how many were real. */
struct gds_order {
    uint32_t count;
    bool lend; /* Instead, send back one byte, with the descriptor if it can be had. */
    struct gds_range ranges[GD_WIRE_MAX_RANGES];
};

struct gds_copy {
    pid_t pid;
    int orders, answers; /* Our ends of a socket pair and a pipe. They do not block. */
    int lifeline;        /* The copy dies when this closes, so with the program or its exec. */
};

/* Makes the copy, leaving out the `unused` ranges. Returns 0 or an error number. */
int gds_copy_make(struct gds_copy *copy, const struct gds_table *unused);
/* Waits until it has let go of the program's files. Returns 0, ETIMEDOUT, or ECHILD if it died. */
int gds_copy_await(const struct gds_copy *copy, uint64_t deadline);
/* False if the copy is gone. The previous order must have been answered in full. */
bool gds_copy_order(const struct gds_copy *copy, const struct gds_order *order);
/* Kills and reaps it. Our ends stay open, for whoever is reading. */
void gds_copy_kill(struct gds_copy *copy);
void gds_copy_close(struct gds_copy *copy);

#endif
