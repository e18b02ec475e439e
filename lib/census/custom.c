/* A census by a function of each closure. Each worker keeps its own, and they merge at the end. */
#include "census/census.h"

#define KEY_BUFFER_BYTES 8192

struct share {
    struct ghcdebug_census *census;
    void *value;
    char buffer[KEY_BUFFER_BYTES];
};

struct custom {
    const struct ghcdebug_census *whole;
    ghcdebug_classify_fn *classify;
    void *context;
    struct share *shares[GHCDEBUG_MAX_WORKERS];
};

static struct share *new_share(const struct ghcdebug_census *whole)
{
    struct share *share = g_new(struct share, 1);
    share->census = ghcdebug_census_new();
    share->census->value_size = whole->value_size;
    share->census->merge = whole->merge;
    share->census->context = whole->context;
    share->value = g_malloc(whole->value_size);
    return share;
}

static struct ghcdebug_error *classify_closure(void *context, const struct ghcdebug_visit *visit)
{
    struct custom *custom = context;
    struct share *share = custom->shares[visit->worker];
    if (!share)
        share = custom->shares[visit->worker] = new_share(custom->whole);
    if (share->value)
        memset(share->value, 0, custom->whole->value_size);
    struct ghcdebug_class class = {NULL, share->value, share->buffer, sizeof share->buffer};
    GD_TRY(custom->classify(custom->context, visit, &class));
    if (class.key)
        gd_census_put(share->census,
                      &(struct ghcdebug_entry){.key = class.key,
                                               .stats = ghcdebug_stats_of(visit->closure.size),
                                               .value = share->value});
    return NULL;
}

struct ghcdebug_error *gd_take_custom(struct ghcdebug_heap *heap,
                                      const struct ghcdebug_walk_opts *walk,
                                      ghcdebug_classify_fn *classify, void *context,
                                      struct ghcdebug_census *census, struct gd_walk_result *result)
{
    struct custom custom = {census, classify, context, {0}};
    struct ghcdebug_error *err = gd_walk(heap, walk, classify_closure, &custom, result);
    for (size_t i = 0; i < GHCDEBUG_MAX_WORKERS; i++) {
        struct share *share = custom.shares[i];
        if (!share)
            continue;
        if (!err)
            err = ghcdebug_census_merge(census, share->census);
        ghcdebug_census_free(share->census);
        g_free(share->value);
        g_free(share);
    }
    return err;
}
