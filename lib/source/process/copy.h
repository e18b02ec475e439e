/* Copying what a held process may change, so that it can be let go. */
#ifndef GD_SOURCE_PROCESS_COPY_H
#define GD_SOURCE_PROCESS_COPY_H

#include "source/mirror.h"
#include "source/process/hold.h"

/* Copies the blocks in use of `runs` (struct gd_range), the pages of modules that differ from their
 * files, code that is in no file, the stable pointers, and the machine stacks of running threads.
 */
struct ghcdebug_error *gd_copy_process(const struct gd_process *process, struct gd_hold *hold,
                                       const GArray *runs, struct gd_mirror *mirror);

#endif
