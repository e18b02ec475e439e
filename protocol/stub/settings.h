/* What the stub takes from the program's environment. */
#ifndef GDS_SETTINGS_H
#define GDS_SETTINGS_H

#include "session.h"

/* NULL if it is unset or empty, or the program is set-user-ID. */
const char *gds_setting(const char *name);
/* Each of these two says what is wrong, if it fails. */
bool gds_policy_init(struct gds_policy *policy, bool needs_token);
/* Where ghc-debug's stub would listen. */
bool gds_default_path(char *path, size_t room);

#endif
