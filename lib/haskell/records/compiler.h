/* Finding the compiler of a release, and asking it. Only the caller's PATH and home folder decide
 * which program runs: a heap or a file gives no more than the release's numbers. */
#ifndef GD_HASKELL_RECORDS_COMPILER_H
#define GD_HASKELL_RECORDS_COMPILER_H

#include "haskell/records/child.h"
#include "haskell/records/interface.h"

struct gd_compilers {
    const struct gd_env *env;
    GHashTable *by_program; /* Those that were asked for their release. */
    char *homes[3];         /* Ours, and that of whoever ran sudo. It ends with NULL. */
    uid_t sudo_user;        /* Or our own id. */
    /* While set, no program runs, and this completes "the compiler was not run, as". */
    const char *barred;
};

void gd_compilers_init(struct gd_compilers *compilers, const struct gd_env *env);
void gd_compilers_clear(struct gd_compilers *compilers);

bool gd_releases_agree(struct gd_release a, struct gd_release b);
/* "9.6.6", or "9.6.*". Free it with g_free. */
char *gd_release_text(struct gd_release release);
/* Adds the paths that match a shell pattern inside a folder, whose own name is taken literally. */
void gd_add_matches(GPtrArray *paths, const char *folder, const char *format, ...) GD_PRINTF(3, 4);

/* What the release's ghc-pkg prints of the installed packages. Free it with g_free. */
struct ghcdebug_error *gd_compiler_packages(struct gd_compilers *compilers,
                                            struct gd_release release, char **out);
/* What it printed last time, or NULL. */
char *gd_cached_packages(struct gd_release release);

/* The release that wrote an interface file, or zeros if it is none. */
struct gd_release gd_release_of_file(const char *path);
/* Reads an interface file, through a cache on disk. `abi` is that of a package that the compiler
 * itself listed. For any other file it is NULL, and the path must have no symbolic links. */
struct ghcdebug_error *gd_compiler_read(struct gd_compilers *compilers, struct gd_release release,
                                        const char *path, const char *abi,
                                        struct gd_interface **out);

#endif
