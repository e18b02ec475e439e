/* Where a piece of Haskell code begins, without any symbol. */
#ifndef GD_RTS_LIVE_PROCEDURE_H
#define GD_RTS_LIVE_PROCEDURE_H

#include "rts/live/memory.h"

/* The info pointer of the function or thunk whose code holds `address`, or 0. The code that its
 * stack frames return to lies within its own. Reads nothing below `floor`. */
uint64_t gd_find_procedure(struct gd_memory *memory, uint64_t address, uint64_t floor);

#endif
