/* Which paths other users can change. */
#ifndef GD_BASE_TRUST_H
#define GD_BASE_TRUST_H

#include <sys/types.h>

#define GD_NOBODY 65534

/* Who but us and root can change what a path without symbolic links leads to: the one such user,
 * GD_NOBODY if there are more, or our own id if there is none. */
uid_t gd_path_controller(const char *path);

/* Makes this folder within our part of the user's cache, and gives its path to g_free. NULL unless
 * only we can change it. */
char *gd_cache_folder(const char *name);

#endif
