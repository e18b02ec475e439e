/* The one place that divides the memory limit. */
#ifndef GD_BASE_LEDGER_H
#define GD_BASE_LEDGER_H

#include "base/env.h"

/* One target's part of the limit that the options give, or of the default. */
uint64_t gd_ledger_limit(const struct ghcdebug_target_opts *opts);

enum gd_share {
    /* While a source opens. What it keeps, it reports as `memory_used`. */
    GD_SHARE_DECOMPRESSOR, /* For a compressed file. */
    GD_SHARE_CAPTURE,      /* The info tables, names and static closures that ghc-debug tells. */
    GD_SHARE_IMAGE,        /* The index of its megablocks. */
    /* Beside the windows and the walk. */
    GD_SHARE_STATICS,  /* Cached pages of the program's own data. */
    GD_SHARE_SYMBOLS,  /* Each index of symbols or provenance. */
    GD_SHARE_SNAPSHOT, /* Decoded windows of a snapshot. */
    GD_SHARE_THREADS,  /* Sorting the threads. */
    GD_SHARE_COPIES,   /* Each sorted table of the search for duplicates. */
    GD_SHARE_QUERY,    /* Each sort of a query, and SQLite's pages. */
    /* While nothing else runs. */
    GD_SHARE_WRITERS, /* The workers that write a snapshot. */
    GD_SHARE_TICKS,   /* The time sampler's stacks. */
};

/* In bytes. */
uint64_t gd_ledger_share(const struct gd_env *env, enum gd_share share);

/* What an open heap may spend, once its source has taken `source_bytes`. */
struct gd_heap_shares {
    uint64_t windows; /* Cached megablocks. */
    uint64_t walk;    /* The walk's marks, and afterwards the graph. */
};
struct gd_heap_shares gd_ledger_heap(const struct gd_env *env, uint64_t source_bytes);

/* A graph keeps to the limit only if one was given. */
struct gd_graph_shares {
    uint64_t cache, columns;
};
struct gd_graph_shares gd_ledger_graph(const struct gd_env *env, uint64_t walk, uint64_t infos);

#endif
