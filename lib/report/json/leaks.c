#include "report/json/path.h"

#include <ghcdebug/leaks.h>

static void put_finding(GString *json, const struct ghcdebug_finding *finding, bool compared)
{
    GD_JSON_FIELDS(json, finding, kind, size);
    if (compared)
        GD_JSON_FIELDS(json, finding, growth);
    GD_JSON_FIELDS(json, finding, summary, remedy);
    gd_json_path(json, finding->path);
}

char *ghcdebug_leaks_json(const struct ghcdebug_leaks *leaks)
{
    const struct ghcdebug_leaks_overview *summary = ghcdebug_leaks_summary(leaks);
    const struct ghcdebug_finding *finding;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, summary, complete, size);
    if (summary->heaps > 1)
        GD_JSON_FIELDS(json, summary, growth);
    GD_JSON_FIELDS(json, summary, skipped);
    GD_JSON_ARRAY (json, "findings")
        for (size_t i = 0; (finding = ghcdebug_leaks_finding(leaks, i)); i++)
            GD_JSON_OBJECT (json, NULL)
                put_finding(json, finding, summary->heaps > 1);
    return gd_json_end(json);
}
