/* The entries of -finfo-table-map, for a source that cannot call lookupIPE. It needs only the
 * source's `read`, `modules`, `env` and the GHC version in `facts`, and no symbols. It reads only
 * what the compiler wrote, so the program need not be stopped. Calls must come one at a time. */
#ifndef GD_SOURCE_SYMBOLS_IPE_H
#define GD_SOURCE_SYMBOLS_IPE_H

#include "source/source.h"

struct gd_ipe;

/* Does no work yet. */
struct gd_ipe *gd_ipe_new(struct gd_source *source);
/* As a source's `name`. */
struct ghcdebug_error *gd_ipe_name(struct gd_ipe *ipe, uint64_t address, struct gd_name *out);
void gd_ipe_free(struct gd_ipe *ipe);

#endif
