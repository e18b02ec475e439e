/* Saving a frozen heap to a file, which ghcdebug_target_open() then opens like any other target. */
#ifndef GHCDEBUG_SNAPSHOT_H
#define GHCDEBUG_SNAPSHOT_H

#include <ghcdebug/error.h>

struct ghcdebug_heap;
struct ghcdebug_target;

enum ghcdebug_snapshot_flag {
    GHCDEBUG_SNAPSHOT_REDACT = 1, /**< Keep the shape of the data and its names, but no values. */
};

struct ghcdebug_snapshot_opts {
    uint64_t size;  /**< sizeof this struct. */
    uint64_t flags; /**< ghcdebug_snapshot_flag bits. */
};

/** What a snapshot file holds. */
struct ghcdebug_snapshot_summary {
    const char *path;
    const char *taken_from; /**< The `origin` of the heap that was saved: "stub", "core", ... */
    uint64_t format_version;
    uint64_t file_size;
    uint64_t count;      /**< Live closures, as a census counts them. */
    uint64_t size;       /**< Their bytes. */
    uint64_t missed;     /**< How many could not be decoded, or followed to their end. */
    const char *problem; /**< What went wrong with the first of them, and where; or NULL. */
    bool complete;       /**< Nothing was missed. */
};

/** Writes the live part of a heap to `path`, with mode 0600, whole or not at all. "-" is standard
 * output. It succeeds even if part of the heap could not be decoded: check `complete`.
 * `opts` and `out` may be NULL. Release `*out` with ghcdebug_snapshot_summary_free(). */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_heap_snapshot(struct ghcdebug_heap *heap, const char *path,
                       const struct ghcdebug_snapshot_opts *opts,
                       struct ghcdebug_snapshot_summary **out);
/** Freezes the target, writes a snapshot and lets go. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_target_snapshot(struct ghcdebug_target *target, const char *path,
                         const struct ghcdebug_snapshot_opts *opts,
                         struct ghcdebug_snapshot_summary **out);
/** What `ghcdebug snapshot --format json` prints. Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_snapshot_summary_json(const struct ghcdebug_snapshot_summary *summary);
GHCDEBUG_API void ghcdebug_snapshot_summary_free(struct ghcdebug_snapshot_summary *summary);

/** Of the snapshot that a heap was read from, or NULL if it came from elsewhere. Borrowed from the
 * heap. */
GHCDEBUG_API const struct ghcdebug_snapshot_summary *
ghcdebug_heap_snapshot_summary(struct ghcdebug_heap *heap);

/** The summary is borrowed for one call. An error ends the series, which returns it. */
typedef struct ghcdebug_error *
ghcdebug_snapshot_fn(void *context, const struct ghcdebug_snapshot_summary *summary);

struct ghcdebug_snapshot_series_opts {
    uint64_t size;        /**< sizeof this struct. */
    uint64_t flags;       /**< ghcdebug_snapshot_flag bits. */
    uint64_t interval_ms; /**< Required, but with `when`: how often to read counters. */
    uint64_t samples;     /**< Stop after this many. Default: no bound. */
    uint64_t keep;        /**< Keep the first and this many of the latest. Default: keep all. */
    ghcdebug_snapshot_fn *written; /**< Called after each file is in place. */
    void *context;
    /** Up to NULL: wait for any of "live=2G", "rss=2G", "rss=80%", "growth=100M", "growth=20%" and
     * "overflow", or for "peak" alone. A heap that nears +RTS -M is saved under each of them. */
    const char *const *when;
};

/** Writes one snapshot at once and then one per interval. For the `path` "heap.snapshot" they are
 * "heap-0001.snapshot" and so on, numbered after any that exist. It deletes only files that it
 * wrote. Once one is written, cancellation and the program's end are success.
 *
 * With `when` it reads the runtime's counters, which does not stop the program, until the moment
 * comes. Without `keep` or `samples` it then writes `path` itself and returns. For "peak" and
 * "overflow" it replaces `path` by each larger heap until the end, and then calls `written`. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_snapshot_series(struct ghcdebug_target *target, const char *path,
                         const struct ghcdebug_snapshot_series_opts *opts);
/** Refuses wrong options, so that no command is launched for nothing. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_snapshot_series_check(const char *path, const struct ghcdebug_snapshot_series_opts *opts);

#endif
