/* Which collector a process uses, found without stopping it. */
#ifndef GD_SOURCE_PROCESS_COLLECTOR_H
#define GD_SOURCE_PROCESS_COLLECTOR_H

#include "base/env.h"

/* False also if there is no sign either way, as for a pid of 0. */
bool gd_uses_nonmoving_collector(const struct gd_env *env, int64_t pid);

#endif
