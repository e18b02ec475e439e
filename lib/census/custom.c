/* A census by a function of each closure. Each worker keeps its own, and they merge at the end. */
#include "census/census.h"

#define KEY_BUFFER_BYTES 8192

struct partial {
    struct ghcdebug_census *census;
    void *value;
    char buffer[KEY_BUFFER_BYTES];
};

struct custom {
    const struct ghcdebug_census *whole;
    ghcdebug_classify_fn *classify;
    void *context;
    struct partial *partials[GHCDEBUG_MAX_WORKERS];
};

static struct partial *new_partial(const struct ghcdebug_census *whole)
{
    struct partial *partial = g_new(struct partial, 1);
    partial->census = ghcdebug_census_new();
    partial->census->value_size = whole->value_size;
    partial->census->merge = whole->merge;
    partial->census->context = whole->context;
    partial->value = g_malloc(whole->value_size);
    return partial;
}

static struct ghcdebug_error *classify_closure(void *context, const struct ghcdebug_visit *visit)
{
    struct custom *custom = context;
    struct partial *partial = custom->partials[visit->worker];
    if (!partial)
        partial = custom->partials[visit->worker] = new_partial(custom->whole);
    if (partial->value)
        memset(partial->value, 0, custom->whole->value_size);
    struct ghcdebug_class class = {NULL, partial->value, partial->buffer, sizeof partial->buffer};
    GD_TRY(custom->classify(custom->context, visit, &class));
    if (class.key)
        gd_census_put(partial->census,
                      &(struct ghcdebug_entry){.key = class.key,
                                               .stats = ghcdebug_stats_of(visit->closure.size),
                                               .value = partial->value});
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
        struct partial *partial = custom.partials[i];
        if (!partial)
            continue;
        if (!err)
            err = ghcdebug_census_merge(census, partial->census);
        ghcdebug_census_free(partial->census);
        g_free(partial->value);
        g_free(partial);
    }
    return err;
}
