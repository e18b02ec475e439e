/* Time, threads, descriptors, forks, and the one lock that guards the stub's shared state. */
#ifndef GDS_OS_H
#define GDS_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GDS_MS UINT64_C(1000000)
#define GDS_SECOND (1000 * GDS_MS)
#define GDS_NEVER UINT64_MAX
#define GDS_MIB (UINT64_C(1) << 20)
#define GDS_PAGE UINT64_C(4096) /* The smallest that a kernel has. */
#define GDS_PRINTF(string, first) __attribute__((format(printf, string, first)))

struct gds_range {
    uint64_t address, size;
};

static inline uint64_t gds_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t gds_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Times are nanoseconds of the monotonic clock. */
uint64_t gds_now(void);
void gds_sleep(uint64_t duration);

/* The program's own threads take the lock too, so nothing slow is done under it. */
void gds_lock(void);
void gds_unlock(void);
/* With the lock held: wakes every waiter, and waits. False once the deadline has passed. */
void gds_announce(void);
bool gds_await(uint64_t deadline);

/* Surround a call that takes a lock of the loader's, libc's or the runtime's which fork() does not
 * reset: a fork of the program would wait for it for ever. One thread at a time, and not while it
 * has the lock above. */
void gds_defer_forks(void);
void gds_allow_forks(void);

/* Starts a detached thread that takes none of the program's signals. */
bool gds_spawn(void *(*run)(void *), void *argument);

/* Notes a new descriptor, or -1, so that a fork of the program does not keep it. Hold the lock
 * from before it is made. */
int gds_own(int fd);
/* Without the lock. -1 is allowed. */
void gds_disown(int fd);
void gds_close(int fd);

/* The handlers for pthread_atfork. The last, in the child, also closes those descriptors. */
void gds_os_before_fork(void);
void gds_os_in_parent(void);
void gds_os_after_fork(void);

/* One line on the program's standard error. */
void gds_say(const char *format, ...) GDS_PRINTF(1, 2);

/* Why a request failed. `code` is one of the wire's, or NULL. */
struct gds_failure {
    const char *code;
    char message[400];
};
/* Returns false. */
bool gds_fail(struct gds_failure *failure, const char *code, const char *format, ...)
    GDS_PRINTF(3, 4);

#endif
