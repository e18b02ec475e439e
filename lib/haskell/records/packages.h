/* The installed packages of one release: those that its ghc-pkg knows, and those in the stores of
 * cabal and stack. */
#ifndef GD_HASKELL_RECORDS_PACKAGES_H
#define GD_HASKELL_RECORDS_PACKAGES_H

#include "haskell/records/compiler.h"

struct gd_package {
    const char *id;
    const char *key_name; /* As the keys of its constructors begin. */
    const char *abi;      /* NULL for one in a store. */
    const char *folder;   /* Of its interface files. */
    const char *modules, *depends;
    struct gd_release release;
};

struct gd_packages {
    struct gd_compilers *compilers;
    struct gd_release release;
    struct gd_interface *wired_in; /* The types that no package declares. */
    GPtrArray *pool;
    GPtrArray *stores;      /* Folders with a file ID.conf for each package. */
    GHashTable *by_name;    /* To a gd_package, or to NULL if no store has it. */
    GHashTable *by_version; /* "warp-3.3.21", of those that the compiler knows. */
    bool read_cache, asked_compiler;
};
struct gd_packages *gd_packages_new(struct gd_compilers *compilers, struct gd_release release);
void gd_packages_free(struct gd_packages *packages);

/* Each gives NULL if there is none. The name is an id, or as in a constructor's key. */
const struct gd_package *gd_package_named(struct gd_packages *packages, const char *name);
/* The nearest that defines a module, among these and all that they depend on. */
const struct gd_package *gd_package_with_module(struct gd_packages *packages, char *const *names,
                                                const char *module);
bool gd_package_defines(const struct gd_package *package, const char *module);

#endif
