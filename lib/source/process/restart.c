#include "source/process/restart.h"

#include <errno.h>
#include <sys/syscall.h>

/* The kernel's own code for a call that only a handler interrupts. No program ever sees it. */
#define ERESTARTNOHAND 514
#define URING_WAIT_HAS_ARGUMENTS 8
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

static enum gd_call_kind timed_if(bool has_timeout)
{
    return has_timeout ? GD_CALL_TIMED : GD_CALL_ENDLESS;
}

/* The list is that of signal(7). Not every EINTR may be undone: close has freed its descriptor. */
enum gd_call_kind gd_call_kind(const struct gd_os_thread *thread)
{
    const uint64_t *registers = thread->registers;
    switch (registers[gd_arch.call]) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return timed_if((int32_t)registers[gd_arch.call_arguments[3]] >= 0);
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return timed_if(registers[gd_arch.call_arguments[3]]);
    case SYS_rt_sigtimedwait:
        return timed_if(registers[gd_arch.call_arguments[2]]);
    case SYS_io_getevents:
        return timed_if(registers[gd_arch.call_arguments[4]]);
    case SYS_io_uring_enter:
        return timed_if(registers[gd_arch.call_arguments[3]] & URING_WAIT_HAS_ARGUMENTS);
    case SYS_semop:
        return GD_CALL_ENDLESS;
    /* These fail only on a socket that has a timeout. */
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
        return GD_CALL_TIMED;
    default:
        return GD_CALL_OTHER;
    }
}

bool gd_is_entering_call(const struct gd_os_thread *thread)
{
    return thread->registers[gd_arch.call_result] == (uint64_t)-ENOSYS;
}

bool gd_restart_call(struct gd_os_thread *thread)
{
    uint64_t *result = &thread->registers[gd_arch.call_result];
    if (*result != (uint64_t)-EINTR || gd_call_kind(thread) == GD_CALL_OTHER)
        return false;
    *result = (uint64_t)-ERESTARTNOHAND;
    return true;
}
