#include "breakpoint.h"

#include "os.h"

static _Atomic uint64_t taken, passed;

uint64_t gds_breakpoint_take(void)
{
    return ++taken;
}

uint64_t gds_breakpoint_latest(void)
{
    return taken;
}

uint64_t gds_breakpoint_passed(void)
{
    return passed;
}

void gds_breakpoint_pass(uint64_t ticket)
{
    gds_lock();
    passed = gds_max(passed, ticket);
    gds_unlock();
}
