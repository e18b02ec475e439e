/* Files stay whole: when they are continued, cut short, emptied, or the disk is full. */
#include "report.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *path;
    const char *shape; /* A whole file, whose last sample holds the key "new". */
    const char *first_sample_end;
} logs[] = {
    {"a.hp",
     "^JOB .*\nDATE .*\nSAMPLE_UNIT .*\nVALUE_UNIT \"bytes\"\n"
     "(BEGIN_SAMPLE .*\n(\\S+\t\\d+\n)+END_SAMPLE .*\n)*BEGIN_SAMPLE .*\nnew\t8\nEND_SAMPLE .*\n$",
     "END_SAMPLE 100.0\n"},
    {"a.json", "^({\"time\":[^{]*({\"key\":\"[^\"]*\"[^{}]*},?)+]}\n)+$", "}]}\n"},
    {"a.csv", "^time,.*,max\n(([^,\n]+,){6}(\\w+|\"[^\"]*\")(,\\d+){3}\n)+$", ",16,16\n"},
    {"a.trace.json",
     "^{\"traceEvents\":\\[\n.*\"M\".*}}(,\n.*\"heap\".*}},\n.*\"total\".*}})+\n]}\n$",
     "closures\":0}}"},
};

static void write_two_samples(const char *path)
{
    struct ghcdebug_sink *sink = open_sink(path, NULL, 0);
    put_sample(sink, 100, census_of("old", 16, NULL));
    put_sample(sink, 200, census_of("T[a,b]", 32, "old", 24, NULL));
    assert_ok(ghcdebug_sink_close(sink));
}

static void append_sample(const char *path)
{
    struct ghcdebug_sink *sink = open_sink(path, NULL, GHCDEBUG_OUTPUT_APPEND);
    put_sample(sink, 0, census_of("new", 8, NULL));
    assert_ok(ghcdebug_sink_close(sink));
}

static void set_contents(const char *path, const char *text, size_t length)
{
    ck_assert(g_file_set_contents_full(path, text, (gssize)length, G_FILE_SET_CONTENTS_CONSISTENT,
                                       0600, NULL));
}

static void assert_shape(int log, const char *text)
{
    ck_assert_msg(g_regex_match_simple(logs[log].shape, text, G_REGEX_DOLLAR_ENDONLY, 0), "%.1500s",
                  text);
}

START_TEST(a_file_cut_anywhere_after_a_sample_is_continued)
{
    const char *path = logs[_i].path;
    write_two_samples(path);
    g_autofree char *whole = contents(path);
    size_t first = (size_t)(strstr(whole, logs[_i].first_sample_end) - whole) +
                   strlen(logs[_i].first_sample_end);
    for (size_t length = first; length <= strlen(whole); length++) {
        set_contents(path, whole, length);
        append_sample(path);
        g_autofree char *text = contents(path);
        ck_assert_mem_eq(text, whole, first);
        assert_holds(text + first, "new");
        assert_shape(_i, text);
    }
}
END_TEST

START_TEST(a_foreign_file_is_refused_and_left_alone)
{
    const char *path = logs[_i].path;
    write_two_samples(path);
    g_autofree char *ours = contents(path);
    g_autofree char *annotated = g_strconcat(ours, "my own notes\n", NULL);
    g_autofree char *old_mac = g_strdelimit(g_strdup(ours), "\n", '\r');
    g_autofree char *marked = g_strconcat("\xef\xbb\xbf", ours, NULL);
    const char *foreign[] = {"shopping list\n",
                             "{\"name\": \"x\"}",
                             "{\"time\":1}",
                             "1;2;3",
                             annotated,
                             old_mac,
                             marked};
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++) {
        set_contents(path, foreign[i], strlen(foreign[i]));
        struct ghcdebug_output_opts opts = {sizeof opts, GHCDEBUG_OUTPUT_APPEND, NULL};
        struct ghcdebug_sink *sink;
        assert_fails(ghcdebug_sink_open(path, &opts, &sink), GHCDEBUG_ERR_BAD_FILE, path);
        g_autofree char *text = contents(path);
        ck_assert_str_eq(text, foreign[i]);
    }
}
END_TEST

START_TEST(a_full_disk_keeps_the_samples_so_far)
{
    const char *path = logs[_i].path;
    struct ghcdebug_sink *sink = open_sink(path, NULL, 0);
    put_sample(sink, 0, census_of("new", 8, NULL));
    g_autofree char *before = contents(path);
    struct ghcdebug_census *census = census_of("more", 8, NULL);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){strlen(before) + 20, usual.rlim_max});
    struct ghcdebug_error *err = ghcdebug_sink_write(sink, 1, census);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(err, GHCDEBUG_ERR_IO, path);
    g_autofree char *after = contents(path);
    ck_assert_str_eq(after, before);
    ghcdebug_census_free(census);
    assert_ok(ghcdebug_sink_close(sink));
}
END_TEST

START_TEST(a_file_that_was_emptied_starts_again)
{
    struct ghcdebug_sink *sink = open_sink(logs[_i].path, NULL, 0);
    put_sample(sink, 0, census_of("old", 8, NULL));
    ck_assert_int_eq(truncate(logs[_i].path, 0), 0);
    put_sample(sink, 1, census_of("new", 8, NULL));
    g_autofree char *text = contents(logs[_i].path);
    assert_shape(_i, text);
    assert_ok(ghcdebug_sink_close(sink));
}
END_TEST

START_TEST(without_a_sample_no_file_is_touched)
{
    assert_ok(ghcdebug_sink_close(open_sink("new.hp", NULL, 0)));
    ck_assert(!g_file_test("new.hp", G_FILE_TEST_EXISTS));
    set_contents("old.hp", "old", 3);
    assert_ok(ghcdebug_sink_close(open_sink("old.hp", NULL, 0)));
    g_autofree char *text = contents("old.hp");
    ck_assert_str_eq(text, "old");
}
END_TEST

START_TEST(two_profiles_cannot_share_a_file)
{
    struct ghcdebug_sink *first = open_sink("a.hp", NULL, 0), *second;
    put_sample(first, 0, census_of("A", 8, NULL));
    assert_fails(ghcdebug_sink_open("a.hp", NULL, &second), GHCDEBUG_ERR_IO, "another profile");
    assert_ok(ghcdebug_sink_close(first));
}
END_TEST

START_TEST(a_closed_pipe_ends_the_profile_without_a_signal)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    signal(SIGPIPE, SIG_DFL);
    struct ghcdebug_sink *sink = NULL;
    assert_ok(ghcdebug_sink_open_fd(ends[1], NULL, &sink));
    close(ends[0]);
    close(ends[1]);
    struct ghcdebug_census *census = census_of("A", 8, NULL);
    assert_fails(ghcdebug_sink_write(sink, 0, census), GHCDEBUG_ERR_CANCELLED, "nobody reads");
    ghcdebug_census_free(census);
    assert_ok(ghcdebug_sink_close(sink));
}
END_TEST

void add_file_tests(TCase *tests)
{
    const int count = G_N_ELEMENTS(logs);
    tcase_add_loop_test(tests, a_file_cut_anywhere_after_a_sample_is_continued, 0, count);
    tcase_add_loop_test(tests, a_foreign_file_is_refused_and_left_alone, 0, count);
    tcase_add_loop_test(tests, a_full_disk_keeps_the_samples_so_far, 0, count);
    tcase_add_loop_test(tests, a_file_that_was_emptied_starts_again, 0, count);
    tcase_add_test(tests, without_a_sample_no_file_is_touched);
    tcase_add_test(tests, two_profiles_cannot_share_a_file);
    tcase_add_test(tests, a_closed_pipe_ends_the_profile_without_a_signal);
}
