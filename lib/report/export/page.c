#include "report/export/page.h"

#include "base/json.h"

void gd_append_facts(GString *json, const struct ghcdebug_facts *facts)
{
    GD_JSON_FIELDS(json, facts, program, pid, rss);
    GD_JSON(json, "ghc", facts->ghc_version);
    GD_JSON(json, "patch", facts->ghc_patch);
    GD_JSON(json, "timestamp", facts->timestamp_ns / 1000000);
}

struct ghcdebug_error *gd_write_page(const struct gd_page *page, const GString *json,
                                     const char *path, mode_t mode)
{
    struct gd_output output;
    GD_TRY(gd_output_open(&output, path, mode));
    const char *parts[] = {page->before, json->str, page->after};
    struct ghcdebug_error *err = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && !err; i++)
        err = gd_output_write(&output, parts[i], strlen(parts[i]));
    if (!err)
        return gd_output_commit(&output);
    gd_output_abandon(&output);
    return err;
}
