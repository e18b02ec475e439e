/* The folders and types files that may describe a program, and which of their answers is believed.
 */
#ifndef GD_HASKELL_RECORDS_PLACES_H
#define GD_HASKELL_RECORDS_PLACES_H

#include "haskell/records/shelf.h"
#include "haskell/records/types_file.h"

/* A folder or a types file. */
struct gd_place {
    struct gd_folder *folder;
    struct gd_types_file *file;
    GHashTable *files_by_module;
    /* Of the one that the caller named. */
    int64_t linked_ns; /* Of the program's own binary, if that is there. */
    bool has_namesake; /* It has a binary of the program's name. */
};

struct gd_places {
    struct ghcdebug_heap *heap;
    struct gd_release release;
    struct gd_shelf shelf;
    struct gd_place named, found;
    char *program_folder;   /* May be NULL. */
    GHashTable *verdicts;   /* By digest and address. */
    GHashTable *link_times; /* By the path of an offer. */
};

struct gd_places *gd_places_open(struct ghcdebug_heap *heap);
void gd_places_free(struct gd_places *places);

/* The search for one constructor. */
struct gd_wanted {
    const struct ghcdebug_info *info;
    const char *package, *module, *name;
    const char *path; /* Where the last recipe came from. */
    char *problem;    /* Why the first answer was refused. */
};

void gd_refuse_record(struct gd_wanted *wanted, const char *format, ...) GD_PRINTF(2, 3);

/* Each gives NULL, or a recipe to g_free that has yet to be checked against the info table. */
char *gd_place_recipe(struct gd_places *places, struct gd_place *place, struct gd_wanted *wanted);
char *gd_installed_recipe(struct gd_places *places, struct gd_wanted *wanted);

#endif
