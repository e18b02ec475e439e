/* The ELF files that a program has loaded. They stay open, so that its code can be read without
 * touching it, and after it has ended. */
#ifndef GD_SOURCE_PROCESS_LOADED_H
#define GD_SOURCE_PROCESS_LOADED_H

#include "source/elf_file.h"
#include "source/process/mapping.h"

struct gd_loaded {
    struct gd_module module;
    struct gd_elf_head head;
    struct gd_segment segments[GD_MOST_ELF_LOADS];
    uint64_t start, inode;
    int fd;       /* -1 if the file is not to be had, */
    bool differs; /* or is not the one that was loaded. */
};

/* The pages of one segment. */
struct gd_piece {
    struct gd_extent extent;
    const struct gd_loaded *file;
    const Elf64_Phdr *load;
};

/* What a program runs on. */
struct gd_machine {
    const struct gd_arch *arch;
    uint64_t page_size;
};
struct gd_machine gd_this_machine(void);

struct gd_binaries {
    uint64_t page_size;
    GArray *mappings; /* struct gd_mapping */
    GPtrArray *files; /* struct gd_loaded. The program itself is the first. */
    GArray *modules;  /* struct gd_module, in the same order. */
    GArray *pieces;   /* struct gd_piece, by rising address. */
};

struct gd_binaries_access {
    gd_peek_fn *peek; /* The program's memory, to check each file against. It may be NULL. */
    /* Returns a descriptor or -1. `is_program` tells the executable from its libraries. */
    int (*open)(void *context, const struct gd_mapping *mapping, bool is_program);
    void *context;
    const struct gd_env *env; /* The target whose inputs they are, or NULL. */
    struct gd_machine machine;
};

void gd_binaries_init(struct gd_binaries *binaries);
void gd_binaries_deinit(struct gd_binaries *binaries);
/* Takes the mappings. `entry` is an address in the executable, or 0. */
void gd_binaries_update(struct gd_binaries *binaries, GArray *mappings, uint64_t entry,
                        const struct gd_binaries_access *access);

const struct gd_piece *gd_binaries_piece(const struct gd_binaries *binaries, uint64_t address);
enum gd_region gd_binaries_region(const struct gd_binaries *binaries, uint64_t address);
/* Reads what the files say of memory, which for a writable segment is how it began. It stops at the
 * last page of a segment that the file holds, since a header may claim any number of zeros after
 * that. Safe from any thread. */
size_t gd_binaries_read(const struct gd_binaries *binaries, uint64_t address, void *into,
                        size_t size);
/* Whether the address is among those zeros. */
bool gd_binaries_began_as_zero(const struct gd_binaries *binaries, uint64_t address);
/* As a source's `read_module`. */
struct ghcdebug_error *gd_binaries_read_module(const struct gd_binaries *binaries, size_t index,
                                               struct gd_read *read);

#endif
