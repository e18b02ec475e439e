#include "base/ledger.h"

#include <glib.h>

#define DEFAULT_LIMIT (128 * GD_MIB)
/* The process's code and stacks, the roots and the caller's results. */
#define RESERVED_BYTES (10 * GD_MIB)
#define LEAST_SHARED_BYTES (12 * GD_MIB)
#define GRAPH_BYTES_PER_INFO 512

static const struct {
    unsigned parts, of;
} fractions[] = {
    [GD_SHARE_DECOMPRESSOR] = {2, 3}, [GD_SHARE_CAPTURE] = {1, 2},  [GD_SHARE_IMAGE] = {1, 4},
    [GD_SHARE_STATICS] = {1, 16},     [GD_SHARE_SYMBOLS] = {1, 32}, [GD_SHARE_SNAPSHOT] = {1, 10},
    [GD_SHARE_THREADS] = {1, 16},     [GD_SHARE_COPIES] = {1, 32},  [GD_SHARE_WRITERS] = {1, 1},
    [GD_SHARE_QUERY] = {1, 16},       [GD_SHARE_TICKS] = {1, 1},
};

uint64_t gd_ledger_limit(const struct ghcdebug_target_opts *opts)
{
    return (opts->memory_limit ? opts->memory_limit : DEFAULT_LIMIT) /
           MAX(opts->sharing_targets, 1);
}

uint64_t gd_ledger_share(const struct gd_env *env, enum gd_share share)
{
    return env->memory_limit / fractions[share].of * fractions[share].parts;
}

/* A quarter goes to windows and a half to the walk. The rest is for what grows with the program and
 * not with its heap, such as static pages, info records and names. */
struct gd_heap_shares gd_ledger_heap(const struct gd_env *env, uint64_t source_bytes)
{
    uint64_t taken = MIN(RESERVED_BYTES + source_bytes, env->memory_limit);
    uint64_t shared = MAX(env->memory_limit - taken, LEAST_SHARED_BYTES);
    return (struct gd_heap_shares){.windows = shared / 4, .walk = shared / 2};
}

/* It takes over the walk's share, less what the classes and names of a large program will take. */
struct gd_graph_shares gd_ledger_graph(const struct gd_env *env, uint64_t walk, uint64_t infos)
{
    if (!env->memory_limit_given)
        return (struct gd_graph_shares){.cache = 4 * GD_MIB, .columns = UINT64_MAX};
    uint64_t share = MAX(walk - MIN(infos * GRAPH_BYTES_PER_INFO, walk), 2 * GD_MIB);
    uint64_t cache = MIN(share / 2, 64 * GD_MIB);
    return (struct gd_graph_shares){.cache = cache, .columns = share - cache};
}
