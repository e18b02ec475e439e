/* Taking a census. Most keys depend on the info table alone, so the walk counts by that, and the
 * keys are found at the end. */
#include "census/census.h"
#include "census/named_keys.h"
#include "heap/parts.h"
#include "rts/provenance.h"

#define MOST_VALUE_BYTES GD_MIB

static const char *const key_names[] = {
    [GHCDEBUG_BY_CLOSURE_TYPE] = "closure-type",
    [GHCDEBUG_BY_TWO_LEVEL] = "two-level",
    [GHCDEBUG_BY_MODULE] = "module",
    [GHCDEBUG_BY_PACKAGE] = "package",
    [GHCDEBUG_BY_INFO_TABLE] = "info-table",
    [GHCDEBUG_BY_SOURCE] = "source",
    [GHCDEBUG_BY_COST_CENTRE] = "cost-centre",
    [GHCDEBUG_BY_TYPE] = "type",
    NULL,
};

struct ghcdebug_error *ghcdebug_parse_by(const char *text, enum ghcdebug_by *out)
{
    for (size_t i = 0; key_names[i]; i++) {
        if (strcmp(text, key_names[i]) == 0) {
            *out = (enum ghcdebug_by)i;
            return NULL;
        }
    }
    g_autofree char *known = g_strjoinv(", ", (char **)key_names);
    return gd_error(GHCDEBUG_ERR_USAGE, "there is no key '%s'; `by` takes one of %s", text, known);
}

static struct ghcdebug_error *take_by_info(struct ghcdebug_heap *heap,
                                           const struct ghcdebug_walk_opts *walk,
                                           enum ghcdebug_by by, struct ghcdebug_census *census,
                                           struct gd_walk_result *result)
{
    GD_TRY(gd_walk(heap, walk, NULL, NULL, result));
    /* The symbols may need the memory. */
    g_clear_pointer(&result->live, gd_live_free);
    for (uint32_t i = 0; i < result->info_count; i++) {
        if (!result->by_info[i].count)
            continue;
        const struct gd_info *info = gd_heap_info_at(heap, i);
        g_autofree char *key = NULL;
        if (by != GHCDEBUG_BY_CLOSURE_TYPE)
            GD_TRY(gd_key_of_info(heap, by, info, &key));
        ghcdebug_census_add(census, key ? key : info->public.key, result->by_info[i]);
    }
    return NULL;
}

/* Each worker's keys by cost-centre stack. */
struct cost_centre_keys {
    GHashTable *by_stack[GHCDEBUG_MAX_WORKERS];
};

static struct ghcdebug_error *classify_by_cost_centre(void *context,
                                                      const struct ghcdebug_visit *visit,
                                                      struct ghcdebug_class *out)
{
    GHashTable **keys = &((struct cost_centre_keys *)context)->by_stack[visit->worker];
    if (!*keys)
        *keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    uint64_t stack;
    GD_TRY(
        gd_read_cost_centre_word(gd_reader_access(visit->reader), visit->closure.address, &stack));
    char *key = g_hash_table_lookup(*keys, GSIZE_TO_POINTER(stack));
    if (!key) {
        GD_TRY(gd_key_of_cost_centre(ghcdebug_reader_heap(visit->reader), stack, &key));
        g_hash_table_insert(*keys, GSIZE_TO_POINTER(stack), key);
    }
    out->key = key;
    return NULL;
}

static struct ghcdebug_error *take_by_cost_centre(struct ghcdebug_heap *heap,
                                                  const struct ghcdebug_walk_opts *walk,
                                                  struct ghcdebug_census *census,
                                                  struct gd_walk_result *result)
{
    struct cost_centre_keys keys = {0};
    struct ghcdebug_error *err =
        gd_take_custom(heap, walk, classify_by_cost_centre, &keys, census, result);
    for (size_t i = 0; i < GHCDEBUG_MAX_WORKERS; i++)
        g_clear_pointer(&keys.by_stack[i], g_hash_table_destroy);
    return err;
}

static struct ghcdebug_error *take(struct ghcdebug_heap *heap,
                                   const struct ghcdebug_census_opts *opts,
                                   struct ghcdebug_census *census, struct gd_walk_result *result)
{
    struct ghcdebug_walk_opts walk = {sizeof walk, opts->flags, opts->roots, opts->root_count};
    if (opts->classify)
        return gd_take_custom(heap, &walk, opts->classify, opts->context, census, result);
    walk.flags |= GHCDEBUG_WALK_PARALLEL;
    enum ghcdebug_by by = (enum ghcdebug_by)opts->by;
    if (by == GHCDEBUG_BY_TWO_LEVEL) {
        GD_TRY(gd_end_forced_hold(heap));
        return gd_take_two_level(heap, &walk, census, result);
    }
    if (by != GHCDEBUG_BY_CLOSURE_TYPE)
        GD_TRY(gd_check_named_key(heap, by));
    if (by == GHCDEBUG_BY_COST_CENTRE)
        return take_by_cost_centre(heap, &walk, census, result);
    return take_by_info(heap, &walk, by, census, result);
}

static struct ghcdebug_error *read_opts(const struct ghcdebug_census_opts *given,
                                        struct ghcdebug_census_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->by >= G_N_ELEMENTS(key_names) - 1)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown census key; upgrade libghcdebug");
    if (opts->classify && opts->by)
        return gd_error(GHCDEBUG_ERR_USAGE, "a census takes either `by` or `classify`, not both");
    if (opts->value_size &&
        (!opts->classify || !opts->merge || opts->value_size > MOST_VALUE_BYTES))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "a custom value needs `classify` and `merge`, and a size of at most 1 MiB");
    return NULL;
}

struct ghcdebug_error *ghcdebug_heap_census(struct ghcdebug_heap *heap,
                                            const struct ghcdebug_census_opts *given,
                                            struct ghcdebug_census **out)
{
    struct ghcdebug_census_opts opts;
    GD_TRY(read_opts(given, &opts));
    struct ghcdebug_census *census = ghcdebug_census_new();
    census->value_size = opts.value_size;
    census->merge = opts.merge;
    census->context = opts.context;
    struct gd_walk_result result = {0};
    struct ghcdebug_error *err = take(heap, &opts, census, &result);
    gd_census_add_missed(census, result.missed, ghcdebug_error_message(result.problem));
    gd_census_set_facts(census, ghcdebug_heap_facts(heap));
    gd_walk_result_clear(&result);
    if (err)
        ghcdebug_census_free(census);
    else
        *out = census;
    return err;
}

struct ghcdebug_error *ghcdebug_target_census(struct ghcdebug_target *target,
                                              const struct ghcdebug_census_opts *given,
                                              struct ghcdebug_census **out)
{
    /* Wrong options should not cost the program a pause. */
    struct ghcdebug_census_opts opts;
    GD_TRY(read_opts(given, &opts));
    struct ghcdebug_heap *heap;
    struct ghcdebug_census *census = NULL;
    GD_TRY(ghcdebug_target_freeze(target, &heap));
    struct ghcdebug_error *err = ghcdebug_heap_census(heap, given, &census);
    if (!err)
        err = gd_heap_release(heap);
    if (!err) {
        gd_census_set_facts(census, ghcdebug_heap_facts(heap));
        *out = g_steal_pointer(&census);
    }
    ghcdebug_census_free(census);
    ghcdebug_heap_close(heap);
    return err;
}
