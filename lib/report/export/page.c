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
    g_autofree char *text = g_strconcat(page->before, json->str, page->after, NULL);
    return gd_replace_file(path, text, strlen(text), mode);
}
