/* Headroom, from a made-up /proc and cgroup tree in the working folder. */
#include "stub/headroom.h"
#include "units.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#define V1_MOUNT(root) "40 36 0:36 " root " cg rw,relatime shared:1 - cgroup cgroup rw,cpu,memory\n"
#define V2_MOUNT(root) "46 36 0:42 " root " cg rw,relatime - cgroup2 cgroup2 rw\n"
#define OTHER_MOUNT "37 36 0:33 / other rw - cgroup cgroup rw,name=memoryless\n"
#define HOST (1000 * UINT64_C(1024))

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the mounts are made of pieces. */
static const struct {
    uint64_t headroom;
    const char *files[16];
} machines[] = {
    {HOST, {NULL}},
    /* v1, where inactive page cache is as good as free. */
    {700,
     {"proc/self/cgroup", "5:pids:/\n4:cpu,memory:/a\n0::/\n", "proc/self/mountinfo",
      OTHER_MOUNT V1_MOUNT("/"), "cg/a/memory.limit_in_bytes", "1000\n",
      "cg/a/memory.usage_in_bytes", "400\n", "cg/a/memory.stat",
      "inactive_file 1\ntotal_inactive_file 100\n"}},
    {HOST,
     {"proc/self/cgroup", "4:memory:/\n", "proc/self/mountinfo", V1_MOUNT("/"),
      "cg/memory.limit_in_bytes", "9223372036854771712\n", "cg/memory.usage_in_bytes", "400\n"}},
    /* v1 in a container, which mounts only its own part. */
    {600,
     {"proc/self/cgroup", "4:memory:/docker/1\n", "proc/self/mountinfo",
      V1_MOUNT("/dock") V1_MOUNT("/docker/1"), "cg/memory.limit_in_bytes", "1000\n",
      "cg/memory.usage_in_bytes", "400\n"}},
    /* v2, limited by an ancestor. */
    {157,
     {"proc/self/cgroup", "0::/a/b\n", "proc/self/mountinfo", V2_MOUNT("/"), "cg/a/b/memory.max",
      "max\n", "cg/a/memory.max", "1000\n", "cg/a/memory.current", "900\n", "cg/a/memory.stat",
      "anon 1\nactive_file 7\ninactive_file 50\n"}},
    /* A warm page cache is room too, but for what is mapped. */
    {3400,
     {"proc/self/cgroup", "0::/\n", "proc/self/mountinfo", V2_MOUNT("/"), "cg/memory.max", "4000\n",
      "cg/memory.current", "3900\n", "cg/memory.stat",
      "anon 500\nfile_mapped 100\ninactive_file 500\nactive_file 2900\n"}},
    {3400,
     {"proc/self/cgroup", "4:memory:/\n", "proc/self/mountinfo", V1_MOUNT("/"),
      "cg/memory.limit_in_bytes", "4000\n", "cg/memory.usage_in_bytes", "3900\n", "cg/memory.stat",
      "total_mapped_file 100\ntotal_inactive_file 500\ntotal_active_file 2900\n"}},
    /* v2 in a namespace of its own, and already throttled. */
    {0,
     {"proc/self/cgroup", "0::/\n", "proc/self/mountinfo", V2_MOUNT("/"), "cg/memory.max", "1000\n",
      "cg/memory.high", "500\n", "cg/memory.current", "600\n"}},
    {200 * UINT64_C(1024), {"proc/sys/vm/overcommit_memory", "2\n"}},
    /* A limit above what the host has. */
    {HOST,
     {"proc/self/cgroup", "0::/\n", "proc/self/mountinfo", V2_MOUNT("/"), "cg/memory.max",
      "99999999\n", "cg/memory.current", "600\n"}},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static void put(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    ck_assert(g_mkdir_with_parents(folder, 0700) == 0 &&
              g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

START_TEST(headroom_is_the_least_of_all_limits)
{
    g_autofree char *before = g_get_current_dir(), *folder = g_dir_make_tmp(NULL, NULL);
    ck_assert_int_eq(chdir(folder), 0);
    put("proc/meminfo", "MemFree: 1 kB\nMemAvailable:    1000 kB\nCommitLimit: 900 kB\n"
                        "Committed_AS: 700 kB\n");
    for (const char *const *file = machines[_i].files; *file; file += 2)
        put(file[0], file[1]);
    struct gds_limits limits;
    gds_limits_find(&limits, "proc");
    uint64_t headroom = gds_headroom(&limits);
    ck_assert(chdir(before) == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    ck_assert_uint_eq(headroom, machines[_i].headroom);
}
END_TEST

START_TEST(another_containers_limit_is_found_through_its_own_mounts)
{
    g_autofree char *before = g_get_current_dir(), *folder = g_dir_make_tmp(NULL, NULL);
    ck_assert_int_eq(chdir(folder), 0);
    put("proc/meminfo", "MemTotal: 9000 kB\n");
    put("proc/self/mountinfo", V2_MOUNT("/"));
    put("cg/memory.max", "1000\n");
    put("proc/7/cgroup", "0::/../other\n");
    put("proc/7/mountinfo", "46 36 0:42 /../other /cg rw - cgroup2 cgroup2 rw\n");
    put("proc/7/root/cg/memory.max", "5000\n");
    struct gds_limits limits;
    gds_limits_find_of(&limits, "proc", 7);
    uint64_t of_container = gds_memory_limit(&limits);
    gds_limits_find_of(&limits, "proc", 8);
    uint64_t of_host = gds_memory_limit(&limits);
    ck_assert(chdir(before) == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    ck_assert_uint_eq(of_container, 5000);
    ck_assert_uint_eq(of_host, UINT64_C(9000) * 1024);
}
END_TEST

START_TEST(this_machine_is_understood)
{
    struct gds_limits limits;
    gds_limits_find(&limits, "/proc");
    struct gds_resident resident = gds_resident("/proc");
    ck_assert_uint_lt(gds_headroom(&limits), UINT64_MAX);
    ck_assert(resident.anonymous > 0 && resident.anonymous < resident.total);
}
END_TEST

void add_headroom_tests(TCase *tests)
{
    tcase_add_loop_test(tests, headroom_is_the_least_of_all_limits, 0, G_N_ELEMENTS(machines));
    tcase_add_test(tests, another_containers_limit_is_found_through_its_own_mounts);
    tcase_add_test(tests, this_machine_is_understood);
}
