/* The program's own `pause`. Each call takes a ticket, and waits until that ticket is passed. */
#ifndef GDS_BREAKPOINT_H
#define GDS_BREAKPOINT_H

#include <stdint.h>

uint64_t gds_breakpoint_take(void);
/* The latest ticket that has been taken, and the latest that has been passed. */
uint64_t gds_breakpoint_latest(void);
uint64_t gds_breakpoint_passed(void);
/* Passes this ticket and all before it. */
void gds_breakpoint_pass(uint64_t ticket);

#endif
