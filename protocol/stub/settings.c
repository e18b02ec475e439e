#define _GNU_SOURCE 1
#include "settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define DEFAULT_LEASE (10 * GDS_SECOND)
#define LONGEST (86400 * GDS_SECOND)

const char *gds_setting(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* In milliseconds, or 0. */
static uint64_t unit_of(const char *text)
{
    static const struct {
        const char *name;
        uint64_t ms;
    } units[] = {{"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60000}, {"min", 60000}, {"h", 3600000}};
    for (size_t i = 0; i < sizeof units / sizeof units[0]; i++) {
        if (strcasecmp(text + strspn(text, " "), units[i].name) == 0)
            return units[i].ms;
    }
    return 0;
}

/* Not strtod, whose decimal point is that of the program's locale. */
static bool read_duration(const char *name, uint64_t *duration)
{
    const char *text = gds_setting(name), *at = text;
    if (!text)
        return true;
    uint64_t millionths = 0;
    for (; *at >= '0' && *at <= '9' && millionths <= LONGEST; at++)
        millionths = 10 * millionths + (uint64_t)(*at - '0') * GDS_MS;
    if (*at == '.') {
        for (uint64_t place = GDS_MS / 10; *++at >= '0' && *at <= '9'; place /= 10)
            millionths += (uint64_t)(*at - '0') * place;
    }
    if (!__builtin_mul_overflow(millionths, unit_of(at), duration) && *duration >= GDS_MS &&
        *duration <= LONGEST)
        return true;
    gds_say("not listening: %s is \"%s\"; give a time from 1ms to 24h, such as 500ms or 2s", name,
            text);
    return false;
}

bool gds_policy_init(struct gds_policy *policy, bool needs_token)
{
    *policy =
        (struct gds_policy){.lease = DEFAULT_LEASE, .max_pause = GDS_NEVER, .instance = gds_now()};
    if (needs_token) {
        const char *token = gds_setting("GHC_DEBUG_TOKEN");
        if (!token || strlen(token) > GDS_MAX_TOKEN) {
            gds_say("not listening: TCP needs a secret of up to %d bytes in GHC_DEBUG_TOKEN",
                    GDS_MAX_TOKEN);
            return false;
        }
        snprintf(policy->token, sizeof policy->token, "%s", token);
    }
    return read_duration("GHC_DEBUG_LEASE", &policy->lease) &&
           read_duration("GHC_DEBUG_MAX_PAUSE", &policy->max_pause);
}

bool gds_default_path(char *path, size_t room)
{
    const char *data = gds_setting("XDG_DATA_HOME"), *home = gds_setting("HOME");
    if (data && *data != '/')
        data = NULL;
    if (!data && !home) {
        gds_say("not listening: there is no home folder; set GHC_DEBUG_SOCKET");
        return false;
    }
    snprintf(path, room, "%s%s/ghc-debug/debuggee/sockets/%d-%s", data ? data : home,
             data ? "" : "/.local/share", (int)getpid(), program_invocation_short_name);
    return true;
}
