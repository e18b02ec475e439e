/* Finding the Haskell runtime in an address space, be it a process's or a core's. */
#ifndef GD_SOURCE_PROCESS_PROGRAM_H
#define GD_SOURCE_PROCESS_PROGRAM_H

#include "rts/live/runtime.h"
#include "source/process/loaded.h"

/* It must not move once initialised. */
struct gd_program {
    struct gd_binaries binaries;
    struct gd_runtime runtime;
    /* Constants come from the files, and all else from `access.peek`. */
    struct gd_memory memory;
    struct gd_binaries_access access;
    bool located;
    bool trusted; /* Its compiler has been tested, or its heap has borne out the layout. */
};

void gd_program_init(struct gd_program *program, const struct gd_binaries_access *access);
void gd_program_deinit(struct gd_program *program);
/* As gd_binaries_update. */
void gd_program_update(struct gd_program *program, GArray *mappings, uint64_t entry);
/* The read behind `memory`. Safe from any thread. */
size_t gd_program_peek(struct gd_program *program, uint64_t address, void *into, size_t size);

bool gd_program_has_text(struct gd_program *program, const struct gd_loaded *file,
                         const char *text);
/* The file that holds a runtime, or NULL. It needs only the files. */
const struct gd_loaded *gd_program_identify(struct gd_program *program, struct gd_build *out);
/* Takes up that runtime, or refuses one that is older than all that we know. */
struct ghcdebug_error *gd_program_adopt(struct gd_program *program, const struct gd_loaded *file,
                                        const struct gd_build *build);
/* Finds its heap and variables, unless that is done. False until it has started. */
bool gd_program_locate(struct gd_program *program);
/* For when they cannot be found, or are not as expected. */
struct ghcdebug_error *gd_program_misfit(const struct gd_program *program, const char *name);

#endif
