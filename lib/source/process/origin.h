/* From an open origin to the process behind it, for what does not go through a frozen heap. */
#ifndef GD_SOURCE_PROCESS_ORIGIN_H
#define GD_SOURCE_PROCESS_ORIGIN_H

#include "source/process/process.h"

/* The process to inspect now. If the last one has ended, that is the program that it became, or a
 * command's next Haskell process, for which it waits; if there is none, GHCDEBUG_ERR_ENDED. It is
 * borrowed until the next call or freeze. Any other kind of origin is GHCDEBUG_ERR_USAGE. */
struct ghcdebug_error *gd_origin_process(struct gd_origin *origin, struct gd_process **out);

#endif
