#ifndef GD_SOURCE_PROCESS_GAUGE_H
#define GD_SOURCE_PROCESS_GAUGE_H

#include "source/gauge.h"
#include "source/process/process.h"

/* Waits for the runtime to start. The gauge may outlive `process`. */
struct ghcdebug_error *gd_process_gauge(struct gd_process *process, bool memory,
                                        struct gd_gauge **out);

#endif
