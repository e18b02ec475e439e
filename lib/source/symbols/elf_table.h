/* A module's symbol table, read in pieces through `read_module`. A file that cannot be read, or is
 * not ELF, has no symbols. */
#ifndef GD_SOURCE_SYMBOLS_ELF_TABLE_H
#define GD_SOURCE_SYMBOLS_ELF_TABLE_H

#include "source/symbols/modules.h"

/* Each record holds a symbol's address in memory, its size, and where its name is in the file. */
gd_index_fn gd_elf_index;

/* The names stay in the file, as they can outweigh the memory limit. */
struct ghcdebug_error *gd_elf_symbol_name(struct gd_source *source, const struct gd_module *module,
                                          const struct gd_record *symbol,
                                          char name[GD_MOST_NAME_BYTES]);

#endif
