/* The library's messages name its own options. These are our flags for them. */
#include "cli.h"

static const char *const exceptions[][2] = {
    {"path", "-o"},
    {"paths", "-o"},
    {"ghcdebug_target_open_pid", "--pid"},
    {"ghcdebug_target_open_pid(pid)", "--pid N"},
    {"ghcdebug_target_launch", "-- COMMAND"},
    {"ghcdebug_target_launch(argv)", "a command after --"},
    {"ghcdebug_sink_listen", "--listen"},
};

/* By rule, `max_pause_ms` is --max-pause, GHCDEBUG_PROFILE_APPEND is --append, and
 * GHCDEBUG_BY_TYPE and GHCDEBUG_EXPORT_BY_TYPE are --by type. */
const char *cli_option_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(exceptions); i++) {
        if (strcmp(name, exceptions[i][0]) == 0)
            return exceptions[i][1];
    }
    const char *key = strstr(name, "_BY_");
    if (key)
        name = key + strlen("_BY_");
    else if (g_str_has_prefix(name, "GHCDEBUG_"))
        name = strchr(name + strlen("GHCDEBUG_"), '_') + 1;
    size_t length = strlen(name) - (g_str_has_suffix(name, "_ms") ? strlen("_ms") : 0);
    g_autofree char *words = g_strdelimit(g_ascii_strdown(name, (gssize)length), "_", '-');
    g_autofree char *flag = g_strconcat(key ? "--by " : "--", words, NULL);
    return g_intern_string(flag);
}
