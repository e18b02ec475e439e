#include "base/json.h"

#include <ghcdebug/duplicates.h>

char *ghcdebug_duplicates_json(const struct ghcdebug_duplicates *duplicates)
{
    const struct ghcdebug_duplicate *entry;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, ghcdebug_duplicates_summary(duplicates), complete, live, values, wasted);
    GD_JSON_ARRAY (json, "entries")
        for (size_t i = 0; (entry = ghcdebug_duplicates_entry(duplicates, i)); i++)
            GD_JSON_OBJECT (json, NULL) {
                GD_JSON_FIELDS(json, entry, kind, count, size, wasted);
                gd_json_address(json, "address", entry->address);
                GD_JSON_FIELDS(json, entry, key, value);
            }
    return gd_json_end(json);
}
