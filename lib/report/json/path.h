/* What every result that has a path tells of it. */
#ifndef GD_REPORT_JSON_PATH_H
#define GD_REPORT_JSON_PATH_H

#include "base/json.h"

#include <ghcdebug/retainers.h>

/* Adds members to the object that is open, those of its route too. */
void gd_json_path(GString *json, const struct ghcdebug_path *path);

#endif
