#ifndef GD_TARGET_NAMED_H
#define GD_TARGET_NAMED_H

#include "source/source.h"

/* Opens a socket or a file of any kind, whichever `name` is. */
struct ghcdebug_error *gd_open_named(const struct gd_env *env, const char *name,
                                     struct gd_origin **out);

#endif
