#include "source/process/restart.h"

#include "base/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel's own code for a call that only a handler interrupts. No program ever sees it. */
#define ERESTARTNOHAND 514
#define URING_WAIT_HAS_ARGUMENTS 8
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* While a thread is stopped at a call, the kernel shows 0 in this register on the way in. */
#define AARCH64_DIRECTION 7
#define AARCH64_CALL_BYTES 4

static const struct gd_arch *const arch = GD_NATIVE_ARCH;

static void move_set(int what, const struct gd_os_thread *thread, uintptr_t set, void *values,
                     size_t size)
{
    ptrace(what, (pid_t)thread->id, (void *)set, &(struct iovec){values, size});
}

static void store_registers(struct gd_os_thread *thread)
{
    move_set(PTRACE_SETREGSET, thread, NT_PRSTATUS, thread->registers,
             arch->register_count * GD_WORD);
}

void gd_fetch_registers(struct gd_os_thread *thread, bool at_call)
{
    uint64_t *registers = thread->registers;
    int call = -1;
    move_set(PTRACE_GETREGSET, thread, NT_PRSTATUS, registers, arch->register_count * GD_WORD);
    if (arch != &gd_aarch64)
        return;
    move_set(PTRACE_GETREGSET, thread, NT_ARM_TLS, &registers[arch->thread_pointer], GD_WORD);
    if (at_call) {
        move_set(PTRACE_GETREGSET, thread, NT_ARM_SYSTEM_CALL, &call, sizeof call);
        registers[arch->call] = (uint64_t)call;
    } else {
        void *before = (void *)(uintptr_t)(registers[arch->pc] - AARCH64_CALL_BYTES);
        long code = ptrace(PTRACE_PEEKTEXT, (pid_t)thread->id, before, NULL);
        registers[arch->call] = arch->call_by_code(registers, (uint64_t)code);
    }
}

static enum gd_call_kind timed_if(bool has_timeout)
{
    return has_timeout ? GD_CALL_TIMED : GD_CALL_ENDLESS;
}

/* The list is that of signal(7). Not every EINTR may be undone: close has freed its descriptor. */
enum gd_call_kind gd_call_kind(const struct gd_os_thread *thread)
{
    const uint64_t *registers = thread->registers;
    switch (registers[arch->call]) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return timed_if((int32_t)registers[arch->call_arguments[3]] >= 0);
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return timed_if(registers[arch->call_arguments[3]]);
    case SYS_rt_sigtimedwait:
        return timed_if(registers[arch->call_arguments[2]]);
    case SYS_io_getevents:
        return timed_if(registers[arch->call_arguments[4]]);
    case SYS_io_uring_enter:
        return timed_if(registers[arch->call_arguments[3]] & URING_WAIT_HAS_ARGUMENTS);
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
    if (arch == &gd_aarch64)
        return thread->registers[AARCH64_DIRECTION] == 0;
    return thread->registers[arch->call_result] == (uint64_t)-ENOSYS;
}

static bool has_failed_for_stop(const struct gd_os_thread *thread)
{
    return thread->registers[arch->call_result] == (uint64_t)-EINTR &&
           gd_call_kind(thread) != GD_CALL_OTHER;
}

bool gd_restart_call(struct gd_os_thread *thread, bool at_call)
{
    if (!has_failed_for_stop(thread) ||
        (arch == &gd_aarch64 && (!at_call || gd_is_entering_call(thread))))
        return false;
    thread->registers[arch->call_result] = (uint64_t)-ERESTARTNOHAND;
    store_registers(thread);
    return true;
}

/* The file says "running", or holds the call's number, six arguments, the SP and the PC. */
void gd_note_call(struct gd_restart *restart, pid_t id)
{
    char text[256];
    if (arch != &gd_aarch64)
        return;
    snprintf(text, sizeof text, "/proc/%d/syscall", id);
    gd_autofd int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, text, sizeof text - 1);
    text[MAX(size, 0)] = 0;
    if (g_ascii_isdigit(text[0]) && strchr(text, ' ')) {
        restart->first_argument = strtoull(strchr(text, ' '), NULL, 16);
        restart->pc = strtoull(strrchr(text, ' '), NULL, 16);
    }
}

bool gd_restart_by_hand(struct gd_restart *restart, struct gd_os_thread *thread, bool is_ours,
                        bool at_call)
{
    uint64_t *pc = &thread->registers[arch->pc], *result = &thread->registers[arch->call_result];
    if (restart->is_rewound && is_ours)
        return true;
    if (is_ours && *pc == restart->pc && has_failed_for_stop(thread)) {
        *pc -= AARCH64_CALL_BYTES;
        *result = restart->first_argument;
        store_registers(thread);
        return restart->is_rewound = true;
    }
    if (restart->is_rewound && !at_call) {
        *pc = restart->pc;
        *result = (uint64_t)-EINTR;
        store_registers(thread);
    }
    *restart = (struct gd_restart){0};
    return false;
}
