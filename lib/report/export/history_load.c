/* Reads back what gd_history_append wrote, and no other JSON. */
#include "report/export/history.h"

#include <math.h>

static bool skip(char **at, const char *expected)
{
    size_t length = strlen(expected);
    bool found = strncmp(*at, expected, length) == 0;
    *at += found ? length : 0;
    return found;
}

/* Decodes a string in place, since no escape is shorter than what it stands for. */
static char *take_string(char **at)
{
    if (!skip(at, "\""))
        return NULL;
    char *start = *at, *out = *at;
    while (!skip(at, "\"")) {
        if (skip(at, "\\u")) {
            gunichar c = 0;
            for (int i = 0; i < 4; i++) {
                if (!g_ascii_isxdigit(**at))
                    return NULL;
                c = c << 4 | (gunichar)g_ascii_xdigit_value(*(*at)++);
            }
            out += g_unichar_to_utf8(c, out);
            continue;
        }
        skip(at, "\\");
        if (!**at)
            return NULL;
        *out++ = *(*at)++;
    }
    *out = '\0';
    return start;
}

static bool take_number(char **at, uint64_t *out)
{
    if (!skip(at, ",") || !g_ascii_isdigit(**at))
        return false;
    *out = g_ascii_strtoull(*at, at, 10);
    return true;
}

static bool take_point(char **at, const GPtrArray *keys, struct gd_point *point, GArray *sizes)
{
    if (!skip(at, "[") || !g_ascii_isdigit(**at))
        return false;
    point->time = g_ascii_strtod(*at, at);
    if (!isfinite(point->time) || !take_number(at, &point->total) ||
        !take_number(at, &point->rss) || !take_number(at, &point->run) ||
        !take_number(at, &point->missed))
        return false;
    g_array_set_size(sizes, 0);
    while (!skip(at, "]")) {
        uint64_t key, size;
        if (!take_number(at, &key) || !take_number(at, &size) || key >= keys->len ||
            sizes->len == GD_HISTORY_POINT_KEYS)
            return false;
        struct gd_key_size entry = {keys->pdata[key], size};
        g_array_append_val(sizes, entry);
    }
    return true;
}

bool gd_history_load(struct gd_history *history, char *text, double *last_time)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    if (!skip(&text, "\"keys\":[\n"))
        return false;
    while (!skip(&text, "],\"points\":[\n")) {
        char *key = take_string(&text);
        if (!key || !(skip(&text, ",\n") || skip(&text, "\n")))
            return false;
        g_ptr_array_add(keys, key);
    }
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(struct gd_key_size));
    size_t points = 0;
    *last_time = 0;
    do {
        struct gd_point point;
        if (++points > GD_HISTORY_POINTS || !take_point(&text, keys, &point, sizes) ||
            point.time < *last_time)
            return false;
        gd_history_add(history, &point, (struct gd_key_size *)(void *)sizes->data, sizes->len);
        *last_time = point.time;
    } while (skip(&text, ",\n"));
    return skip(&text, "\n]");
}
