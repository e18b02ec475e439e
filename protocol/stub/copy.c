#define _GNU_SOURCE 1
#include "copy.h"

#include "descriptor.h"
#include "emit.h"
#include "offspring.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define PIPE_SIZE (1 << 20)
#define DEATH_PATIENCE_MS 10000
/* Each gap splits a mapping in three, and a process may have only so many. */
#define MAX_GAPS 256
#define MIN_GAP (2 * GDS_MIB)

/* The child's side. Another thread may have held any lock of libc's or the loader's when it was
 * made, so it calls syscall() and nothing else. All its signals are blocked. */

static long open_file(const char *path, long flags)
{
    return syscall(SYS_openat, AT_FDCWD, path, flags);
}

static bool is_kept(const int *kept, long fd)
{
    return fd == kept[0] || fd == kept[1] || fd == kept[2];
}

static bool close_listed_except(const int *kept)
{
    struct entry {
        uint64_t inode, offset;
        uint16_t size;
        uint8_t type;
        char name[];
    };
    _Alignas(struct entry) char entries[4096];
    long folder = open_file("/proc/self/fd", O_RDONLY | O_DIRECTORY), size = -1;
    while (folder >= 0 && (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (const struct entry *entry = (void *)entries; (char *)entry < entries + size;
             entry = (void *)((char *)entry + entry->size)) {
            long fd = 0;
            for (const char *digit = entry->name; *digit; digit++)
                fd = 10 * fd + (*digit - '0');
            if (entry->name[0] != '.' && !is_kept(kept, fd) && fd != folder)
                syscall(SYS_close, fd);
        }
    }
    syscall(SYS_close, folder);
    return size == 0;
}

static bool close_all_except(const int *kept)
{
    long highest = (long)gds_max((uint64_t)kept[0], gds_max((uint64_t)kept[1], (uint64_t)kept[2]));
    for (long first = 0, fd = 0; fd <= highest; fd++) {
        if (!is_kept(kept, fd))
            continue;
        if (first < fd && syscall(SYS_close_range, first, fd - 1, 0L) != 0)
            return close_listed_except(kept);
        first = fd + 1;
    }
    return syscall(SYS_close_range, highest + 1, (long)INT32_MAX, 0L) == 0 ||
           close_listed_except(kept);
}

/* A shared mapping keeps its file open, and with it any flock. Lines start "START-END rwxs ". */
static void unmap_shared(void)
{
    char text[4096];
    uint64_t bounds[2] = {0, 0};
    unsigned field = 0;
    long maps = open_file("/proc/self/maps", O_RDONLY), size;
    while ((size = syscall(SYS_read, maps, text, sizeof text)) > 0) {
        for (const char *c = text; c < text + size; c++) {
            if (*c == '\n')
                bounds[0] = bounds[1] = field = 0;
            else if (*c == ' ' || (*c == '-' && field == 0))
                field++;
            else if (field < 2)
                bounds[field] = 16 * bounds[field] + (uint64_t)(*c - (*c > '9' ? 'a' - 10 : '0'));
            else if (field == 2 && *c == 's')
                syscall(SYS_munmap, bounds[0], bounds[1] - bounds[0]);
        }
    }
    syscall(SYS_close, maps);
}

/* Has the kernel kill us, even if we are stopped, when the program's end of the pipe closes. */
static bool hang_on(int lifeline)
{
    char sign;
    return syscall(SYS_fcntl, lifeline, F_SETOWN, syscall(SYS_getpid)) == 0 &&
           syscall(SYS_fcntl, lifeline, F_SETSIG, (long)SIGKILL) == 0 &&
           syscall(SYS_fcntl, lifeline, F_SETFL, (long)(O_ASYNC | O_NONBLOCK)) == 0 &&
           syscall(SYS_read, lifeline, &sign, 1L) < 0;
}

static bool withdraw(const struct gds_copy *ends)
{
    syscall(SYS_prctl, PR_SET_NAME, GDS_OFFSPRING_NAME);
    if (!hang_on(ends->lifeline) ||
        !close_all_except((int[]){ends->orders, ends->answers, ends->lifeline}))
        return false;
    long score = open_file("/proc/self/oom_score_adj", O_WRONLY);
    syscall(SYS_write, score, "1000", 4L);
    syscall(SYS_close, score);
    syscall(SYS_chdir, "/");
    unmap_shared();
    return true;
}

static long write_to_pipe(void *fd, uint64_t address, size_t size)
{
    long sent = syscall(SYS_write, *(int *)fd, address, size);
    return sent < 0 ? -errno : sent;
}

/* Lends the pages themselves, unless a sandbox forbids that. */
static long lend_to_pipe(void *fd, uint64_t address, size_t size)
{
    struct iovec pages = {(void *)address, size};
    long sent = syscall(SYS_vmsplice, *(int *)fd, &pages, 1L, 0L);
    return sent < 0 ? write_to_pipe(fd, address, size) : sent;
}

static size_t order_size(const struct gds_order *order)
{
    return offsetof(struct gds_order, ranges) + order->count * sizeof order->ranges[0];
}

static bool take_order(int fd, struct gds_order *order)
{
    order->count = 0;
    for (size_t size = 0; size < order_size(order);) {
        long more = syscall(SYS_read, fd, (char *)order + size, sizeof *order - size);
        if (more <= 0)
            return false;
        size += (size_t)more;
    }
    return true;
}

/* Whoever holds this needs no right to trace us, and can only read, and only while we live. Unlike
 * process_vm_readv, such a read leaves the pages shared with the program. */
static bool lend_memory(int orders)
{
    long memory = open_file("/proc/self/mem", O_RDONLY), seen = -1;
    /* Under an emulator the file may show the memory at other addresses. */
    syscall(SYS_pread64, memory, &seen, sizeof seen, &memory);
    bool sent = (seen == memory && gds_descriptor_send(orders, (int)memory, "")) ||
                syscall(SYS_write, orders, "", 1L) == 1;
    syscall(SYS_close, memory);
    return sent;
}

static void serve(int orders, int answers)
{
    struct gds_order order;
    uint64_t got[GD_WIRE_MAX_RANGES];
    bool ok = syscall(SYS_write, answers, "", 1L) == 1;
    while (ok && take_order(orders, &order)) {
        ok = !order.lend || lend_memory(orders);
        for (size_t i = 0; ok && i < order.count; i++)
            ok = gds_emit_range(lend_to_pipe, &answers, order.ranges[i], &got[i]);
        ok = ok && syscall(SYS_write, orders, got, order.count * sizeof got[0]) >= 0;
    }
}

static void live(void *context)
{
    const struct gds_copy *ends = context;
    if (withdraw(ends))
        serve(ends->orders, ends->answers);
}

/* The program's side. */

/* Pages left out cost no time to fork, and are not copied when the collector next uses them. */
static void advise(const struct gds_table *unused, int advice)
{
    for (size_t i = 0, gaps = 0; i < unused->count && gaps < MAX_GAPS; i++) {
        if (unused->rows[i][1] >= MIN_GAP) {
            madvise((void *)unused->rows[i][0], unused->rows[i][1], advice);
            gaps++;
        }
    }
}

static int open_ends(struct gds_copy *ours, struct gds_copy *theirs)
{
    int orders[2] = {-1, -1}, answers[2] = {-1, -1}, lifeline[2] = {-1, -1};
    gds_lock();
    bool opened = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, orders) == 0 &&
                  pipe2(answers, O_CLOEXEC) == 0 && pipe2(lifeline, O_CLOEXEC) == 0;
    int failure = opened ? 0 : errno;
    *ours = (struct gds_copy){0, gds_own(orders[1]), gds_own(answers[0]), gds_own(lifeline[1])};
    *theirs = (struct gds_copy){0, gds_own(orders[0]), gds_own(answers[1]), gds_own(lifeline[0])};
    gds_unlock();
    return failure;
}

int gds_copy_await(const struct gds_copy *copy, uint64_t deadline)
{
    struct pollfd answer = {copy->answers, POLLIN, 0};
    int ready;
    do {
        ready = poll(&answer, 1, (int)((deadline - gds_min(deadline, gds_now())) / GDS_MS));
    } while (ready < 0 && errno == EINTR);
    char sign;
    return ready <= 0 ? ETIMEDOUT : read(copy->answers, &sign, 1) == 1 ? 0 : ECHILD;
}

int gds_copy_make(struct gds_copy *copy, const struct gds_table *unused)
{
    struct gds_copy theirs;
    int failure = open_ends(copy, &theirs);
    if (!failure) {
        fcntl(copy->answers, F_SETPIPE_SZ, PIPE_SIZE);
        fcntl(copy->answers, F_SETFL, O_NONBLOCK);
        fcntl(copy->orders, F_SETFL, O_NONBLOCK);
        advise(unused, MADV_DONTFORK);
        failure = gds_offspring_start(live, &theirs, &copy->pid);
        advise(unused, MADV_DOFORK);
    }
    gds_copy_close(&theirs);
    return failure;
}

bool gds_copy_order(const struct gds_copy *copy, const struct gds_order *order)
{
    return write(copy->orders, order, order_size(order)) == (ssize_t)order_size(order);
}

void gds_copy_kill(struct gds_copy *copy)
{
    if (!copy->pid)
        return;
    /* Its end of this pipe closes once its memory is free. Until then the pid is its own. */
    struct pollfd gone = {copy->answers, 0, 0};
    if (poll(&gone, 1, 0) == 0)
        kill(copy->pid, SIGKILL);
    while (poll(&gone, 1, DEATH_PATIENCE_MS) < 0 && errno == EINTR)
        continue;
    gds_offspring_reap(copy->pid);
    copy->pid = 0;
}

void gds_copy_close(struct gds_copy *copy)
{
    gds_close(copy->orders);
    gds_close(copy->answers);
    gds_close(copy->lifeline);
    copy->orders = copy->answers = copy->lifeline = -1;
}
