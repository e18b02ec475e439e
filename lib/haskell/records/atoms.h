/* The text of a declaration, as words and bracketed groups. */
#ifndef GD_HASKELL_RECORDS_ATOMS_H
#define GD_HASKELL_RECORDS_ATOMS_H

#include "haskell/records/pool.h"

#include <stdbool.h>

struct gd_atom;

struct gd_atoms {
    struct gd_atom *at;
    size_t count;
};

struct gd_atom {
    char bracket; /* The opening one of a group, or 0 for a word. */
    struct gd_atoms inside;
    const char *word; /* Empty for a group. */
    /* The compiler follows each name with its sort, as in Int{(w) tc}, but not a type variable. */
    bool is_name;
    bool wired_in; /* The compiler knows it, and no interface declares it. */
};

/* Text whose brackets do not pair, or nest too deeply, has no atoms. */
struct gd_atoms gd_atoms_of(GPtrArray *pool, const char *text);

static inline bool gd_atom_is(struct gd_atoms atoms, size_t index, const char *word)
{
    return index < atoms.count && !atoms.at[index].is_name &&
           strcmp(atoms.at[index].word, word) == 0;
}

static inline struct gd_atoms gd_atoms_after(struct gd_atoms atoms, size_t count)
{
    return count < atoms.count ? (struct gd_atoms){atoms.at + count, atoms.count - count}
                               : (struct gd_atoms){0};
}

/* How often a keyword or separator occurs outside the groups. */
size_t gd_atoms_count(struct gd_atoms atoms, const char *word);
/* Takes the atoms up to the first separator, and that too, off the front. */
struct gd_atoms gd_atoms_take(struct gd_atoms *atoms, const char *separator);

/* "Map" for "containers-0.6.7:Data.Map.Internal.Map". `*module` is then where the module's name
 * begins, which is the result itself if there is none. */
const char *gd_unqualified(const char *word, const char **module);
/* As a programmer would write them: without modules, sorts or outer parentheses. */
char *gd_atoms_text(struct gd_atoms atoms);

#endif
