#include "report/export/page.h"

#include "base/text.h"

#include <inttypes.h>

void gd_append_text_member(GString *out, const char *name, const char *text)
{
    g_string_append_printf(out, "\"%s\":", name);
    if (text)
        gd_append_escaped(out, text, GHCDEBUG_SYNTAX_JSON);
    else
        g_string_append(out, "null");
    g_string_append_c(out, ',');
}

void gd_append_facts(GString *out, const struct ghcdebug_facts *facts)
{
    gd_append_text_member(out, "program", facts->program);
    g_string_append_printf(out,
                           "\"pid\":%" PRId64 ",\"ghc\":%" PRIu32 ",\"patch\":%" PRIu32
                           ",\"rss\":%" PRIu64 ",\"timestamp\":%" PRId64 ",",
                           facts->pid, facts->ghc_version, facts->ghc_patch, facts->rss,
                           facts->timestamp_ns / 1000000);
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
