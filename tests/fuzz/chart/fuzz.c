/* The data of a chart that --append continues. What loads must be written so that it loads too. */
#include "../fuzz.h"
#include "base/json.h"
#include "report/export/history.h"

static GString *reload(const char *text)
{
    struct gd_history *history = gd_history_new();
    GString *out = NULL;
    double last_time;
    uint64_t samples;
    if (gd_history_load(history, text, &samples, &last_time)) {
        out = g_string_new(NULL);
        GD_JSON_OBJECT (out, NULL) {
            GD_JSON(out, "samples", samples);
            gd_history_append(history, out);
        }
    }
    gd_history_free(history);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GString) once = reload(text);
    if (!once)
        return 0;
    if (strchr(once->str, '<'))
        abort();
    g_autoptr(GString) twice = reload(once->str);
    if (!twice)
        abort();
    return 0;
}
