/* A thread's state and label, in words. */
#ifndef GD_HEAP_NAMES_THREAD_TEXT_H
#define GD_HEAP_NAMES_THREAD_TEXT_H

#include "heap/heap.h"
#include "rts/thread.h"

/* "runnable", "blocked on an MVar", ... */
const char *gd_thread_state(const struct gd_thread *thread);
/* Cut short if it is long, and NULL if there is none or the heap is redacted. Free it with g_free.
 */
struct ghcdebug_error *gd_thread_label(struct ghcdebug_reader *reader,
                                       const struct gd_thread *thread, char **out);

#endif
