#include "heap/names/thread_text.h"

#include <glib.h>

#define MOST_LABEL_BYTES 200

const char *gd_thread_state(const struct gd_thread *thread)
{
    if (thread->finished)
        return "finished";
    switch (thread->why_blocked) {
    case GD_NOT_BLOCKED:
    case GD_THREAD_MIGRATING:
        return "runnable";
    case GD_BLOCKED_ON_MVAR:
    case GD_BLOCKED_ON_MVAR_READ:
        return "blocked on an MVar";
    case GD_BLOCKED_ON_BLACK_HOLE:
        return "blocked on a thunk under evaluation";
    case GD_BLOCKED_ON_READ:
    case GD_BLOCKED_ON_WRITE:
    case GD_BLOCKED_ON_IO_COMPLETION:
        return "blocked on I/O";
    case GD_BLOCKED_ON_DELAY:
        return "sleeping";
    case GD_BLOCKED_ON_STM:
        return "blocked in STM";
    case GD_BLOCKED_ON_FOREIGN_CALL:
    case GD_BLOCKED_ON_INTERRUPTIBLE_CALL:
        return "in a foreign call";
    case GD_BLOCKED_ON_THROW_TO:
        return "blocked in throwTo";
    }
    return "blocked";
}

struct ghcdebug_error *gd_thread_label(struct ghcdebug_reader *reader,
                                       const struct gd_thread *thread, char **out)
{
    *out = NULL;
    if (!thread->label || !gd_heap_may_quote(ghcdebug_reader_heap(reader)))
        return NULL;
    struct ghcdebug_closure array;
    uint64_t address, size;
    char bytes[MOST_LABEL_BYTES];
    GD_TRY(ghcdebug_read_closure(reader, thread->label, &array));
    GD_TRY(ghcdebug_closure_payload(reader, &array, &address, &size));
    size = MIN(size, sizeof bytes);
    if (!size)
        return NULL;
    GD_TRY(ghcdebug_read_bytes(reader, address, bytes, size));
    *out = g_utf8_make_valid(bytes, (gssize)size);
    return NULL;
}
