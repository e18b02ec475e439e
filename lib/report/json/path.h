/* What every result that has a path tells of it. */
#ifndef GD_REPORT_JSON_PATH_H
#define GD_REPORT_JSON_PATH_H

#include "base/json.h"

#include <ghcdebug/retainers.h>

/* Each adds members to the object that is open. A path includes its route. */
void gd_json_route(GString *json, const struct ghcdebug_route *route);
void gd_json_path(GString *json, const struct ghcdebug_path *path);

#endif
