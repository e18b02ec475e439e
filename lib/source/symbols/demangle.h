/* The names that GHC gives to symbols: PACKAGE_MODULE_BINDING_SUFFIX, each part z-encoded. */
#ifndef GD_SOURCE_SYMBOLS_DEMANGLE_H
#define GD_SOURCE_SYMBOLS_DEMANGLE_H

#include "source/source.h"

/* With -fllvm all that GHC defines has this ending, and an alias without it. */
#define GD_LLVM_ENDING "$def"

enum gd_symbol_kind {
    GD_SYMBOL_NAMELESS,    /* Made up by the compiler, such as sat_s1Ab_info. */
    GD_SYMBOL_FOREIGN,     /* Of C or of the runtime. */
    GD_SYMBOL_CONSTRUCTOR, /* A constructor's info table. These end a module's code. */
    GD_SYMBOL_BINDING,
};

/* Sets the package, module and label of a zeroed name, as far as the symbol tells them. */
enum gd_symbol_kind gd_demangle(const char *symbol, struct gd_name *out);

/* Whether the compiler names bindings so, as it does "sat" and "lvl3". */
bool gd_is_made_up(const char *binding);

/* Free the result with g_free. */
char *gd_z_decode(const char *text);

#endif
