/* Sources over a running process. Close one before the process is refreshed or closed. */
#ifndef GD_SOURCE_PROCESS_FREEZE_H
#define GD_SOURCE_PROCESS_FREEZE_H

#include "source/process/process.h"

/* A copy of its heap, or with --pause the process itself, held. */
struct ghcdebug_error *gd_freeze_process(struct gd_process *process, struct gd_source **out);
/* The process as it runs, for its facts, modules and names alone. */
struct gd_source *gd_view_process(struct gd_process *process);

#endif
