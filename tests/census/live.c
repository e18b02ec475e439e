/* The public API against a running tests/debuggees/Shop.hs, whose socket is $GHC_DEBUG_SOCKET. */
#include "suite.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>

#define ORDER "main:Main.Order"
#define SAVED "main:Main.Saved"
#define CONS "ghc-prim:GHC.Types.:"

static const char *socket_path(void)
{
    return g_getenv("GHC_DEBUG_SOCKET");
}

static struct ghcdebug_target *open_shop(const struct ghcdebug_target_opts *opts)
{
    struct ghcdebug_target *target = NULL;
    assert_ok(ghcdebug_target_open(socket_path(), opts, &target));
    return target;
}

static struct ghcdebug_census *census_with(struct ghcdebug_census_opts opts)
{
    struct ghcdebug_target *target = open_shop(NULL);
    struct ghcdebug_census *census = NULL;
    opts.size = sizeof opts;
    assert_ok(ghcdebug_target_census(target, &opts, &census));
    ghcdebug_target_close(target);
    ck_assert(ghcdebug_census_summary(census)->complete);
    return census;
}

static int64_t count_of(const struct ghcdebug_census *census, const char *key)
{
    const struct ghcdebug_entry *entry = ghcdebug_census_find(census, key);
    return entry ? entry->stats.count : 0;
}

START_TEST(saved_objects_are_roots_with_no_limit_of_twenty)
{
    struct ghcdebug_census *census =
        census_with((struct ghcdebug_census_opts){.flags = GHCDEBUG_WALK_SAVED});
    ck_assert_int_eq(count_of(census, SAVED), 30);
    ck_assert_int_eq(count_of(census, ORDER), 0);
    ghcdebug_census_free(census);
}
END_TEST

static bool collect_saved(void *context, const struct ghcdebug_root *root)
{
    if (root->kind == GHCDEBUG_ROOT_SAVED)
        g_array_append_val(context, root->address);
    return true;
}

START_TEST(the_caller_may_choose_the_roots)
{
    struct ghcdebug_target *target = open_shop(NULL);
    struct ghcdebug_heap *heap = NULL;
    struct ghcdebug_census *census = NULL;
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    assert_ok(ghcdebug_target_freeze(target, &heap));
    assert_ok(ghcdebug_heap_roots(heap, collect_saved, roots));
    ck_assert_uint_eq(roots->len, 30);
    struct ghcdebug_census_opts opts = {
        .size = sizeof opts, .roots = (void *)roots->data, .root_count = 7};
    assert_ok(ghcdebug_heap_census(heap, &opts, &census));
    ghcdebug_heap_close(heap);
    ghcdebug_target_close(target);
    ck_assert_uint_eq(ghcdebug_census_length(census), 1);
    ck_assert_int_eq(count_of(census, SAVED), 7);
    ck_assert_int_eq(ghcdebug_census_summary(census)->total.size, 168);
    ghcdebug_census_free(census);
}
END_TEST

/* Orders hold 1 to 1,000. `context` is the one thread that may call, or NULL for any. */
static struct ghcdebug_error *by_parity(void *context, const struct ghcdebug_visit *visit,
                                        struct ghcdebug_class *out)
{
    if (context && context != g_thread_self())
        return ghcdebug_error_new(GHCDEBUG_ERR_USAGE, "called on another thread");
    if (strcmp(ghcdebug_closure_key(&visit->closure), ORDER) != 0)
        return NULL;
    uint64_t address, size;
    assert_ok(ghcdebug_closure_payload(visit->reader, &visit->closure, &address, &size));
    assert_ok(ghcdebug_read_bytes(visit->reader, address, out->value, sizeof(int64_t)));
    out->key = *(int64_t *)out->value % 2 ? "odd" : "even";
    return NULL;
}

static void add(void *context, void *into, const void *from)
{
    (void)context;
    *(int64_t *)into += *(const int64_t *)from;
}

START_TEST(a_custom_census_merges_the_callers_values)
{
    struct ghcdebug_census *census = census_with((struct ghcdebug_census_opts){
        .flags = _i ? GHCDEBUG_WALK_PARALLEL : 0,
        .classify = by_parity,
        .merge = add,
        .value_size = sizeof(int64_t),
        .context = _i ? NULL : g_thread_self(),
    });
    ck_assert_uint_eq(ghcdebug_census_length(census), 2);
    ck_assert_int_eq(count_of(census, "odd"), 500);
    ck_assert_int_eq(*(const int64_t *)ghcdebug_census_find(census, "odd")->value, 250000);
    ck_assert_int_eq(*(const int64_t *)ghcdebug_census_find(census, "even")->value, 250500);
    ghcdebug_census_free(census);
}
END_TEST

START_TEST(two_levels_tell_lists_apart)
{
    struct ghcdebug_census *census =
        census_with((struct ghcdebug_census_opts){.by = GHCDEBUG_BY_TWO_LEVEL});
    ck_assert_int_eq(count_of(census, CONS "[" ORDER "," CONS "]"), 999);
    ck_assert_int_eq(count_of(census, CONS "[main:Main.:+:," CONS "]"), 499);
    ck_assert_int_eq(count_of(census, ORDER "[]"), 1000);
    ghcdebug_census_free(census);
}
END_TEST

START_TEST(censuses_merge_and_subtract)
{
    struct ghcdebug_census *all = census_with((struct ghcdebug_census_opts){0});
    struct ghcdebug_census *saved =
        census_with((struct ghcdebug_census_opts){.flags = GHCDEBUG_WALK_SAVED});
    assert_ok(ghcdebug_census_merge(saved, all));
    ck_assert_int_eq(count_of(saved, SAVED), 60);
    ghcdebug_census_subtract(saved, all);
    ck_assert_int_eq(count_of(saved, SAVED), 30);
    ck_assert_ptr_null(ghcdebug_census_find(saved, ORDER));
    ghcdebug_census_free(saved);
    ghcdebug_census_free(all);
}
END_TEST

/* A sink that counts, and returns `verdict` from sample number `limit` on. */
struct tally {
    GThread *thread;
    uint64_t samples, limit, notices;
    enum ghcdebug_code verdict;
    struct ghcdebug_sink *sinks[2];
};

static struct ghcdebug_error *count_sample(void *context, const struct ghcdebug_sample *sample)
{
    struct tally *tally = context;
    ck_assert_ptr_eq(g_thread_self(), tally->thread);
    ck_assert_uint_eq(sample->index, tally->samples++);
    ck_assert_int_eq(count_of(sample->census, ORDER), 1000);
    return tally->samples == tally->limit ? ghcdebug_error_new(tally->verdict, "enough") : NULL;
}

static void count_notice(void *context, const char *message)
{
    struct tally *tally = context;
    ck_assert_ptr_eq(g_thread_self(), tally->thread);
    ck_assert_ptr_nonnull(strstr(message, "waiting for"));
    tally->notices++;
}

static struct ghcdebug_profile_opts tallied(struct tally *tally, uint64_t samples)
{
    tally->thread = g_thread_self();
    struct ghcdebug_sink_opts sink = {sizeof sink, count_sample, NULL, tally};
    assert_ok(ghcdebug_sink_new(&sink, &tally->sinks[0]));
    struct ghcdebug_profile_opts opts = {
        .size = sizeof opts, .interval_ms = 1, .samples = samples, .sinks = tally->sinks};
    return opts;
}

static struct ghcdebug_error *dispatch(struct ghcdebug_job *job, bool *done)
{
    ck_assert_int_eq(poll(&(struct pollfd){ghcdebug_job_fd(job), POLLIN, 0}, 1, 60000), 1);
    return ghcdebug_job_dispatch(job, done);
}

static struct ghcdebug_error *finish(struct ghcdebug_job *job)
{
    struct ghcdebug_error *err = NULL;
    for (bool done = false; !done;)
        err = dispatch(job, &done);
    return err;
}

/* Blocking if `as_job` is 0. */
static struct ghcdebug_error *profile(int as_job, const struct ghcdebug_profile_opts *opts)
{
    if (!as_job)
        return ghcdebug_profile(socket_path(), NULL, opts);
    struct ghcdebug_job *job = NULL;
    assert_ok(ghcdebug_profile_start(socket_path(), NULL, opts, &job));
    struct ghcdebug_error *err = finish(job);
    ghcdebug_job_free(job);
    return err;
}

START_TEST(a_sink_can_end_a_profile_well_or_badly)
{
    struct tally tally = {.limit = 2, .verdict = GHCDEBUG_ERR_CANCELLED};
    struct ghcdebug_profile_opts opts = tallied(&tally, 0);
    assert_ok(profile(_i, &opts));
    ck_assert_uint_eq(tally.samples, 2);
    assert_ok(ghcdebug_sink_close(tally.sinks[0]));

    tally = (struct tally){.limit = 3, .verdict = GHCDEBUG_ERR_ENDED};
    opts = tallied(&tally, 0);
    assert_fails(profile(_i, &opts), GHCDEBUG_ERR_ENDED, "enough");
    ck_assert_uint_eq(tally.samples, 3);
    assert_ok(ghcdebug_sink_close(tally.sinks[0]));
}
END_TEST

START_TEST(signals_are_left_as_they_were)
{
    struct sigaction before[NSIG] = {0}, after[NSIG] = {0};
    sigset_t mask_before = {0}, mask_after = {0};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);
    pthread_sigmask(SIG_SETMASK, NULL, &mask_before);

    struct tally tally = {0};
    struct ghcdebug_profile_opts opts = tallied(&tally, 3);
    struct ghcdebug_sink *listener = NULL;
    assert_ok(ghcdebug_sink_listen("0", NULL, &listener));
    assert_ok(profile(_i, &opts));
    ck_assert_uint_eq(tally.samples, 3);

    pthread_sigmask(SIG_SETMASK, NULL, &mask_after);
    for (int number = 1; number <= SIGSYS; number++) {
        sigaction(number, NULL, &after[number]);
        ck_assert(before[number].sa_handler == after[number].sa_handler);
        ck_assert_int_eq(sigismember(&mask_before, number), sigismember(&mask_after, number));
    }
    assert_ok(ghcdebug_sink_close(listener));
    assert_ok(ghcdebug_sink_close(tally.sinks[0]));
}
END_TEST

START_TEST(a_cancelled_job_ends_well_and_its_target_goes_on)
{
    struct ghcdebug_target *target = open_shop(NULL);
    struct tally tally = {0};
    struct ghcdebug_profile_opts opts = tallied(&tally, 0);
    opts.interval_ms = 3600000;
    struct ghcdebug_job *job = NULL;
    assert_ok(ghcdebug_target_profile_start(target, &opts, &job));
    for (bool done; !tally.samples;)
        assert_ok(dispatch(job, &done));
    ghcdebug_job_cancel(job);
    assert_ok(finish(job));
    ghcdebug_job_free(job);

    assert_ok(ghcdebug_target_profile_start(target, NULL, &job));
    assert_ok(finish(job));
    struct ghcdebug_census *census = ghcdebug_job_take_census(job);
    ck_assert_ptr_null(ghcdebug_job_take_census(job));
    ghcdebug_job_free(job);
    ck_assert_int_eq(count_of(census, ORDER), 1000);
    ghcdebug_census_free(census);
    ghcdebug_target_close(target);
    assert_ok(ghcdebug_sink_close(tally.sinks[0]));
}
END_TEST

START_TEST(a_job_may_be_freed_at_any_moment)
{
    struct ghcdebug_profile_opts opts = {.size = sizeof opts, .interval_ms = 1};
    struct ghcdebug_job *job = NULL;
    for (gulong delay = 0; delay < 5000; delay += 500) {
        assert_ok(ghcdebug_profile_start(socket_path(), NULL, &opts, &job));
        g_usleep(delay);
        ghcdebug_job_free(job);
    }
    assert_ok(ghcdebug_profile_start(socket_path(), NULL, &opts, &job));
    ck_assert_int_eq(poll(&(struct pollfd){ghcdebug_job_fd(job), POLLIN, 0}, 1, 60000), 1);
    ghcdebug_job_free(job);
    assert_ok(ghcdebug_profile(socket_path(), NULL, NULL));
}
END_TEST

START_TEST(a_job_that_waits_for_its_socket_says_so_on_our_thread)
{
    struct tally tally = {.thread = g_thread_self()};
    struct ghcdebug_target_opts target = {
        .size = sizeof target, .notice = count_notice, .context = &tally};
    struct ghcdebug_profile_opts opts = {.size = sizeof opts, .flags = GHCDEBUG_PROFILE_RECONNECT};
    g_autofree char *absent = g_strconcat(socket_path(), ".absent", NULL);
    struct ghcdebug_job *job = NULL;
    assert_ok(ghcdebug_profile_start(absent, &target, &opts, &job));
    for (bool done; !tally.notices;)
        assert_ok(dispatch(job, &done));
    ghcdebug_job_cancel(job);
    assert_fails(finish(job), GHCDEBUG_ERR_CANCELLED, "before any sample");
    ghcdebug_job_free(job);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, saved_objects_are_roots_with_no_limit_of_twenty);
    tcase_add_test(tests, the_caller_may_choose_the_roots);
    tcase_add_loop_test(tests, a_custom_census_merges_the_callers_values, 0, 2);
    tcase_add_test(tests, two_levels_tell_lists_apart);
    tcase_add_test(tests, censuses_merge_and_subtract);
    tcase_add_loop_test(tests, a_sink_can_end_a_profile_well_or_badly, 0, 2);
    tcase_add_loop_test(tests, signals_are_left_as_they_were, 0, 2);
    tcase_add_test(tests, a_cancelled_job_ends_well_and_its_target_goes_on);
    tcase_add_test(tests, a_job_may_be_freed_at_any_moment);
    tcase_add_test(tests, a_job_that_waits_for_its_socket_says_so_on_our_thread);
}
