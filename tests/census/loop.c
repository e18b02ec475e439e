/* The sampling loop, on a target whose freezes follow a script. */
#include "report.h"

#include "fake_heap.h"
#include "heap/target.h"

#define INTERVAL_MS 10
#define SLOW_TICKS 5

/* Each letter is one freeze: good, slow, incomplete, refused, timed out, or ended. The last letter
 * repeats. */
struct scripted {
    struct gd_origin origin;
    const char *script;
    struct fake_heap *good, *corrupt;
    unsigned skips;
    unsigned remarks;
    const struct gd_env *env;
    GArray *times;
    bool checked; /* What a budget made of it. */
};

static struct ghcdebug_error *freeze(struct gd_origin *origin, struct gd_source **out)
{
    struct scripted *scripted = (struct scripted *)origin;
    char step = *scripted->script;
    scripted->script += scripted->script[1] != '\0';
    gd_notice(scripted->env, "a remark");
    if (step == 'r')
        return gd_error(GHCDEBUG_ERR_REFUSED, "too little memory");
    if (step == 't')
        return gd_error(GHCDEBUG_ERR_TIMEOUT, "no reply");
    if (step == 'e')
        return gd_error(GHCDEBUG_ERR_ENDED, "the program ended");
    if (step == 's')
        g_usleep((gulong)SLOW_TICKS * INTERVAL_MS * 1000);
    *out = fake_source(step == 'i' ? scripted->corrupt : scripted->good, NULL);
    return NULL;
}

static struct ghcdebug_error *wait_for(struct gd_origin *origin, uint64_t milliseconds)
{
    (void)origin;
    g_usleep(milliseconds * 1000);
    return NULL;
}

static void count_skips(void *context, const char *message)
{
    struct scripted *scripted = context;
    scripted->remarks += strcmp(message, "a remark") == 0;
    scripted->skips += strcmp(message, "skipped a sample: too little memory") == 0;
}

static struct ghcdebug_error *note_time(void *context, const struct ghcdebug_sample *sample)
{
    g_array_append_val(context, sample->time);
    return NULL;
}

static struct fake_heap *heap_of_one(bool corrupt)
{
    struct fake_heap *fake = fake_heap_new(1);
    uint64_t info = fake_info(fake, GHCDEBUG_CONSTR_1_0, 1, 0, "main:Main.Box", 0);
    uint64_t box = fake_closure(fake, 0, info, 1);
    fake_set(fake, box, 0, corrupt ? fake_closure(fake, 0, 8, 1) : box);
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, box);
    return fake;
}

/* The samples go to a.json too. Free `times` afterwards. */
static struct ghcdebug_error *play(struct scripted *scripted, uint64_t interval_ms,
                                   uint64_t samples)
{
    static const struct gd_origin_ops ops = {.freeze = freeze, .wait = wait_for, .is_live = true};
    scripted->origin.ops = &ops;
    scripted->good = heap_of_one(false);
    scripted->corrupt = heap_of_one(true);
    scripted->times = g_array_new(FALSE, FALSE, sizeof(double));
    struct ghcdebug_target target = {.origin = &scripted->origin};
    struct ghcdebug_target_opts target_opts = {
        .size = sizeof target_opts, .timeout_ms = 1, .notice = count_skips, .context = scripted};
    assert_ok(gd_env_init(&target.env, &target_opts));
    scripted->env = &target.env;
    struct ghcdebug_sink *sinks[3] = {0};
    struct ghcdebug_budget *budget = NULL;
    assert_ok(ghcdebug_budget_new(GHCDEBUG_BUDGET_SIZE, "1G", &budget));
    sinks[1] = ghcdebug_budget_sink(budget);
    struct ghcdebug_sink_opts sink = {sizeof sink, note_time, NULL, scripted->times};
    assert_ok(ghcdebug_sink_new(&sink, &sinks[0]));
    struct ghcdebug_profile_opts opts = {
        .size = sizeof opts,
        .interval_ms = interval_ms,
        .samples = samples,
        .outputs = (const char *[]){"a.json", NULL},
        .sinks = sinks,
    };
    struct ghcdebug_error *err = ghcdebug_target_profile(&target, &opts);
    assert_ok(ghcdebug_sink_close(sinks[0]));
    scripted->checked = !ghcdebug_budget_unchecked(budget);
    ghcdebug_budget_free(budget);
    gd_env_deinit(&target.env);
    scripted->env = NULL;
    fake_heap_free(scripted->good);
    fake_heap_free(scripted->corrupt);
    return err;
}

static const struct {
    const char *script;
    uint64_t interval_ms, samples;
    unsigned taken, skips;
    enum ghcdebug_code code;
    const char *words;
} plays[] = {
    {"g", 1, 3, 3, 0, GHCDEBUG_OK, ""},
    {"r", 1, 0, 0, 9, GHCDEBUG_ERR_REFUSED, "too little memory"},
    {"rgrrg", 1, 3, 3, 3, GHCDEBUG_OK, ""},
    {"grrrrrrrrrrrrge", 1, 0, 2, 12, GHCDEBUG_OK, ""},
    {"r", 1, 3, 0, 9, GHCDEBUG_ERR_REFUSED, "too little memory"},
    {"rg", 0, 0, 0, 0, GHCDEBUG_ERR_REFUSED, "too little memory"},
    {"e", 1, 0, 0, 0, GHCDEBUG_ERR_ENDED, "ended"},
    {"ggt", 1, 0, 2, 0, GHCDEBUG_ERR_TIMEOUT, "no reply"},
    {"i", 0, 0, 1, 0, GHCDEBUG_ERR_BAD_CLOSURE, "the census is incomplete"},
    {"gigig", 1, 5, 5, 0, GHCDEBUG_ERR_BAD_CLOSURE, "2 of 5 samples"},
};

START_TEST(each_kind_of_failure_has_its_outcome)
{
    struct scripted scripted = {.script = plays[_i].script};
    assert_fails(play(&scripted, plays[_i].interval_ms, plays[_i].samples), plays[_i].code,
                 plays[_i].words);
    ck_assert_uint_eq(scripted.times->len, plays[_i].taken);
    ck_assert_uint_eq(scripted.skips, plays[_i].skips);
    ck_assert_uint_eq(scripted.remarks, 1);
    ck_assert_int_eq(scripted.checked, strcmp(plays[_i].script, "g") == 0);
    g_array_unref(scripted.times);
    g_autofree char *text = plays[_i].taken ? contents("a.json") : g_strdup("");
    ck_assert_uint_eq(occurrences(text, "\n"), plays[_i].taken);
    ck_assert_uint_eq(occurrences(text, "\"complete\":false,\"missed\":1,\"problem\":\""),
                      occurrences(plays[_i].script, "i"));
}
END_TEST

START_TEST(ticks_that_are_overrun_are_not_made_up_for)
{
    struct scripted scripted = {.script = "sg"};
    assert_ok(play(&scripted, INTERVAL_MS, 4));
    ck_assert_double_eq(g_array_index(scripted.times, double, 0), 0);
    for (guint i = 1; i < 4; i++)
        ck_assert_double_ge(g_array_index(scripted.times, double, i) + 1e-9,
                            (SLOW_TICKS + i) * INTERVAL_MS / 1e3);
    g_array_unref(scripted.times);
}
END_TEST

void add_loop_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_kind_of_failure_has_its_outcome, 0, G_N_ELEMENTS(plays));
    tcase_add_test(tests, ticks_that_are_overrun_are_not_made_up_for);
}
