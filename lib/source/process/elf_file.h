/* The little of ELF that it takes to know a loaded file again, and to find variables in it. */
#ifndef GD_SOURCE_PROCESS_ELF_FILE_H
#define GD_SOURCE_PROCESS_ELF_FILE_H

#include "rts/live/memory.h"

#include <elf.h>

#define GD_MOST_ELF_LOADS 32

struct gd_elf_head {
    Elf64_Phdr loads[GD_MOST_ELF_LOADS];
    size_t load_count;
    char build_id[129]; /* In hex. Empty if it is not in the first page. */
};

bool gd_is_x86_64_elf(const Elf64_Ehdr *header);
/* Parses the first page of a program or a shared library. */
bool gd_parse_elf_head(const uint8_t *page, size_t size, struct gd_elf_head *out);
/* Stripping a file keeps it the same. */
bool gd_same_elf(const struct gd_elf_head *a, const struct gd_elf_head *b);

struct gd_elf_note {
    uint32_t type;
    const char *owner; /* Not ended by NUL if the file is bad: use gd_note_is. */
    size_t owner_size;
    const uint8_t *bytes;
    size_t size;
};
struct gd_cursor;
bool gd_take_note(struct gd_cursor *cursor, struct gd_elf_note *out);
bool gd_note_is(const struct gd_elf_note *note, const char *owner, uint32_t type);

/* Sets values[i] to the address in the file of the variable names[i], or to 0 unless the file has
 * exactly one. */
void gd_find_elf_variables(int fd, const char *const *names, size_t count, uint64_t *values);

#endif
