/* How much more memory the program can use before the kernel kills something. */
#ifndef GDS_HEADROOM_H
#define GDS_HEADROOM_H

#include "os.h"

#include <limits.h>

/* A memory cgroup, and how much of its path is the mount point. Empty if there is none. */
struct gds_cgroup {
    char path[PATH_MAX];
    size_t mount_length;
};

struct gds_limits {
    const char *proc; /* Where procfs is. */
    struct gds_cgroup v1, v2;
    const char *root; /* While mounts are read: where their paths begin. */
};

void gds_limits_find(struct gds_limits *limits, const char *proc);
/* Those of another process, which may be in another container. */
void gds_limits_find_of(struct gds_limits *limits, const char *proc, long pid);
/* The lowest limit of the cgroups and their ancestors, or the host's memory. UINT64_MAX if unknown.
 */
uint64_t gds_memory_limit(const struct gds_limits *limits);
/* The least that the host and the cgroups, with their ancestors, allow. UINT64_MAX if unknown. */
uint64_t gds_headroom(const struct gds_limits *limits);

struct gds_resident {
    uint64_t total, anonymous;
};
struct gds_resident gds_resident(const char *proc);
/* How much of a range of whole pages is resident. 0 if unknown. */
uint64_t gds_resident_in(const char *proc, struct gds_range range);
/* The same for whole mappings, however large. It is quick if that is just the `known` part. */
uint64_t gds_resident_in_reserved(const char *proc, struct gds_range range, uint64_t known);

#endif
