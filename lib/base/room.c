#include "base/room.h"

#include "base/env.h"
#include "stub/headroom.h"

#include <errno.h>
#include <glib.h>
#include <linux/magic.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOST_LEFT_ON_DISK (1024 * GD_MIB)
#define SPARE_DESCRIPTORS 16

uint64_t gd_memory_headroom(void)
{
    struct gds_limits limits;
    gds_limits_find(&limits, "/proc");
    return gds_headroom(&limits);
}

struct gd_room gd_room_in(const char *folder)
{
    struct statfs filesystem;
    if (statfs(folder, &filesystem) != 0)
        return (struct gd_room){UINT64_MAX, false};
    /* One that has no size of its own, such as ramfs, reports no blocks. */
    uint64_t free =
        filesystem.f_blocks ? filesystem.f_bavail * (uint64_t)filesystem.f_frsize : UINT64_MAX;
    struct gd_room room = {free - MIN(free / 2, MOST_LEFT_ON_DISK),
                           filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC};
    if (room.is_memory) {
        /* The pages count against our own cgroups, among which are all that we share with the
         * program. Its next collection may need as much again as its heap. */
        room.size = MIN(room.size, gd_memory_headroom() / 2);
    }
    return room;
}

/* Asked as it grows, this stops it at about the room that the folder had at the start. */
bool gd_may_grow(int fd, const char *folder, uint64_t size)
{
    struct stat status;
    uint64_t used = fstat(fd, &status) == 0 ? (uint64_t)status.st_blocks * S_BLKSIZE : 0;
    return gd_room_in(folder).size >= size + MIN(used, MOST_LEFT_ON_DISK) / 2;
}

struct ghcdebug_error *gd_check_descriptors(void)
{
    int spare[SPARE_DESCRIPTORS], count = 0;
    while (count < SPARE_DESCRIPTORS && (spare[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
        count++;
    int failure = count < SPARE_DESCRIPTORS ? errno : 0;
    while (count > 0)
        close(spare[--count]);
    return failure ? gd_error_errno(failure, "cannot go on without %d spare file descriptors",
                                    SPARE_DESCRIPTORS)
                   : NULL;
}
