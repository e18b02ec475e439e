/* The running Haskell programs. */
#include "base/json.h"

#include <ghcdebug/programs.h>

static void put_program(GString *json, const struct ghcdebug_program *program)
{
    g_autofree char *ghc = g_strdup_printf("%u.%u.%u", program->ghc_version / 100,
                                           program->ghc_version % 100, program->ghc_patch);
    GD_JSON_FIELDS(json, program, pid, name);
    GD_JSON(json, "ghc", program->ghc_version ? ghc : NULL);
    GD_JSON_FIELDS(json, program, rss, by_pid);
    GD_JSON_ARRAY (json, "sockets")
        for (uint64_t i = 0; i < program->socket_count; i++)
            GD_JSON(json, NULL, program->sockets[i]);
}

char *ghcdebug_programs_json(const struct ghcdebug_programs *programs)
{
    GString *json = gd_json_begin();
    GD_JSON_ARRAY (json, "programs")
        for (size_t i = 0; i < ghcdebug_programs_length(programs); i++)
            GD_JSON_OBJECT (json, NULL)
                put_program(json, ghcdebug_programs_entry(programs, i));
    return gd_json_end(json);
}
