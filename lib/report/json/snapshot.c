#include "base/json.h"

#include <ghcdebug/snapshot.h>

char *ghcdebug_snapshot_summary_json(const struct ghcdebug_snapshot_summary *summary)
{
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, summary, path, file_size, complete, missed, count, size);
    return gd_json_end(json);
}
