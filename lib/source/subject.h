/* A running process, for a caller that does not freeze its heap but looks at one thread at a time.
 */
#ifndef GD_SOURCE_SUBJECT_H
#define GD_SOURCE_SUBJECT_H

#include "rts/live/state.h"
#include "source/symbols/symbols.h"

struct gd_subject {
    /* For names alone, which it gives after the process has ended too, and after a cancellation. */
    struct gd_source code;
    struct gd_symbols *symbols;
    uint64_t epoch; /* Changes when the modules do, and with them the meaning of addresses. */
    const struct gd_runtime *runtime;
    struct gd_memory *memory; /* Its `peek` and `region` are safe from any thread. */
};

/* The origin's process, or once that has ended the next, if any: else GHCDEBUG_ERR_ENDED. An origin
 * without a process is GHCDEBUG_ERR_USAGE. */
struct ghcdebug_error *gd_subject_open(struct gd_origin *origin, struct gd_subject **out);
void gd_subject_close(struct gd_subject *subject);
/* Notices libraries that it has loaded. No other call may run beside this one. */
struct ghcdebug_error *gd_subject_refresh(struct gd_subject *subject);
/* As ghcdebug_target_wait. */
struct ghcdebug_error *gd_subject_wait(const struct gd_subject *subject, uint64_t milliseconds);
/* The start of the mapping that has an address, or 0. `path` is its file, or NULL. */
uint64_t gd_subject_mapping(const struct gd_subject *subject, uint64_t address, const char **path);

struct gd_busy_thread {
    int64_t id;
    uint64_t
        cpu_ns; /* Its time on a processor so far, or UINT64_MAX if the kernel does not tell. */
};
/* Those that run, or wait for a processor. */
GArray *gd_subject_busy_threads(const struct gd_subject *subject);

typedef bool gd_stopped_fn(void *context, const struct gd_os_thread *thread);
/* Stops a thread for as long as `look` takes. `seen` is false if that returned false, or the thread
 * has ended, is held up in the kernel, or was let go meanwhile. */
struct ghcdebug_error *gd_subject_stop(struct gd_subject *subject, int64_t id, gd_stopped_fn *look,
                                       void *context, bool *seen);
/* A fast read, for `look` alone. Returns how many bytes exist. */
size_t gd_subject_read(const struct gd_subject *subject, uint64_t address, void *into, size_t size);

#endif
