/* ghc-debug's stub aborts its program if a client leaves before a reply is read, and leaves it
 * paused if a client leaves without resuming. A guard is a small process that shares the socket,
 * and does both for us if we time out, or are cancelled, suspended or killed. */
#ifndef GD_SOURCE_GHC_DEBUG_GUARD_H
#define GD_SOURCE_GHC_DEBUG_GUARD_H

#include "base/error.h"

#include <sys/types.h>

struct gd_guard {
    pid_t pid; /* 0 if there is none. */
    int control;
};

/* `version` is the payload that the stub answers a version request with. Unless `max_pause_ms` is
 * 0, the guard ends a pause by itself after that long, and the socket is then its alone. */
struct ghcdebug_error *gd_guard_start(struct gd_guard *guard, int socket, uint64_t max_pause_ms,
                                      const uint8_t *version, size_t version_size);
/* Tells it whether the program may be paused on our account. */
void gd_guard_set_paused(const struct gd_guard *guard, bool paused);
/* Ends it, when no reply is due. */
void gd_guard_dismiss(struct gd_guard *guard);
/* Leaves the conversation to it, and waits for as long as that moves on. False if the stub went
 * silent first, in which case the guard stays behind until it answers. */
bool gd_guard_hand_over(struct gd_guard *guard);

/* Leaves a process behind that holds the socket until one reply has come, or the peer has gone. */
void gd_outwait_first_reply(int socket);

#endif
