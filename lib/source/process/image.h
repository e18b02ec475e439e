/* The ELF files that a program has loaded. They stay open, so that its code can be read without
 * touching it, and after it has ended. */
#ifndef GD_SOURCE_PROCESS_IMAGE_H
#define GD_SOURCE_PROCESS_IMAGE_H

#include "source/process/elf_file.h"
#include "source/process/mapping.h"
#include "source/source.h"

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

struct gd_image {
    GArray *mappings; /* struct gd_mapping */
    GPtrArray *files; /* struct gd_loaded. The program itself is the first. */
    GArray *modules;  /* struct gd_module, in the same order. */
    GArray *pieces;   /* struct gd_piece, by rising address. */
};

struct gd_image_access {
    gd_peek_fn *peek; /* The program's memory, to check each file against. It may be NULL. */
    /* Returns a descriptor or -1. `is_program` tells the executable from its libraries. */
    int (*open)(void *context, const struct gd_mapping *mapping, bool is_program);
    void *context;
};

void gd_image_init(struct gd_image *image);
void gd_image_deinit(struct gd_image *image);
/* Takes the mappings. `entry` is an address in the executable, or 0. */
void gd_image_update(struct gd_image *image, GArray *mappings, uint64_t entry,
                     const struct gd_image_access *access);

const struct gd_piece *gd_image_piece(const struct gd_image *image, uint64_t address);
enum gd_region gd_image_region(const struct gd_image *image, uint64_t address);
/* Reads what the files say of memory, which for a writable segment is how it began. It stops at the
 * end of a segment. Safe from any thread. */
size_t gd_image_read(const struct gd_image *image, uint64_t address, void *into, size_t size);
/* As a source's `read_module`. */
struct ghcdebug_error *gd_image_read_module(const struct gd_image *image, size_t index,
                                            struct gd_read *read);

#endif
