/* The way back from C code, by the tables that C compilers make for exceptions. */
#ifndef GD_SOURCE_PROCESS_UNWIND_H
#define GD_SOURCE_PROCESS_UNWIND_H

#include "rts/live/state.h"
#include "source/process/loaded.h"

/* The thread as it will be when it has returned to code without such a table, which Haskell's is.
 * Only the registers that calls preserve are right. */
struct gd_os_thread gd_unwind_c(const struct gd_binaries *binaries, struct gd_memory *memory,
                                struct gd_os_thread thread);

#endif
