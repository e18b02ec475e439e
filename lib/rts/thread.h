/* Threads, weak pointers and CAFs: the objects that the runtime keeps on lists. */
#ifndef GD_RTS_THREAD_H
#define GD_RTS_THREAD_H

#include "rts/info.h"

enum gd_what_next {
    GD_THREAD_KILLED = 3,
    GD_THREAD_COMPLETE = 4
};

enum gd_why_blocked {
    GD_NOT_BLOCKED = 0,
    GD_BLOCKED_ON_MVAR = 1,
    GD_BLOCKED_ON_BLACK_HOLE = 2,
    GD_BLOCKED_ON_READ = 3,
    GD_BLOCKED_ON_WRITE = 4,
    GD_BLOCKED_ON_DELAY = 5,
    GD_BLOCKED_ON_STM = 6,
    GD_BLOCKED_ON_FOREIGN_CALL = 10,
    GD_BLOCKED_ON_INTERRUPTIBLE_CALL = 11,
    GD_BLOCKED_ON_THROW_TO = 12,
    GD_THREAD_MIGRATING = 13,
    GD_BLOCKED_ON_MVAR_READ = 14,
    GD_BLOCKED_ON_IO_COMPLETION = 15,
};

struct gd_thread {
    uint64_t id;
    uint64_t next;       /* On its generation's list. */
    uint64_t stack;      /* The newest chunk. */
    uint64_t label;      /* An ARR_WORDS, or 0. */
    uint64_t blocked_on; /* A closure, or 0. */
    enum gd_why_blocked why_blocked;
    bool finished;
};
struct ghcdebug_error *gd_decode_thread(struct gd_access *access, uint64_t address,
                                        struct gd_thread *out);

struct gd_weak {
    uint64_t next; /* On the runtime's list, or 0. */
    uint64_t key, value, finalizer;
    uint64_t c_finalizers; /* A static closure if there are none. */
};
/* Of a DEAD_WEAK only `next` means anything. */
struct ghcdebug_error *gd_decode_weak(struct gd_access *access, uint64_t address,
                                      struct gd_weak *out);

/* After its header, an evaluated CAF has its value and then a link. The link of one that the
 * runtime keeps for good has this tag (STATIC_FLAG_LIST), and leads to the next such CAF or to 0.
 */
#define GD_CAF_LINK_OFFSET GD_WORD
#define GD_KEPT_CAF_TAG 3

#endif
