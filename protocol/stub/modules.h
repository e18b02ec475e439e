/* The ELF files that the program has loaded. */
#ifndef GDS_MODULES_H
#define GDS_MODULES_H

#include "os.h"
#include "pack.h"

/* Adds to a reply as many as fit, starting with number `first`. */
void gds_modules_list(struct gds_group reply, uint64_t first);
/* Opens the file that is loaded at `address`, or gives -1. No client ever supplies a path. */
int gds_modules_open(uint64_t address);
/* The variables that start as zero, of the first shared library with `name` in its path, or none.
 */
struct gds_range gds_modules_data(const char *name);

#endif
