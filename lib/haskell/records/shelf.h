/* The interfaces that have been read, from folders and from installed packages. */
#ifndef GD_HASKELL_RECORDS_SHELF_H
#define GD_HASKELL_RECORDS_SHELF_H

#include "haskell/records/folder.h"
#include "haskell/records/packages.h"
#include "haskell/records/recipe.h"

struct gd_shelf {
    struct gd_compilers compilers;
    bool profiled;
    GHashTable *by_path;
    GHashTable *by_release;
    /* The latest change of a file in a folder that was used since the caller cleared this. */
    int64_t newest_ns;
    /* The first reason why an interface could not be read, since the caller took this. */
    struct ghcdebug_error *failure;
};

void gd_shelf_init(struct gd_shelf *shelf, const struct gd_env *env, bool profiled);
void gd_shelf_clear(struct gd_shelf *shelf);

/* Each gives NULL if there is none, or it cannot be read. */
const struct gd_interface *gd_shelf_file(struct gd_shelf *shelf, const struct gd_hi_file *file);
const struct gd_interface *gd_shelf_installed(struct gd_shelf *shelf, struct gd_release release,
                                              const char *package, const char *module);

struct gd_imports gd_shelf_imports(struct gd_shelf *shelf, struct gd_release release);

#endif
