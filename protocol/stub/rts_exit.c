/* Hears of the program's end before the runtime begins to shut down. That takes the capabilities
 * one by one, for good, and would wait for ever on a stop that has asked for them all. */
#define _GNU_SOURCE 1
#include <Rts.h>

#include "rts.h"

extern RtsConfig linked_config GDS_OPTIONAL(rtsConfig);

static void (*ours)(void), (*theirs)(void);

static void before_exit(void)
{
    ours();
    if (theirs)
        theirs();
}

/* A shared runtime hides the name, but no other variable holds these hooks. */
static RtsConfig *find_config(void)
{
    struct gds_range data = gds_runtime_data();
    if (&linked_config)
        return &linked_config;
    for (uint64_t at = 0; at + sizeof(RtsConfig) <= data.size; at += sizeof(void *)) {
        RtsConfig *config = (void *)(data.address + at);
        if (config->longGCSync == defaultRtsConfig.longGCSync &&
            config->longGCSyncEnd == defaultRtsConfig.longGCSyncEnd)
            return config;
    }
    return NULL;
}

void gds_runtime_before_exit(void (*hook)(void))
{
    RtsConfig *config = find_config();
    if (!config)
        return;
    ours = hook;
    theirs = config->onExitHook;
    config->onExitHook = before_exit;
}

/* The end of a collection is announced without a lock, so a stop can miss it. */
void gds_runtime_wake_stop(void)
{
    performGC();
}
