/* The frozen copy, of this very process, also where a sandbox forbids its usual system calls. */
#include "stub/copy.h"
#include "stub/headroom.h"
#include "units.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE (4 * GDS_MIB)

static void forbid(unsigned call)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}), 0);
}

/* Returns how many of the bytes were real. */
static uint64_t fetch(const struct gds_copy *copy, const char *address, char *into, size_t size)
{
    uint64_t got = 0;
    ck_assert(gds_copy_order(
        copy, &(struct gds_order){.count = 1, .ranges = {{(uintptr_t)address, size}}}));
    fcntl(copy->answers, F_SETFL, 0);
    fcntl(copy->orders, F_SETFL, 0);
    FILE *answers = fdopen(dup(copy->answers), "r");
    ck_assert(fread(into, size, 1, answers) == 1);
    ck_assert_int_eq(read(copy->orders, &got, sizeof got), sizeof got);
    fclose(answers);
    return got;
}

static struct gds_copy make_copy(const struct gds_table *unused)
{
    struct gds_copy copy;
    ck_assert_int_eq(gds_copy_make(&copy, unused), 0);
    ck_assert_int_eq(gds_copy_await(&copy, gds_now() + 100 * GDS_SECOND), 0);
    return copy;
}

START_TEST(the_copy_is_frozen_and_stops_at_a_hole)
{
    if (_i == 1) {
        forbid(SYS_vmsplice);
        forbid(SYS_close_range);
    }
    int ends[2];
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(memory != MAP_FAILED && pipe2(ends, O_NONBLOCK) == 0);
    memset(memory, 'a', SIZE);
    uint64_t gap[1][2] = {{(uintptr_t)memory + SIZE / 2, SIZE / 2}};
    struct gds_table unused = {gap, 1, 1};
    struct gds_copy copy = make_copy(&unused);
    memset(memory, 'b', SIZE);

    char bytes[20000];
    ck_assert_uint_eq(fetch(&copy, memory + SIZE / 2 - 9001, bytes, sizeof bytes), 9001);
    ck_assert(bytes[0] == 'a' && bytes[9000] == 'a' && bytes[9001] == 0);
    ck_assert_uint_eq(fetch(&copy, (char *)-8, bytes, 64), 0);
    close(ends[1]);
    ck_assert_int_eq(read(ends[0], bytes, 1), 0);
    ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    gds_copy_kill(&copy);
    ck_assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    gds_copy_close(&copy);

    /* The gap was for that copy alone. */
    copy = make_copy(&(struct gds_table){0});
    ck_assert_uint_eq(fetch(&copy, memory + SIZE - 100, bytes, 100), 100);
    gds_copy_kill(&copy);
    gds_copy_close(&copy);
}
END_TEST

START_TEST(resident_pages_are_counted)
{
    if (_i == 1)
        forbid(SYS_mincore);
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(memory != MAP_FAILED);
    madvise(memory, SIZE, MADV_NOHUGEPAGE);
    memory[0] = memory[SIZE / 2] = memory[SIZE - 1] = 1;
    ck_assert_uint_eq(gds_resident_in("/proc", (struct gds_range){(uintptr_t)memory, SIZE}),
                      3 * GDS_PAGE);
}
END_TEST

/* As a debugger that dumps a core does. Such pages are all the kernel's one page of zeros. */
START_TEST(pages_that_were_only_read_are_not_resident)
{
    char *memory = mmap(NULL, 3 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(memory != MAP_FAILED);
    memory += SIZE;
    ck_assert_int_eq(mprotect(memory, SIZE, PROT_READ | PROT_WRITE), 0);
    madvise(memory, SIZE, MADV_NOHUGEPAGE);
    memory[0] = 1;
    ck_assert_int_eq(((volatile char *)memory)[SIZE / 2], 0);
    ck_assert_uint_eq(
        gds_resident_in_reserved("/proc", (struct gds_range){(uintptr_t)memory, SIZE}, GDS_PAGE),
        GDS_PAGE);
}
END_TEST

void add_copy_tests(TCase *tests)
{
    tcase_add_test(tests, pages_that_were_only_read_are_not_resident);
    tcase_add_loop_test(tests, resident_pages_are_counted, 0, 2);
    tcase_add_loop_test(tests, the_copy_is_frozen_and_stops_at_a_hole, 0, 2);
}
