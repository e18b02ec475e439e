/* Finding the file that holds the symbols of a stripped module. */
#ifndef GD_SOURCE_SYMBOLS_DEBUG_FILE_H
#define GD_SOURCE_SYMBOLS_DEBUG_FILE_H

#include "source/source.h"

/* What is known of one module's symbols. */
struct gd_debug_file {
    struct gd_stripping stripping;
    char *path; /* NULL if no separate file was found, or needed. */
    int fd;     /* Open while there is a path. */
};

struct ghcdebug_error *gd_debug_file_find(struct gd_source *source, const struct gd_module *module,
                                          struct gd_debug_file **out);
void gd_debug_file_free(struct gd_debug_file *file);

/* Refuses a file in the option `symbols` that is not of the source's program or its libraries. */
struct ghcdebug_error *gd_check_named_symbols(struct gd_source *source);

#endif
