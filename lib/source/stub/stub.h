/* The client's end of our own stub. */
#ifndef GD_SOURCE_STUB_STUB_H
#define GD_SOURCE_STUB_STUB_H

#include "source/mirror.h"
#include "transport/channel.h"

#include <glib.h>

/* A connection to a stub, and what it said of its program. */
struct gd_stub {
    struct gd_origin origin;
    const struct gd_env *env;
    char *name, *program;
    struct gd_channel *channel;
    struct ghcdebug_facts facts;
    struct gd_layout layout;
    uint64_t instance, lease_ms, round_trip_ns;
    int64_t peer; /* The process that listens, if it is on this host. */
    bool has_ipe, relayed;
    bool watchable, lends;
    bool watched; /* It has had a gauge, so its end is to wait for a freeze that is in use. */
    int exit_fd;  /* Of `peer`. */
    struct gd_channel *farewell; /* Where there is no `peer` to ask how it ended. */
    bool told_held, told_weaks;  /* A notice is not repeated for every sample. */
};

/* An array in the program's memory. */
struct gd_stub_table {
    uint64_t address, count;
};

/* One freeze. */
struct gd_stub_heap {
    struct gd_source source;
    struct gd_stub *stub;
    struct gd_stub_table roots, megablocks, unused, stable_pointers;
    bool lacks_cafs;
    GArray *modules; /* Of gd_module. */
    int memory;      /* The frozen copy's, if it was lent, or else -1. */
    GMutex talking;  /* Guards the channel, as a read of `memory` may need it at any time. */
    struct gd_mirror *files; /* Pieces of the modules' files, GD_ADDRESS_LIMIT apart. */
    uint64_t small_reads;    /* Of those files. */
};

/* origin.c. Takes over a connection on which our stub has answered the first frame. */
struct ghcdebug_error *gd_open_stub(const struct gd_env *env, const char *name,
                                    struct gd_connection *connection, struct gd_origin **out);

/* One more connection to the same program. */
struct ghcdebug_error *gd_stub_connect(const struct gd_stub *stub, struct gd_channel **out);

/* watch.c. The first two are the origin's operations. */
struct ghcdebug_error *gd_stub_gauge(struct gd_origin *origin, bool memory, struct gd_gauge **out);
struct ghcdebug_error *gd_stub_check_end(struct gd_origin *origin);
/* Prepares for gd_stub_check_end. */
void gd_stub_watch_end(struct gd_stub *stub);

/* frozen.c */
struct ghcdebug_error *gd_stub_freeze(struct gd_stub *stub, struct gd_source **out);

/* ranges.c. Reads memory or, unless `module` is 0, the file that is loaded at that address. */
struct ghcdebug_error *gd_stub_read(struct gd_channel *channel, uint64_t module,
                                    struct gd_read *reads, size_t count);

/* tables.c */
struct ghcdebug_error *gd_stub_roots(struct gd_source *source, gd_root_fn *each, void *context);
struct ghcdebug_error *gd_stub_blocks(struct gd_source *source, gd_block_fn *each, void *context);

/* modules.c. `*out` is set on failure too, and g_array_unref frees all of it. */
struct ghcdebug_error *gd_stub_modules(struct gd_channel *channel, GArray **out);

#endif
