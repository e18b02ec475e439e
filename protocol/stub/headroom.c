#define _GNU_SOURCE 1
#include "headroom.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STRICT_OVERCOMMIT 2
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define UNKNOWN UINT64_MAX
/* cgroup v1 spells "no limit" as a huge number. */
#define NO_LIMIT (UINT64_C(1) << 60)

struct cgroup_files {
    const char *limit, *soft_limit, *usage;
    const char *inactive, *active, *mapped; /* Keys of memory.stat. */
};
static const struct cgroup_files v1_files = {
    .limit = "memory.limit_in_bytes",
    .usage = "memory.usage_in_bytes",
    .inactive = "\ntotal_inactive_file ",
    .active = "\ntotal_active_file ",
    .mapped = "\ntotal_mapped_file ",
};
static const struct cgroup_files v2_files = {
    .limit = "memory.max",
    .soft_limit = "memory.high", /* Past it the program is throttled, which is harm too. */
    .usage = "memory.current",
    .inactive = "\ninactive_file ",
    .active = "\nactive_file ",
    .mapped = "\nfile_mapped ",
};

static int open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* The number that follows `key` in a small file. */
static uint64_t read_number(const char *folder, const char *name, const char *key)
{
    char text[8192] = "\n";
    int fd = open_in(folder, name);
    if (fd < 0)
        return UNKNOWN;
    ssize_t size = read(fd, text + 1, sizeof text - 2);
    close(fd);
    const char *start = size > 0 ? strstr(text, key) : NULL;
    if (!start)
        return UNKNOWN;
    char *end;
    uint64_t number = strtoull(start += strlen(key), &end, 10);
    return end == start ? UNKNOWN : number;
}

static bool lists_memory(const char *words)
{
    for (const char *at = words; (at = strstr(at, "memory")); at++) {
        if ((at == words || at[-1] == ',') && strchr(",:\n", at[strlen("memory")]))
            return true;
    }
    return false;
}

static void each_line(const char *folder, const char *name, void (*take)(void *context, char *line),
                      void *context)
{
    int fd = open_in(folder, name);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file) {
        if (fd >= 0)
            close(fd);
        return;
    }
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        take(context, line);
    }
    free(line);
    fclose(file);
}

/* "ID:CONTROLLERS:PATH" */
static void take_membership(void *context, char *line)
{
    struct gds_limits *limits = context;
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (line && (!*controllers || lists_memory(controllers)))
        snprintf((*controllers ? &limits->v1 : &limits->v2)->path, PATH_MAX, "%s", line);
}

/* A container's mount shows only the part of the hierarchy under `root`. */
static void place(struct gds_cgroup *cgroup, const char *root, const char *prefix,
                  const char *mount)
{
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (cgroup->mount_length || !*cgroup->path || strncmp(cgroup->path, root, hidden) != 0 ||
        !strchr("/", cgroup->path[hidden]) || strncmp(cgroup->path + hidden, "/..", 3) == 0)
        return;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s", prefix, mount, cgroup->path + hidden) <
        (int)sizeof path) {
        memcpy(cgroup->path, path, sizeof path);
        cgroup->mount_length = strlen(prefix) + strlen(mount);
    }
}

/* "ID PARENT DEVICE ROOT MOUNT ... - TYPE SOURCE OPTIONS" */
static void take_mount(void *context, char *line)
{
    struct gds_limits *limits = context;
    const char *type = strstr(line, " - cgroup");
    if (!type)
        return;
    bool is_v2 = type[strlen(" - cgroup")] == '2';
    if (!is_v2 && !lists_memory(strrchr(type, ' ') + 1))
        return;
    const char *fields[5];
    for (size_t i = 0; i < 5; i++)
        fields[i] = strsep(&line, " ");
    if (fields[3] && fields[4])
        place(is_v2 ? &limits->v2 : &limits->v1, fields[3], limits->root, fields[4]);
}

void gds_limits_find(struct gds_limits *limits, const char *proc)
{
    *limits = (struct gds_limits){.proc = proc, .root = ""};
    each_line(proc, "self/cgroup", take_membership, limits);
    each_line(proc, "self/mountinfo", take_mount, limits);
}

/* Our own mounts come first, as they may show more ancestors than its own do. */
void gds_limits_find_of(struct gds_limits *limits, const char *proc, long pid)
{
    char folder[PATH_MAX / 2], root[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%ld", proc, pid);
    snprintf(root, sizeof root, "%s/root", folder);
    *limits = (struct gds_limits){.proc = proc, .root = ""};
    each_line(folder, "cgroup", take_membership, limits);
    each_line(proc, "self/mountinfo", take_mount, limits);
    limits->root = root;
    each_line(folder, "mountinfo", take_mount, limits);
    limits->root = "";
}

static uint64_t statistic(const char *folder, const char *key)
{
    uint64_t bytes = read_number(folder, "memory.stat", key);
    return bytes == UNKNOWN ? 0 : bytes;
}

/* The kernel drops page cache before it kills. What is mapped, such as code, would be missed. */
static uint64_t reclaimable_in(const char *folder, const struct cgroup_files *files)
{
    uint64_t active = statistic(folder, files->active);
    return statistic(folder, files->inactive) + active -
           gds_min(active, statistic(folder, files->mapped));
}

static uint64_t limit_in(const char *folder, const struct cgroup_files *files)
{
    uint64_t limit = read_number(folder, files->limit, "");
    return files->soft_limit ? gds_min(limit, read_number(folder, files->soft_limit, "")) : limit;
}

static uint64_t room_in(const char *folder, const struct cgroup_files *files)
{
    uint64_t limit = limit_in(folder, files);
    if (limit >= NO_LIMIT)
        return UNKNOWN;
    uint64_t usage = read_number(folder, files->usage, "");
    usage -= gds_min(usage, reclaimable_in(folder, files));
    return limit - gds_min(limit, usage);
}

static uint64_t least_under(const struct gds_cgroup *cgroup, const struct cgroup_files *files,
                            uint64_t (*figure)(const char *folder,
                                               const struct cgroup_files *files))
{
    uint64_t least = UNKNOWN;
    char folder[PATH_MAX];
    memcpy(folder, cgroup->path, sizeof folder);
    for (char *end = folder + strlen(folder);
         cgroup->mount_length && end && end >= folder + cgroup->mount_length;
         end = strrchr(folder, '/')) {
        *end = '\0';
        least = gds_min(least, figure(folder, files));
    }
    return least;
}

static uint64_t room_on_host(const char *proc)
{
    uint64_t kib = read_number(proc, "meminfo", "\nMemAvailable:");
    /* Under strict accounting, what a copy is promised is denied to the program. */
    if (read_number(proc, "sys/vm/overcommit_memory", "") == STRICT_OVERCOMMIT) {
        uint64_t limit = read_number(proc, "meminfo", "\nCommitLimit:");
        kib = gds_min(kib, limit - gds_min(limit, read_number(proc, "meminfo", "\nCommitted_AS:")));
    }
    return kib == UNKNOWN ? UNKNOWN : kib * 1024;
}

uint64_t gds_headroom(const struct gds_limits *limits)
{
    return gds_min(room_on_host(limits->proc),
                   gds_min(least_under(&limits->v1, &v1_files, room_in),
                           least_under(&limits->v2, &v2_files, room_in)));
}

uint64_t gds_memory_limit(const struct gds_limits *limits)
{
    uint64_t kib = read_number(limits->proc, "meminfo", "\nMemTotal:");
    return gds_min(kib == UNKNOWN ? UNKNOWN : kib * 1024,
                   gds_min(least_under(&limits->v1, &v1_files, limit_in),
                           least_under(&limits->v2, &v2_files, limit_in)));
}

struct gds_resident gds_resident(const char *proc)
{
    uint64_t total = read_number(proc, "self/status", "\nVmRSS:");
    uint64_t anonymous = gds_min(total, read_number(proc, "self/status", "\nRssAnon:"));
    if (total == UNKNOWN)
        return (struct gds_resident){0, 0};
    return (struct gds_resident){total * 1024, anonymous * 1024};
}

static uint64_t page_size(void)
{
    return (uint64_t)getpagesize();
}

static uint64_t pages_by_mincore(uint64_t at, uint64_t end)
{
    unsigned char pages[16384];
    uint64_t count = 0;
    for (uint64_t size; (size = gds_min(end - at, sizeof pages * page_size())); at += size) {
        if (mincore((void *)at, size, pages) != 0)
            return 0;
        for (size_t i = 0; i < size / page_size(); i++)
            count += pages[i] & 1;
    }
    return count;
}

static uint64_t pages_by_pagemap(const char *proc, uint64_t first, uint64_t last)
{
    uint64_t entries[4096], count = 0;
    int fd = open_in(proc, "self/pagemap");
    if (fd < 0)
        return 0;
    uint64_t at = first / page_size() * sizeof *entries, end = last / page_size() * sizeof *entries;
    for (ssize_t got; (got = pread(fd, entries, gds_min(end - at, sizeof entries), (off_t)at)) > 0;
         at += (uint64_t)got) {
        for (size_t i = 0; i < (size_t)got / sizeof *entries; i++)
            count += (entries[i] & PAGE_IS_PRESENT) != 0;
    }
    close(fd);
    return count;
}

uint64_t gds_resident_in(const char *proc, struct gds_range range)
{
    uint64_t end = range.address + range.size;
    /* mincore is quicker, but a sandbox's list of usual system calls may lack it, and kill. */
    return page_size() * (prctl(PR_GET_SECCOMP) == 0 ? pages_by_mincore(range.address, end)
                                                     : pages_by_pagemap(proc, range.address, end));
}

struct reservation {
    const char *proc;
    struct gds_range range;
    bool inside; /* The mapping that is being described. */
    uint64_t resident;
};

/* "START-END ..." and then, among other lines, "Rss: N kB". */
static void take_mapping(void *context, char *line)
{
    struct reservation *reservation = context;
    char *end;
    uint64_t start = strtoull(line, &end, 16);
    if (*end == '-')
        reservation->inside = start - reservation->range.address < reservation->range.size;
    else if (reservation->inside && strncmp(line, "Rss:", strlen("Rss:")) == 0)
        reservation->resident += strtoull(line + strlen("Rss:"), NULL, 10) * 1024;
}

/* "START-END rw-p ...". The vast part that was never used is not looked at. */
static void estimate_mapping(void *context, char *line)
{
    struct reservation *reservation = context;
    uint64_t start = strtoull(line, &line, 16), size = strtoull(line + 1, &line, 16) - start;
    if (start - reservation->range.address < reservation->range.size &&
        (strncmp(line, " rw", strlen(" rw")) == 0 || size < reservation->range.size / 2))
        reservation->resident +=
            gds_resident_in(reservation->proc, (struct gds_range){start, size});
}

/* Only smaps leaves out the pages that were merely read, but it takes longer than the fork. */
uint64_t gds_resident_in_reserved(const char *proc, struct gds_range range, uint64_t known)
{
    struct reservation estimate = {.proc = proc, range}, exact = estimate;
    each_line(proc, "self/maps", estimate_mapping, &estimate);
    if (estimate.resident == known)
        return known;
    each_line(proc, "self/smaps", take_mapping, &exact);
    return exact.resident;
}
