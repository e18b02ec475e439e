#include "report/json/path.h"

#include <ghcdebug/leaks.h>

typedef const struct ghcdebug_finding *item_fn(const struct ghcdebug_leaks *leaks, size_t index);

static void put_list(GString *json, const char *name, const struct ghcdebug_leaks *leaks,
                     item_fn *item)
{
    const struct ghcdebug_finding *finding;
    GD_JSON_ARRAY (json, name)
        for (size_t i = 0; (finding = item(leaks, i)); i++)
            GD_JSON_OBJECT (json, NULL) {
                GD_JSON_FIELDS(json, finding, kind, size);
                if (ghcdebug_leaks_summary(leaks)->heaps > 1)
                    GD_JSON_FIELDS(json, finding, growth);
                GD_JSON_FIELDS(json, finding, field, summary, remedy);
                gd_json_path(json, finding->path);
            }
}

char *ghcdebug_leaks_json(const struct ghcdebug_leaks *leaks)
{
    const struct ghcdebug_leaks_overview *summary = ghcdebug_leaks_summary(leaks);
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, summary, complete, heaps, size);
    if (summary->heaps > 1)
        GD_JSON_FIELDS(json, summary, growth);
    GD_JSON_FIELDS(json, summary, skipped);
    put_list(json, "findings", leaks, ghcdebug_leaks_finding);
    put_list(json, "settled", leaks, ghcdebug_leaks_settled);
    put_list(json, "largest", leaks, ghcdebug_leaks_largest);
    return gd_json_end(json);
}
