/* A running Haskell process that we may read. Nothing here stops it or writes to it. */
#ifndef GD_SOURCE_PROCESS_PROCESS_H
#define GD_SOURCE_PROCESS_PROCESS_H

#include "source/exit.h"
#include "source/process/proc.h"
#include "source/process/program.h"

struct gd_process {
    const struct gd_env *env;
    struct gd_proc proc;
    char *name;               /* "server" */
    char *title;              /* "server (pid 41)", for messages. */
    struct gd_tracer *tracer; /* Its origin's, which outlives it. */
    int memory_fd;
    int exit_fd;  /* Readable once it has ended. -1 before Linux 5.3. */
    int shortage; /* The errno, if a file of its could not be opened for want of descriptors. */
    uint64_t entry;
    struct gd_program program;
    bool told_of_memory; /* The notice about a copy in memory has been given. */
};

/* GHCDEBUG_ERR_NOT_FOUND if there is no such process, or it has no Haskell runtime. */
struct ghcdebug_error *gd_process_open(const struct gd_env *env, int64_t pid,
                                       struct gd_process **out);
void gd_process_close(struct gd_process *process);

/* GHCDEBUG_ERR_ENDED once it has ended, or has become another program. */
struct ghcdebug_error *gd_process_check(const struct gd_process *process);
/* Reads its mappings again. Pointers into `program.binaries` do not survive it. */
struct ghcdebug_error *gd_process_refresh(struct gd_process *process);
/* Refreshes, and waits until `program.runtime` is located. */
struct ghcdebug_error *gd_process_locate(struct gd_process *process);
/* As ghcdebug_target_wait. */
struct ghcdebug_error *gd_process_wait(const struct gd_process *process, uint64_t milliseconds);

/* Returns how many leading bytes exist. */
size_t gd_process_read(const struct gd_process *process, uint64_t address, void *into, size_t size);
/* The error for errno `number` from an attempt to read or trace it. */
struct ghcdebug_error *gd_attach_error(int64_t pid, int number);

#endif
