/* Copying what a held process may change, so that it can be let go. */
#ifndef GD_SOURCE_PROCESS_COPY_H
#define GD_SOURCE_PROCESS_COPY_H

#include "base/room.h"
#include "source/mirror.h"
#include "source/process/hold.h"

#define GD_MOST_COPIERS 4

/* Several threads make it, each into a file of its own, as writes to one file take turns. */
struct gd_copy {
    struct gd_mirror *mirrors[GD_MOST_COPIERS];
    unsigned count;
};

/* Before the stop: takes room in the files for the blocks that seem to be in use, which is most of
 * the cost of a copy. It does nothing if room is short. `out` starts zeroed. */
void gd_copy_prepare(const struct gd_process *process, struct gd_room room, struct gd_copy *out);
/* Copies the blocks in use of `runs` (struct gd_range), the pages of modules that differ from their
 * files, code that is in no file, the stable pointers, and the machine stacks of running threads.
 * It refuses if that would not fit the room. Call gd_copy_deinit either way. */
struct ghcdebug_error *gd_copy_process(const struct gd_process *process, const struct gd_hold *hold,
                                       const GArray *runs, struct gd_room room,
                                       struct gd_copy *out);
/* The one that has this address, if any has. They take turns by the megablock. */
struct gd_mirror *gd_copy_mirror(const struct gd_copy *copy, uint64_t address);
void gd_copy_deinit(struct gd_copy *copy);

#endif
