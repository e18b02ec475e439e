/* Names from the ELF symbols of a source's modules. It needs no heap: only the source's `modules`,
 * `env` and `read_module`. Calls must come one at a time, as for the source itself. */
#ifndef GD_SOURCE_SYMBOLS_SYMBOLS_H
#define GD_SOURCE_SYMBOLS_SYMBOLS_H

#include "source/symbols/debug_file.h"

#include <glib.h>

struct gd_symbols;

/* Does no work yet: a module's table is read at its first use. */
struct gd_symbols *gd_symbols_new(struct gd_source *source);
/* Looks for the module's debug file, once. */
struct ghcdebug_error *gd_symbols_debug_file(struct gd_symbols *symbols,
                                             const struct gd_module *module,
                                             const struct gd_debug_file **out);
bool gd_symbols_has_looked(const struct gd_symbols *symbols, const struct gd_module *module);
/* Names an info pointer, a return address, a program counter or a static closure. What no symbol
 * spans gets GHCDEBUG_NAME_GUESS. A C function has a label alone. `out` comes zeroed, and stays so
 * if there is no name. */
struct ghcdebug_error *gd_symbols_name(struct gd_symbols *symbols, uint64_t address,
                                       struct gd_name *out);
/* What the source's own `name` knows, with its gaps filled from the symbols. */
struct ghcdebug_error *gd_symbols_best_name(struct gd_symbols *symbols, uint64_t address,
                                            struct gd_name *out);
void gd_symbols_free(struct gd_symbols *symbols);

/* Moves into `name` what it lacks and `other` has, and clears `other`. A guess yields to the rest.
 */
void gd_name_merge(struct gd_name *name, struct gd_name *other);
void gd_name_clear(struct gd_name *name);
typedef struct gd_name gd_name;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gd_name, gd_name_clear)

#endif
