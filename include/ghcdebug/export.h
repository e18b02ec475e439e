/* A heap as a flame graph for other viewers, or as one page to attach to a bug report. */
#ifndef GHCDEBUG_EXPORT_H
#define GHCDEBUG_EXPORT_H

#include <ghcdebug/heap.h>

struct ghcdebug_export_baseline;

/** What the stack of a closure is. Either way, weights add up to the census. */
enum ghcdebug_export_by {
    GHCDEBUG_EXPORT_BY_DOMINATOR = 0,   /**< What holds it: its path in the dominator tree. */
    GHCDEBUG_EXPORT_BY_COST_CENTRE = 1, /**< What made it. Needs a program built with -prof. */
};

enum ghcdebug_export_flag {
    /** Quote duplicated values and threads' labels, in files that only their owner can read. */
    GHCDEBUG_EXPORT_CONTENTS = 1,
};

struct ghcdebug_export_opts {
    uint64_t size;            /**< sizeof this struct. */
    const char *const *paths; /**< The files to write, up to NULL. "-" is standard output. */
    /** "speedscope", "pprof", "folded" or "html". Default: by each path's extension. */
    const char *format;
    uint64_t by;    /**< A ghcdebug_export_by. */
    uint64_t flags; /**< ghcdebug_export_flag bits. */
    /** An earlier heap of the program. Every path must then be a page, which tells what grew. */
    const struct ghcdebug_export_baseline *baseline;
};

/** Refuses wrong options and unwritable paths, so that no program is frozen for nothing. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_export_check(const struct ghcdebug_export_opts *opts);

/** Writes each file whole or not at all. Where it needs the heap's graph, it first calls
 * ghcdebug_heap_detach(). If part of the heap cannot be decoded, it writes the files, marked as
 * incomplete, and then fails with GHCDEBUG_ERR_BAD_CLOSURE. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_export(struct ghcdebug_heap *heap,
                                                         const struct ghcdebug_export_opts *opts);

/** Keeps what a page needs to compare a later heap with this one. Give the options of that export,
 * with the same `flags`. It calls ghcdebug_heap_detach(), and the result outlives the heap. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_heap_export_baseline(struct ghcdebug_heap *heap, const struct ghcdebug_export_opts *opts,
                              struct ghcdebug_export_baseline **out);
/** As ghcdebug_export_check(), for an export whose baseline is still to be taken. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_export_baseline_check(const struct ghcdebug_export_opts *opts);
GHCDEBUG_API void ghcdebug_export_baseline_free(struct ghcdebug_export_baseline *baseline);

#endif
