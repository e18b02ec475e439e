/* The one reader of ELF files, on libelf: what it takes to know a loaded file again, to read the
 * notes of a core, and to go through symbols. */
#ifndef GD_SOURCE_ELF_FILE_H
#define GD_SOURCE_ELF_FILE_H

#include "rts/arch.h"
#include "source/source.h"

#include <glib.h>
#include <libelf.h>

#define GD_MOST_ELF_LOADS 32

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

struct gd_elf_head {
    const struct gd_arch *arch;
    Elf64_Phdr loads[GD_MOST_ELF_LOADS];
    size_t load_count;
    char build_id[129]; /* In hex. It may be empty. */
};

/* NULL unless it is for a processor that we know. */
const struct gd_arch *gd_elf_arch(const Elf64_Ehdr *header);
/* Parses the first page of a program or a shared library. */
bool gd_parse_elf_head(uint8_t *page, size_t size, struct gd_elf_head *out);
/* From the whole file, as patchelf may have moved it out of that page. */
void gd_complete_build_id(int fd, struct gd_elf_head *head);
/* Stripping a file keeps it the same. */
bool gd_same_elf(const struct gd_elf_head *a, const struct gd_elf_head *b);

/* NULL on failure. */
Elf *gd_elf_open(int fd);

struct gd_elf_note {
    const char *owner; /* Such as "CORE". */
    uint32_t type;
    const uint8_t *bytes;
    size_t size;
};
void gd_elf_notes(Elf *elf, const Elf64_Phdr *segment,
                  void (*each)(void *context, const struct gd_elf_note *note), void *context);

/* A module, through its source's `read_module`, or else a descriptor. One that cannot be read, or
 * is not ELF, has no symbols. */
struct gd_elf_file {
    struct gd_source *source;
    const struct gd_module *module;
    int fd;
};

struct ghcdebug_error *gd_elf_stripping(struct gd_elf_file file, struct gd_stripping *out);

struct gd_elf_symbol {
    uint64_t address, size; /* Before the module's bias. */
    uint64_t name;          /* Where it is in the file. Names can outweigh the memory limit. */
    bool is_variable;       /* Data in .bss. */
};
typedef struct ghcdebug_error *gd_elf_symbol_fn(void *context, const struct gd_elf_symbol *symbol);
/* The code and data that the file defines. */
struct ghcdebug_error *gd_elf_symbols(struct gd_elf_file file, gd_elf_symbol_fn *each,
                                      void *context);
struct ghcdebug_error *gd_elf_name(struct gd_elf_file file, uint64_t offset,
                                   char name[GD_MOST_NAME_BYTES]);

#endif
