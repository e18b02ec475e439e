/* The input is a core file, and stands in for every file that it names too. */
#include "../fuzz.h"

#include "rts/live/state.h"
#include "source/elf_file.h"
#include "source/process/core_file.h"
#include "source/process/program.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t peek(void *core, uint64_t address, void *into, size_t size)
{
    ssize_t got = gd_core_file_read(core, address, into, size);
    return got < 0 ? 0 : (size_t)got;
}

static int open_mapped(void *core, const struct gd_mapping *mapping, bool is_program)
{
    (void)mapping, (void)is_program;
    return dup(((struct gd_core_file *)core)->fd);
}

static void search(struct gd_core_file *core)
{
    struct gd_program program;
    struct gd_build build;
    gd_program_init(&program,
                    &(struct gd_binaries_access){peek, open_mapped, core, NULL, core->machine});
    gd_program_update(&program, g_array_ref(core->mappings), core->entry);
    const struct gd_loaded *file = gd_program_identify(&program, &build);
    if (file && gd_succeeded(gd_program_adopt(&program, file, &build)))
        gd_program_locate(&program);
    gd_program_deinit(&program);
}

static struct ghcdebug_error *read_name(void *file, const struct gd_elf_symbol *symbol)
{
    char name[GD_MOST_NAME_BYTES];
    return gd_elf_name(*(struct gd_elf_file *)file, symbol->name, name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("core", MFD_CLOEXEC);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    struct gd_elf_file file = {.fd = fd};
    ghcdebug_error_free(gd_elf_symbols(file, read_name, &file));
    struct gd_core_file core;
    if (gd_succeeded(gd_core_file_open(&core, "core", fd)))
        search(&core);
    gd_core_file_close(&core);
    return 0;
}
