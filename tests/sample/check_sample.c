#include "sampler/account.h"
#include "sampler/fold.h"
#include "suite.h"

static void assert_folds(const char *frames, const char *expected)
{
    g_autoptr(GArray) folded = g_array_new(false, false, sizeof(uint64_t));
    for (const char *frame = frames; *frame; frame++)
        gd_push_frame(folded, (uint64_t)*frame);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < folded->len; i++)
        g_string_append_c(text, (char)g_array_index(folded, uint64_t, i));
    ck_assert_str_eq(text->str, expected);
}

START_TEST(a_recursion_is_kept_once)
{
    assert_folds("mffffg", "mfg");
    assert_folds("mababababg", "mabg");
    assert_folds("mabcabcabcg", "mabcg");
    assert_folds("maabaabg", "mabg");
    assert_folds("mfmg", "mfmg");
}
END_TEST

/* Each letter is a function, outermost first. */
static void add(struct ghcdebug_time_profile *profile, const char *letters, enum gd_work work)
{
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    for (const char *letter = letters; *letter; letter++)
        g_ptr_array_add(callers, gd_account_function(profile, (char[]){*letter, 0}, NULL));
    struct gd_function *running = g_ptr_array_steal_index(callers, callers->len - 1);
    gd_account_add(profile, &(struct gd_named_tick){work, running, callers, false});
}

static void assert_function(const struct ghcdebug_time_profile *profile, size_t index,
                            const char *name, uint64_t self, uint64_t total)
{
    const struct ghcdebug_time_function *function = ghcdebug_time_profile_function(profile, index);
    ck_assert_str_eq(function->name, name);
    ck_assert_uint_eq(function->self, self);
    ck_assert_uint_eq(function->total, total);
}

START_TEST(a_function_counts_once_in_a_sample)
{
    struct ghcdebug_time_profile *profile = gd_account_new("app", 10, 1 << 20);
    gd_account_function(profile, "never shown", NULL);
    add(profile, "mfgf", GD_WORK_HASKELL);
    add(profile, "mf", GD_WORK_HASKELL);
    add(profile, "mc", GD_WORK_FOREIGN);
    gd_account_finish(profile);
    assert_function(profile, 0, "f", 2, 2);
    assert_function(profile, 1, "c", 1, 1);
    assert_function(profile, 2, "m", 0, 3);
    assert_function(profile, 3, "(foreign call)", 0, 1);
    assert_function(profile, 4, "g", 0, 1);
    ck_assert_ptr_null(ghcdebug_time_profile_function(profile, 5));
    ghcdebug_time_profile_free(profile);
}
END_TEST

struct tally {
    uint64_t stacks, ticks;
};

static bool count_stack(void *context, const struct ghcdebug_stack *stack)
{
    struct tally *tally = context;
    tally->stacks++;
    tally->ticks += stack->count;
    return true;
}

START_TEST(past_the_memory_limit_stacks_are_cut_and_the_account_stays_exact)
{
    struct ghcdebug_time_profile *profile = gd_account_new("app", 10, 16384);
    for (int i = 0; i < 676; i++)
        add(profile, (char[]){'M', (char)('a' + i / 26), '.', (char)('a' + i % 26), 'F', 0},
            GD_WORK_HASKELL);
    gd_account_finish(profile);
    struct tally tally = {0};
    ghcdebug_stacks_each(ghcdebug_time_profile_stacks(profile), count_stack, &tally);
    ck_assert_uint_lt(tally.stacks, 32);
    ck_assert_uint_eq(tally.ticks, 676);
    ck_assert_uint_eq(ghcdebug_time_profile_summary(profile)->truncated, 676 - (tally.stacks - 1));
    assert_function(profile, 0, "F", 676, 676);
    assert_function(profile, 2, "M", 0, 676);
    ghcdebug_time_profile_free(profile);
}
END_TEST

START_TEST(options_that_cannot_be_honoured_are_refused)
{
    struct ghcdebug_sample_opts opts = {.size = sizeof opts, .rate = 1001};
    assert_fails(ghcdebug_check_sample_opts(&opts), GHCDEBUG_ERR_USAGE, "`rate`");
    struct ghcdebug_target_opts paused = {.size = sizeof paused, .flags = GHCDEBUG_TARGET_PAUSE};
    struct ghcdebug_target *target;
    struct ghcdebug_time_profile *profile;
    assert_ok(ghcdebug_target_launch((const char *[]){"true", NULL}, &paused, &target));
    assert_fails(ghcdebug_target_sample(target, NULL, &profile), GHCDEBUG_ERR_USAGE,
                 "GHCDEBUG_TARGET_PAUSE");
    ck_assert_int_eq(ghcdebug_target_finish(target), 0);
    ghcdebug_target_close(target);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_recursion_is_kept_once);
    tcase_add_test(tests, a_function_counts_once_in_a_sample);
    tcase_add_test(tests, past_the_memory_limit_stacks_are_cut_and_the_account_stays_exact);
    tcase_add_test(tests, options_that_cannot_be_honoured_are_refused);
}
