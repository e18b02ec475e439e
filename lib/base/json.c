#include "base/json.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

GString *gd_json_begin(void)
{
    return g_string_new("{");
}

char *gd_json_end(GString *json)
{
    return g_string_free(g_string_append_c(json, '}'), FALSE);
}

static GString *member(GString *json, const char *name)
{
    if (json->len && !strchr("{[\n", json->str[json->len - 1]))
        g_string_append_c(json, ',');
    if (name) {
        gd_append_escaped(json, name, GHCDEBUG_SYNTAX_JSON);
        g_string_append_c(json, ':');
    }
    return json;
}

void gd_json_raw(GString *json, const char *name, const char *value)
{
    g_string_append(member(json, name), value);
}

void gd_json_text(GString *json, const char *name, const char *text)
{
    if (text)
        gd_append_escaped(member(json, name), text, GHCDEBUG_SYNTAX_JSON);
    else
        gd_json_raw(json, name, "null");
}

void gd_json_int(GString *json, const char *name, int64_t value)
{
    g_string_append_printf(member(json, name), "%" PRId64, value);
}

void gd_json_uint(GString *json, const char *name, uint64_t value)
{
    g_string_append_printf(member(json, name), "%" PRIu64, value);
}

void gd_json_bool(GString *json, const char *name, bool value)
{
    gd_json_raw(json, name, value ? "true" : "false");
}

void gd_json_decimal(GString *json, const char *name, double value, int most_decimals)
{
    if (isfinite(value))
        gd_append_decimal(member(json, name), value, most_decimals);
    else
        gd_json_raw(json, name, "null");
}

void gd_json_address(GString *json, const char *name, uint64_t address)
{
    g_string_append_printf(member(json, name), "\"0x%" PRIx64 "\"", address);
}
