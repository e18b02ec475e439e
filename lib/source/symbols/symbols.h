/* Names from the ELF symbols of a source's modules. It needs no heap: only the source's `modules`,
 * `env` and `read_module`. Calls must come one at a time, as for the source itself. */
#ifndef GD_SOURCE_SYMBOLS_SYMBOLS_H
#define GD_SOURCE_SYMBOLS_SYMBOLS_H

#include "source/source.h"

struct gd_symbols;

/* Does no work yet: a module's table is read at its first use. */
struct gd_symbols *gd_symbols_new(struct gd_source *source);
/* Names an info pointer, a return address or a static closure. Code with no symbol of its own gets
 * GHCDEBUG_NAME_GUESS. `out` comes zeroed, and stays so if there is no name. */
struct ghcdebug_error *gd_symbols_name(struct gd_symbols *symbols, uint64_t address,
                                       struct gd_name *out);
/* The same for a program counter, for which a symbol that spans it is no guess. */
struct ghcdebug_error *gd_symbols_name_code(struct gd_symbols *symbols, uint64_t address,
                                            struct gd_name *out);
void gd_symbols_free(struct gd_symbols *symbols);

void gd_name_clear(struct gd_name *name);

#endif
