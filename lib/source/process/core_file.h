/* An ELF core file, from the kernel or from gcore. Nothing in it is trusted. */
#ifndef GD_SOURCE_PROCESS_CORE_FILE_H
#define GD_SOURCE_PROCESS_CORE_FILE_H

#include "source/process/loaded.h"

struct gd_core_file {
    int fd;
    GArray *stored;   /* Where in the file the memory lies. */
    GArray *mappings; /* struct gd_mapping */
    GArray *threads;  /* struct gd_os_thread */
    struct gd_machine machine;
    int64_t pid;
    uint64_t entry;
    int64_t timestamp_ns;
};

/* Takes the descriptor. Call gd_core_file_close either way. */
struct ghcdebug_error *gd_core_file_open(struct gd_core_file *core, const char *name, int fd);
void gd_core_file_close(struct gd_core_file *core);
/* How many leading bytes it holds, up to the end of a segment. -1 sets errno. */
ssize_t gd_core_file_read(const struct gd_core_file *core, uint64_t address, void *into,
                          size_t size);

#endif
