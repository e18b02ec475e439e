/* Reading a types file, whose format is in docs/reference/names.md. */
#ifndef GD_HASKELL_RECORDS_TYPES_FILE_H
#define GD_HASKELL_RECORDS_TYPES_FILE_H

#include "haskell/records/code.h"
#include "haskell/records/interface.h"

#define GD_TYPES_VERSION 1

/* One answer to what a constructor is: a line of a types file, or an interface file. */
struct gd_offer {
    const char *path;
    struct gd_release release;
    const char *digest; /* Of its module's code, or NULL. */
    uint64_t anchor;
    int64_t changed_ns; /* Of a recipe: when the newest interface that went into it was written. */
    bool has_object;    /* Otherwise its package is unknown, and is given as "main". */
    /* One of these two. */
    const char *recipe;
    const struct gd_hi_file *file;
};

struct gd_types_file {
    char *text;
    GHashTable *offers; /* From "Module.Constructor" to an array of gd_offer. */
    GArray *binaries;   /* Of gd_binary: those that lay among the interface files. */
};

/* Takes the text. `name` is for the error. */
struct ghcdebug_error *gd_types_file_parse(char *text, const char *name,
                                           struct gd_types_file **out);
struct ghcdebug_error *gd_types_file_read(const char *path, struct gd_types_file **out);
void gd_types_file_free(struct gd_types_file *file);

#endif
