#include "base/json.h"

#include <ghcdebug/resume.h>

char *ghcdebug_resume_json(bool was_paused)
{
    GString *json = gd_json_begin();
    GD_JSON(json, "was_paused", was_paused);
    return gd_json_end(json);
}
