/* What /proc tells of a process. None of it disturbs the process. */
#ifndef GD_SOURCE_PROCESS_PROC_H
#define GD_SOURCE_PROCESS_PROC_H

#include "source/process/mapping.h"

/* It never comes to mean another process, as a pid may. */
struct gd_proc {
    int64_t pid;
    int folder;
};

/* The functions here that can fail set errno. */
bool gd_proc_open(struct gd_proc *proc, int64_t pid);
void gd_proc_close(struct gd_proc *proc);
typedef struct gd_proc gd_proc;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gd_proc, gd_proc_close)
/* Whether an errno of theirs means that the process has ended, and not that we failed to look. */
bool gd_is_gone(int number);

/* The whole of a file such as "cmdline", or NULL. */
GString *gd_proc_read(const struct gd_proc *proc, const char *name);
/* A number from a file of lines such as "TracerPid:\t41", or 0. */
uint64_t gd_proc_field(const struct gd_proc *proc, const char *name, const char *field);

struct gd_proc_stat {
    char state; /* As ps shows it. */
    int64_t parent;
    uint64_t cpu_ms;
};
/* Of one thread, or of the whole process if `thread` is 0. */
bool gd_proc_stat(const struct gd_proc *proc, int64_t thread, struct gd_proc_stat *out);
bool gd_proc_has_ended(const struct gd_proc *proc);
/* Whether it is the frozen copy that our stub makes of a program. */
bool gd_proc_is_stub_copy(const struct gd_proc *proc);

/* How many of its threads run or wait for a core just now, but for those of our stub. */
unsigned gd_proc_busy_threads(const struct gd_proc *proc);

/* The numbers in a folder such as "task", as int64_t; or with NULL for `proc`, in "/proc". Empty
 * on failure. */
GArray *gd_proc_numbers(const struct gd_proc *proc, const char *folder);
/* What it was started as, without folders. Free it with g_free. */
char *gd_proc_name(const struct gd_proc *proc);
/* Where a link such as "exe" leads, or NULL. Likewise. */
char *gd_proc_link(const struct gd_proc *proc, const char *name);

/* NULL on failure, and empty once the process has ended. */
GArray *gd_proc_mappings(const struct gd_proc *proc);
/* The address of its first instruction, or 0. */
uint64_t gd_proc_entry(const struct gd_proc *proc);
/* That of a type, such as AT_ENTRY, in an auxiliary vector; or 0. */
uint64_t gd_auxv_value(const void *bytes, size_t size, uint64_t type);
uint64_t gd_proc_rss(const struct gd_proc *proc);
uint64_t gd_proc_rss_within(const struct gd_proc *proc, struct gd_extent extent);
/* The same of parts of mappings, as struct gd_range. Pages shared with a child do not count. */
uint64_t gd_proc_rss_of_ranges(const struct gd_proc *proc, const GArray *ranges);
/* Opens the regular file behind a mapping, also if deleted or in another mount namespace; or -1. */
int gd_proc_open_mapped(const struct gd_proc *proc, const struct gd_mapping *mapping);
/* The same for any path. Opening a device or a pipe could have effects, or block. */
int gd_open_regular(int folder, const char *path);

#endif
