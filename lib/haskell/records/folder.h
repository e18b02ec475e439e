/* The interface files below a folder. */
#ifndef GD_HASKELL_RECORDS_FOLDER_H
#define GD_HASKELL_RECORDS_FOLDER_H

#include "haskell/records/code.h"
#include "haskell/records/interface.h"

enum gd_folder_kind {
    GD_FOLDER_NAMED,      /* The caller gave it. */
    GD_FOLDER_BUILD_TREE, /* Of cabal or stack, with the binary in it. */
    GD_FOLDER_BESIDE,     /* Any other folder with the binary, which may hold unrelated work too. */
};

struct gd_folder {
    char *path; /* Without symbolic links. */
    enum gd_folder_kind kind;
    GPtrArray *files;    /* Of gd_hi_file, the nearest first. */
    GPtrArray *programs; /* Paths of the files that may be binaries. */
    bool cut_short;
};

struct gd_hi_file {
    const struct gd_folder *folder;
    char *path;
    const char *suffix; /* ".hi", ".p_hi" or ".dyn_hi", within `path`. */
    /* The rest is set by gd_hi_file_open. */
    bool opened;
    struct gd_release release; /* Zeros if it is no interface file. */
    int64_t modified_ns;
    struct gd_object *object; /* May be NULL. */
};

/* Each gives NULL if there is no such folder. */
struct gd_folder *gd_folder_search(const char *path, enum gd_folder_kind kind);
struct gd_folder *gd_folder_of_binary(const char *binary);
void gd_folder_free(struct gd_folder *folder);

void gd_hi_file_open(struct gd_hi_file *file);
/* The interface files that may be those of a module, opened. */
GPtrArray *gd_folder_files_of(const struct gd_folder *folder, const char *module);

#endif
