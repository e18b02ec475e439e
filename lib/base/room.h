/* What we may take of the things that we share with the program, or that we may run out of. */
#ifndef GD_BASE_ROOM_H
#define GD_BASE_ROOM_H

#include "base/error.h"

struct gd_room {
    uint64_t size; /* What files in the folder may take, and still leave the program enough. */
    bool is_memory;
};
struct gd_room gd_room_in(const char *folder);
/* For a file there whose size was not known at the start: whether it may grow by `size` more. */
bool gd_may_grow(int fd, const char *folder, uint64_t size);

/* How much more memory we may take before the kernel kills something. */
uint64_t gd_memory_headroom(void);

/* Fails unless there are descriptors to spare. Without them libuv aborts, and a file of /proc that
 * cannot be opened looks like one that says nothing. */
struct ghcdebug_error *gd_check_descriptors(void);

#endif
