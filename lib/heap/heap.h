/* A frozen heap as the layers to the right see it, beyond ghcdebug/heap.h and ghcdebug/closure.h.
 */
#ifndef GD_HEAP_HEAP_H
#define GD_HEAP_HEAP_H

#include "heap/target.h"

#include <ghcdebug/closure.h>

/* Takes the source, also on failure. Close it with ghcdebug_heap_close. */
struct ghcdebug_error *gd_heap_open(struct gd_source *source, struct ghcdebug_heap **out);

const struct gd_env *gd_heap_env(const struct ghcdebug_heap *heap);
const struct gd_layout *gd_heap_layout(const struct ghcdebug_heap *heap);
/* For any call but `read`. Do not use a reader until you unlock. */
struct gd_source *gd_heap_lock_source(struct ghcdebug_heap *heap);
void gd_heap_unlock_source(struct ghcdebug_heap *heap);

/* While a report to share is made, nothing may quote what the heap holds, such as a string, a
 * number or a thread's label. Names from the program's code, sizes and counts are not contents. */
void gd_heap_withhold_contents(struct ghcdebug_heap *heap, bool withhold);
bool gd_heap_may_quote(const struct ghcdebug_heap *heap);

/* Windows are the megablocks in use, numbered by rising address. */
#define GD_NO_WINDOW UINT32_MAX
uint32_t gd_heap_window_count(const struct ghcdebug_heap *heap);
uint64_t gd_heap_window_address(const struct ghcdebug_heap *heap, uint32_t window);
/* GD_NO_WINDOW for a static address. */
uint32_t gd_heap_window_of(const struct ghcdebug_heap *heap, uint64_t address);
/* Reads a whole window into the caller's MiB, past the cache. Bytes that do not exist are 0. Safe
 * from any thread. */
struct ghcdebug_error *gd_heap_read_window(struct ghcdebug_heap *heap, uint32_t window,
                                           uint8_t *into);
/* The block groups of compact regions, by rising address. Each begins with three words, the second
 * of which is its COMPACT_NFDATA. */
const struct gd_range *gd_heap_compact_groups(const struct ghcdebug_heap *heap, size_t *count);

/* The record for an info pointer, kept until the heap is closed. Safe from any thread. */
struct ghcdebug_error *gd_heap_info(struct ghcdebug_heap *heap, uint64_t pointer,
                                    const struct gd_info **out);
/* The records met so far, those of frames included, by their `index`. */
uint32_t gd_heap_info_count(struct ghcdebug_heap *heap);
const struct gd_info *gd_heap_info_at(struct ghcdebug_heap *heap, uint32_t index);

/* A reader for one more thread. There may be gd_heap_workers() of them at a time. */
unsigned gd_heap_workers(const struct ghcdebug_heap *heap);
struct ghcdebug_reader *gd_reader_new(struct ghcdebug_heap *heap);
void gd_reader_free(struct ghcdebug_reader *reader);
/* For the functions of rts/. */
struct gd_access *gd_reader_access(struct ghcdebug_reader *reader);
/* For reading outside the heap, such as cost centres, from any thread. It has no `info`. */
struct gd_access *gd_heap_static_access(struct ghcdebug_heap *heap);

/* The cache of names and cost centres, in names.c. It is made when the heap opens, and should
 * do no work before its first use. */
struct gd_names;
struct gd_names *gd_names_new(struct ghcdebug_heap *heap);
void gd_names_free(struct gd_names *names);
struct gd_names *gd_heap_names(struct ghcdebug_heap *heap);
/* As gd_heap_lock_source, with the symbols of its modules. */
struct gd_symbols *gd_heap_lock_symbols(struct ghcdebug_heap *heap, struct gd_source **source);

/* What a later layer keeps with the heap. It is freed with it. */
struct gd_attachment {
    void *data;
    void (*free)(void *data);
};
void gd_attachment_clear(struct gd_attachment *attachment);
/* What lib/haskell/records knows. */
struct gd_attachment *gd_heap_records(struct ghcdebug_heap *heap);

#endif
