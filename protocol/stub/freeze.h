/* Freezes, as a client's thread sees them. There is one at a time, and clients queue for it. */
#ifndef GDS_FREEZE_H
#define GDS_FREEZE_H

#include "keeper.h"

struct gds_freeze_request {
    bool hold, collect;
    uint64_t max_pause; /* Or GDS_NEVER. */
    uint64_t lease;
    uint64_t deadline; /* For the heap to be frozen. */
    int client;        /* It is given up if this socket is closed. */
};

/* NULL on failure. */
struct gds_freeze *gds_freeze_begin(const struct gds_freeze_request *request,
                                    struct gds_failure *why);
/* Whether all that has been read from it so far was frozen. */
bool gds_freeze_intact(const struct gds_freeze *freeze, struct gds_failure *why);
/* How long the program has been stopped for it. */
uint64_t gds_freeze_pause(const struct gds_freeze *freeze);
/* Frees it once the program runs, and returns the whole pause. */
uint64_t gds_freeze_end(struct gds_freeze *freeze);

/* Ends the current freeze and refuses any more, as the runtime is shutting down. */
void gds_freezes_forbid(void);
/* With the lock held: whether that has happened. */
bool gds_freezes_forbidden(void);
/* With the lock held: whether no keeper is running. */
bool gds_freezes_idle(void);
void gds_freezes_after_fork(void);

#endif
