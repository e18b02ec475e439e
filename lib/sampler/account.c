#include "sampler/account.h"

#include "sampler/fold.h"
#include "stacks/stacks.h"

/* What a distinct beginning of a stack costs, here and in the stacks, with room for writing them
 * out and for the tables of symbols. */
#define BYTES_PER_PREFIX 512

static const char *const work_names[GD_WORK_COUNT] = {
    [GD_WORK_FOREIGN] = "(foreign call)",
    [GD_WORK_COLLECTOR] = "(collector)",
    [GD_WORK_RUNTIME] = "(runtime)",
    [GD_WORK_OTHER] = "(other thread)",
};

struct ghcdebug_time_profile *gd_account_new(const char *program, uint64_t period_ns,
                                             uint64_t most_bytes)
{
    struct ghcdebug_time_profile *profile = g_new(struct ghcdebug_time_profile, 1);
    *profile = (struct ghcdebug_time_profile){
        .summary.period_ns = period_ns,
        .stacks = ghcdebug_stacks_new(GHCDEBUG_STACKS_TIME, program),
        .strings = g_string_chunk_new(4096),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .by_name = g_hash_table_new(gd_hash_frame, gd_same_frame),
        .prefixes = g_hash_table_new(NULL, NULL),
        .most_prefixes = most_bytes / BYTES_PER_PREFIX,
    };
    profile->summary.program = g_string_chunk_insert(profile->strings, program);
    return profile;
}

void ghcdebug_time_profile_free(struct ghcdebug_time_profile *profile)
{
    if (!profile)
        return;
    ghcdebug_stacks_free(profile->stacks);
    g_hash_table_unref(profile->prefixes);
    g_hash_table_unref(profile->by_name);
    g_ptr_array_unref(profile->functions);
    g_string_chunk_free(profile->strings);
    g_free(profile);
}

struct gd_function *gd_account_function(struct ghcdebug_time_profile *profile, const char *name,
                                        const char *location)
{
    struct ghcdebug_time_function wanted = {.name = name, .location = location};
    struct gd_function *function = g_hash_table_lookup(profile->by_name, &wanted);
    if (function)
        return function;
    function = g_new0(struct gd_function, 1);
    function->number = profile->functions->len;
    function->public.name = g_string_chunk_insert(profile->strings, name);
    function->public.location = location ? g_string_chunk_insert(profile->strings, location) : NULL;
    g_ptr_array_add(profile->functions, function);
    g_hash_table_add(profile->by_name, function);
    return function;
}

/* Puts it on the tick's stack, an array of the functions' numbers. */
static void enter(struct ghcdebug_time_profile *profile, GArray *stack,
                  struct gd_function *function)
{
    function->public.total += function->last_tick != profile->summary.samples;
    function->last_tick = profile->summary.samples;
    gd_push_frame(stack, function->number);
}

/* Whether the stacks have room for this one, which is then counted against it. */
static bool make_room(struct ghcdebug_time_profile *profile, const GArray *stack)
{
    uint64_t hash = 0;
    for (guint i = 0; i < stack->len; i++) {
        hash = (hash + g_array_index(stack, uint64_t, i) + 1) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
        if (g_hash_table_size(profile->prefixes) < profile->most_prefixes)
            g_hash_table_add(profile->prefixes, GSIZE_TO_POINTER(hash));
        else if (!g_hash_table_contains(profile->prefixes, GSIZE_TO_POINTER(hash)))
            return false;
    }
    return true;
}

static void add_stack(struct ghcdebug_time_profile *profile, const GArray *stack)
{
    g_autofree struct ghcdebug_stack_frame *frames = g_new(struct ghcdebug_stack_frame, stack->len);
    for (guint i = 0; i < stack->len; i++) {
        const struct gd_function *function =
            profile->functions->pdata[g_array_index(stack, uint64_t, i)];
        frames[i] = (struct ghcdebug_stack_frame){function->public.name, function->public.location};
    }
    ghcdebug_stacks_add(profile->stacks, &(struct ghcdebug_stack){frames, stack->len,
                                                                  profile->summary.period_ns, 1});
}

static void enter_innermost(struct ghcdebug_time_profile *profile, GArray *stack,
                            const struct gd_named_tick *tick)
{
    if (work_names[tick->work])
        enter(profile, stack, gd_account_function(profile, work_names[tick->work], NULL));
    enter(profile, stack, tick->running);
}

static void enter_truncation(struct ghcdebug_time_profile *profile, GArray *stack)
{
    enter(profile, stack, gd_account_function(profile, "(truncated)", NULL));
}

static void summarise(struct ghcdebug_time_summary *summary, const struct gd_named_tick *tick)
{
    uint64_t *counts[GD_WORK_COUNT] = {
        [GD_WORK_HASKELL] = &summary->haskell,     [GD_WORK_FOREIGN] = &summary->foreign,
        [GD_WORK_COLLECTOR] = &summary->collector, [GD_WORK_RUNTIME] = &summary->runtime,
        [GD_WORK_OTHER] = &summary->other,
    };
    const struct gd_function *innermost = tick->running;
    if ((tick->work != GD_WORK_HASKELL || innermost->in_runtime) && tick->callers->len)
        innermost = tick->callers->pdata[tick->callers->len - 1];
    summary->samples++;
    ++*counts[tick->work];
    summary->guessed += innermost->public.guess;
}

void gd_account_add(struct ghcdebug_time_profile *profile, const struct gd_named_tick *tick)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint64_t));
    summarise(&profile->summary, tick);
    tick->running->public.self++;
    if (tick->truncated)
        enter_truncation(profile, stack);
    for (guint i = 0; i < tick->callers->len; i++)
        enter(profile, stack, tick->callers->pdata[i]);
    enter_innermost(profile, stack, tick);
    bool fits = make_room(profile, stack);
    if (!fits) {
        g_array_set_size(stack, 0);
        enter_truncation(profile, stack);
        enter_innermost(profile, stack, tick);
    }
    profile->summary.truncated += tick->truncated || !fits;
    add_stack(profile, stack);
}

static int compare_functions(gconstpointer left, gconstpointer right)
{
    const struct ghcdebug_time_function *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->self != b->self)
        return a->self < b->self ? 1 : -1;
    if (a->total != b->total)
        return a->total < b->total ? 1 : -1;
    return strcmp(a->name, b->name);
}

void gd_account_finish(struct ghcdebug_time_profile *profile)
{
    g_ptr_array_sort(profile->functions, compare_functions);
}

const struct ghcdebug_time_summary *
ghcdebug_time_profile_summary(const struct ghcdebug_time_profile *profile)
{
    return &profile->summary;
}

const struct ghcdebug_time_function *
ghcdebug_time_profile_function(const struct ghcdebug_time_profile *profile, size_t index)
{
    const struct ghcdebug_time_function *function =
        index < profile->functions->len ? profile->functions->pdata[index] : NULL;
    /* Those that were named but never shown come last. */
    return function && function->total ? function : NULL;
}

const struct ghcdebug_stacks *
ghcdebug_time_profile_stacks(const struct ghcdebug_time_profile *profile)
{
    return profile->stacks;
}
