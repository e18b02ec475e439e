#include "base/cycle.h"
#include "base/env.h"
#include "base/file.h"
#include "base/queue.h"
#include "base/sort.h"
#include "base/thread.h"
#include "haskell/records/child.h"
#include "source/mirror.h"
#include "suite.h"

#include <glib.h>
#include <sys/resource.h>

static const struct {
    enum ghcdebug_syntax syntax;
    const char *text, *escaped;
} escapes[] = {
    {GHCDEBUG_SYNTAX_TERMINAL, "a\033[2Jb\n", "a\\x1b[2Jb\\x0a"},
    {GHCDEBUG_SYNTAX_TERMINAL, "Größe\xc2\x9b\xff", "Größe\\u009b\xef\xbf\xbd"},
    {GHCDEBUG_SYNTAX_JSON, "\"\\</script>\n", "\"\\\"\\\\\\u003c/script>\\u000a\""},
    {GHCDEBUG_SYNTAX_HTML, "<a href='x'>&", "&#60;a href=&#39;x&#39;&#62;&#38;"},
    {GHCDEBUG_SYNTAX_CSV, "(,)\"", "\"(,)\"\"\""},
    {GHCDEBUG_SYNTAX_CSV, " =1+1", "' =1+1"},
    {GHCDEBUG_SYNTAX_WORD, "a b\xc2\xa0\xe3\x80\x80", "a_b__"},
    {GHCDEBUG_SYNTAX_WORD, "", "_"},
};

START_TEST(text_stays_text)
{
    char *escaped = ghcdebug_escape(escapes[_i].text, escapes[_i].syntax);
    ck_assert_str_eq(escaped, escapes[_i].escaped);
    free(escaped);
}

START_TEST(sizes_are_read_and_written)
{
    const char *equal[] = {"1572864", "1536k", "1.5M", "1.5 MiB", "1.5mb", "1572864B"};
    const char *wrong[] = {"",     "M",  "-1",     "1e3",       "0x10",
                           "1,5M", "5X", "5 MiBs", "99999999T", "nan"};
    uint64_t bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(equal); i++) {
        assert_ok(ghcdebug_parse_size(equal[i], &bytes));
        ck_assert_uint_eq(bytes, 1572864);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_fails(ghcdebug_parse_size(wrong[i], &bytes), GHCDEBUG_ERR_USAGE, "is not a size");
    struct ghcdebug_figure figures[] = {
        ghcdebug_format_size(1023), ghcdebug_format_size(-1572864), ghcdebug_format_size(1048575),
        ghcdebug_format_count(-1234567), ghcdebug_format_count(999)};
    const char *expected[] = {"1023 B", "-1.5 MiB", "1.0 MiB", "-1,234,567", "999"};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        ck_assert_str_eq(figures[i].text, expected[i]);
}

START_TEST(options_of_other_releases_are_read)
{
    struct {
        struct ghcdebug_target_opts known;
        uint64_t unknown;
    } newer = {.known = {.size = sizeof newer, .timeout_ms = 7}};
    struct ghcdebug_target_opts ours;
    assert_ok(gd_copy_opts(&ours, sizeof ours, &newer));
    ck_assert_uint_eq(ours.timeout_ms, 7);
    newer.unknown = 1;
    assert_fails(gd_copy_opts(&ours, sizeof ours, &newer), GHCDEBUG_ERR_USAGE, "upgrade");
    newer.known.size = offsetof(struct ghcdebug_target_opts, timeout_ms);
    assert_ok(gd_copy_opts(&ours, sizeof ours, &newer));
    ck_assert_uint_eq(ours.timeout_ms, 0);
    newer.known.size = 0;
    assert_fails(gd_copy_opts(&ours, sizeof ours, &newer), GHCDEBUG_ERR_USAGE, "sizeof");
}

START_TEST(targets_that_share_the_default_limit_have_a_part_each)
{
    struct ghcdebug_target_opts opts = {.size = sizeof opts, .sharing_targets = 2};
    struct gd_env env;
    ck_assert_ptr_null(gd_env_init(&env, &opts));
    ck_assert_uint_eq(env.memory_limit, 64 * GD_MIB);
    ck_assert(!env.memory_limit_given);
    gd_env_deinit(&env);
}
END_TEST

START_TEST(queue_keeps_order_through_its_file)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct gd_queue *queue = gd_queue_new(gd_default_tmpdir());
    uint64_t pushed = 0, popped = 0, wrong = 0, word;
    for (int round = 0; round < 40; round++) {
        for (int n = g_rand_int_range(random, 1, 200000); n; n--)
            assert_ok(gd_queue_push(queue, pushed++));
        assert_ok(gd_queue_peek(queue, (pushed - popped) / 2, &word));
        wrong += word != popped + (pushed - popped) / 2;
        for (int n = g_rand_int_range(random, 0, 220000); n && popped < pushed; n--) {
            assert_ok(gd_queue_pop(queue, &word));
            wrong += word != popped++;
        }
        ck_assert_uint_eq(gd_queue_length(queue), pushed - popped);
    }
    ck_assert_uint_eq(wrong, 0);
    gd_queue_free(queue);
}

static int compare_words(const void *a, const void *b)
{
    return *(const uint64_t *)a < *(const uint64_t *)b
               ? -1
               : *(const uint64_t *)a > *(const uint64_t *)b;
}

START_TEST(sort_agrees_with_qsort)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    size_t count = (size_t)g_rand_int_range(random, 1, 50000);
    g_autofree uint64_t *ours = g_new(uint64_t, count), *theirs = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        ours[i] = theirs[i] = ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> (_i * 7);
    gd_sort_addresses(ours, count);
    qsort(theirs, count, sizeof *theirs, compare_words);
    ck_assert_mem_eq(ours, theirs, count * sizeof *ours);
}

START_TEST(only_a_loop_closes_a_cycle)
{
    struct gd_cycle straight = {0}, looped = {0};
    uint64_t closed_at = 0;
    for (uint64_t step = 1; step < 1000; step++) {
        ck_assert(!gd_cycle_closes(&straight, step));
        if (!closed_at && gd_cycle_closes(&looped, step < 100 ? step : 100 + step % 37))
            closed_at = step;
    }
    ck_assert(closed_at >= 137 && closed_at <= 3 * 137);
}

START_TEST(mirror_gives_the_bytes_up_to_a_hole)
{
    struct gd_mirror *mirror = gd_mirror_new(gd_default_tmpdir());
    uint8_t written[3 * GD_PAGE], read_back[4 * GD_PAGE];
    for (size_t i = 0; i < sizeof written; i++)
        written[i] = (uint8_t)(i % 251);
    uint64_t address = 7 * GD_MIB - GD_PAGE;
    assert_ok(gd_mirror_write(mirror, address, written, sizeof written));
    struct gd_read reads[] = {{address - 8, 16, read_back, 99},
                              {address + 8, sizeof read_back, read_back, 0}};
    assert_ok(gd_mirror_read(mirror, reads, 2));
    ck_assert_uint_eq(reads[0].got, 0);
    ck_assert_uint_eq(reads[1].got, sizeof written - 8);
    ck_assert_mem_eq(read_back, written + 8, reads[1].got);
    gd_mirror_free(mirror);
}

START_TEST(mirror_keeps_pages_written_in_any_order)
{
    const size_t size = 3 * GD_MIB;
    const uint64_t base = 40 * GD_MIB;
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autofree uint8_t *model = g_malloc0(size), *read_back = g_malloc(size);
    struct gd_mirror *mirror = gd_mirror_new(gd_default_tmpdir());
    for (int i = 1; i < 3 + 20 * _i; i++) {
        size_t length = g_rand_int_range(random, 1, 20 * GD_PAGE);
        size_t at = g_rand_int_range(random, 0, (int)(size - length));
        assert_ok(gd_mirror_write(mirror, base + at, memset(model + at, i, length), length));
    }
    assert_ok(gd_mirror_read_sparse(mirror, &(struct gd_read){base, size, read_back, 0}));
    ck_assert(memcmp(read_back, model, size) == 0);
    gd_mirror_free(mirror);
}

START_TEST(mirror_leaves_no_holes_in_its_file)
{
    static const uint8_t page[GD_PAGE];
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){200 * GD_PAGE, before.rlim_max});
    struct gd_mirror *mirror = gd_mirror_new(gd_default_tmpdir());
    struct ghcdebug_error *err = NULL;
    for (uint64_t i = 0; i < 200 && !err; i++)
        err = gd_mirror_write(mirror, GD_MIB + 7 * i * GD_PAGE, page, sizeof page);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_ok(err);
    gd_mirror_free(mirror);
}

static void count_progress(void *calls, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase, (void)done, (void)total;
    ++*(int *)calls;
}

static void *run_a_child(void *env)
{
    return gd_run_child(env, (const char *[]){"/bin/true", NULL}, geteuid(), NULL, NULL);
}

START_TEST(waiting_for_the_compiler_shows_progress_on_the_callers_thread_alone)
{
    int calls = 0;
    struct gd_env env;
    GThread *thread;
    assert_ok(gd_env_init(&env, &(struct ghcdebug_target_opts){.size = sizeof env.given,
                                                               .progress = count_progress,
                                                               .context = &calls}));
    assert_ok(gd_start_thread("test", run_a_child, &env, &thread));
    assert_ok(g_thread_join(thread));
    ck_assert_int_eq(calls, 0);
    assert_ok(run_a_child(&env));
    ck_assert_int_gt(calls, 0);
    gd_env_deinit(&env);
}

START_TEST(a_full_temporary_file_says_so)
{
    struct gd_temp temp;
    struct rlimit before;
    gd_temp_init(&temp, gd_default_tmpdir());
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){GD_MIB, before.rlim_max});
    struct ghcdebug_error *err = gd_temp_write(&temp, GD_MIB, "x", 1);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(err, GHCDEBUG_ERR_IO, "no room for a temporary file");
    gd_temp_deinit(&temp);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, text_stays_text, 0, G_N_ELEMENTS(escapes));
    tcase_add_test(tests, sizes_are_read_and_written);
    tcase_add_test(tests, options_of_other_releases_are_read);
    tcase_add_test(tests, targets_that_share_the_default_limit_have_a_part_each);
    tcase_add_test(tests, queue_keeps_order_through_its_file);
    tcase_add_loop_test(tests, sort_agrees_with_qsort, 0, 10);
    tcase_add_test(tests, only_a_loop_closes_a_cycle);
    tcase_add_test(tests, mirror_gives_the_bytes_up_to_a_hole);
    tcase_add_loop_test(tests, mirror_keeps_pages_written_in_any_order, 0, 10);
    tcase_add_test(tests, mirror_leaves_no_holes_in_its_file);
    tcase_add_test(tests, waiting_for_the_compiler_shows_progress_on_the_callers_thread_alone);
    tcase_add_test(tests, a_full_temporary_file_says_so);
}
