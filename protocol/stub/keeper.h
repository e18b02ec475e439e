/* The keeper is the thread that stops the program for one freeze and lets it go again. It does no
 * I/O with the client, so nothing that a client does or fails to do can delay it. */
#ifndef GDS_KEEPER_H
#define GDS_KEEPER_H

#include "copy.h"

enum gds_phase {
    GDS_STOPPING,
    GDS_FROZEN,
    GDS_THAWING, /* Reads are no longer good. */
    GDS_OVER,    /* The program runs. */
};

/* The lock guards `phase`, `failure`, `resumed` and `users`. The rest is fixed once frozen. */
struct gds_freeze {
    struct gds_stop stop; /* Withdrawing it also ends the freeze. */
    bool hold;            /* The program itself is held: by request, or as `notice` says. */
    uint64_t max_pause;   /* Or GDS_NEVER. */
    uint64_t lease;
    _Atomic uint64_t renewed;

    enum gds_phase phase;
    struct gds_failure failure; /* Why it ended, if the client did not ask. */
    uint64_t resumed;           /* When, or 0. */
    unsigned users;

    struct gds_heap heap;
    struct gds_copy copy;
    uint64_t timestamp, rss, heap_rss, reserved_rss;
    char notice[200];
};

/* The keeper's whole work. */
void gds_keep(struct gds_freeze *freeze);

#endif
