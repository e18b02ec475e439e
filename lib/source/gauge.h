/* A gauge reads a running program's counters without stopping it. It shares nothing with its
 * origin, so one thread may read it while another works on a frozen heap. */
#ifndef GD_SOURCE_GAUGE_H
#define GD_SOURCE_GAUGE_H

#include "base/error.h"

/* In bytes. The generations hold garbage too until a major collection, and show too little while
 * any is under way. */
struct gd_reading {
    uint64_t small, large; /* Ordinary closures; and large, pinned and compact ones. */
    uint64_t large_room;   /* The whole blocks that the large ones lie in. */
    uint64_t generations;  /* +RTS -G. */
    uint64_t majors;       /* Major collections so far. */
    uint64_t max_heap;     /* +RTS -M, or 0. */
    uint64_t nursery;
    uint64_t rss, limit; /* The limit is that of its cgroups or its machine. */
};

/* An implementation embeds this as its first member. */
struct gd_gauge {
    /* GHCDEBUG_ERR_ENDED if its runtime has gone. The origin may yet have another. */
    struct ghcdebug_error *(*read)(struct gd_gauge *gauge, struct gd_reading *out);
    void (*close)(struct gd_gauge *gauge);
};

#endif
