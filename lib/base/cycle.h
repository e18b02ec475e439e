/* Brent's test for a loop in an untrusted chain of non-zero addresses, in constant memory. */
#ifndef GD_BASE_CYCLE_H
#define GD_BASE_CYCLE_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
struct gd_cycle {
    uint64_t landmark, steps;
};

/* Call it for each link. It turns true within three times the chain's length of a loop closing. */
static inline bool gd_cycle_closes(struct gd_cycle *cycle, uint64_t address)
{
    if (cycle->steps && address == cycle->landmark)
        return true;
    cycle->steps++;
    if ((cycle->steps & (cycle->steps - 1)) == 0)
        cycle->landmark = address;
    return false;
}

#endif
