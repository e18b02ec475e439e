/* The source over a running process. Close it before the process is refreshed or closed. */
#ifndef GD_SOURCE_PROCESS_FREEZE_H
#define GD_SOURCE_PROCESS_FREEZE_H

#include "source/process/process.h"

/* A copy of its heap, or with GHCDEBUG_TARGET_PAUSE the process itself, held. */
struct ghcdebug_error *gd_freeze_process(struct gd_process *process, struct gd_source **out);

#endif
