#include "report.h"

#include <glib/gstdio.h>

static char *folder;

struct ghcdebug_census *census_of(const char *key, int size, ...)
{
    struct ghcdebug_census *census = ghcdebug_census_new();
    va_list more;
    va_start(more, size);
    while (key) {
        ghcdebug_census_add(census, key, ghcdebug_stats_of((uint64_t)size));
        key = va_arg(more, const char *);
        size = key ? va_arg(more, int) : 0;
    }
    va_end(more);
    return census;
}

struct ghcdebug_sink *open_sink(const char *path, const char *format, uint64_t flags)
{
    struct ghcdebug_sink *sink = NULL;
    struct ghcdebug_output_opts opts = {sizeof opts, flags, format};
    assert_ok(ghcdebug_sink_open(path, &opts, &sink));
    return sink;
}

void put_sample(struct ghcdebug_sink *sink, double time, struct ghcdebug_census *census)
{
    assert_ok(ghcdebug_sink_write(sink, time, census));
    ghcdebug_census_free(census);
}

char *contents(const char *path)
{
    char *text = NULL;
    ck_assert_msg(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    return text;
}

size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

static void enter_folder(void)
{
    folder = g_dir_make_tmp("report-XXXXXX", NULL);
    ck_assert(folder && g_chdir(folder) == 0);
}

static void remove_folder(void)
{
    g_autoptr(GDir) listing = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        g_unlink(name);
    ck_assert(g_chdir("/") == 0 && g_rmdir(folder) == 0);
    g_free(folder);
}

static struct ghcdebug_budget *weighed(enum ghcdebug_budget_kind kind, const char *text)
{
    struct ghcdebug_budget *budget = NULL;
    assert_ok(ghcdebug_budget_new(kind, text, &budget));
    struct ghcdebug_sink *sink = ghcdebug_budget_sink(budget);
    put_sample(sink, 0, census_of("p-1:M.A", 100, "p-1:M.:=", 10, NULL));
    put_sample(sink, 1, census_of("p-1:M.A", 900, "p-2:M.A", 100, "p-1:M.:=", 30, NULL));
    put_sample(sink, 2, census_of("p-1:M.A", 300, "T[a,b]", 8, NULL));
    return budget;
}

static const struct {
    const char *text;
    int64_t used;
    enum ghcdebug_budget_kind kind;
    bool matched, exceeded;
} budgets[] = {
    {"1030", 1030, GHCDEBUG_BUDGET_SIZE, true, false},
    {"1k", 1030, GHCDEBUG_BUDGET_SIZE, true, true},
    {"p-*:M.A=999", 1000, GHCDEBUG_BUDGET_SIZE, true, true},
    {"*.:==29", 30, GHCDEBUG_BUDGET_SIZE, true, true},
    {"T[a,?]=0", 8, GHCDEBUG_BUDGET_SIZE, true, true},
    {"M.A=0", 0, GHCDEBUG_BUDGET_SIZE, false, false},
    {"198", 198, GHCDEBUG_BUDGET_GROWTH, true, false},
    {"*.A=199", 200, GHCDEBUG_BUDGET_GROWTH, true, true},
    {"*:==0", -10, GHCDEBUG_BUDGET_GROWTH, true, false},
};

START_TEST(a_budget_weighs_the_keys_that_match)
{
    struct ghcdebug_budget *budget = weighed(budgets[_i].kind, budgets[_i].text);
    const struct ghcdebug_verdict *verdict = ghcdebug_budget_verdict(budget);
    ck_assert_int_eq(verdict->used, budgets[_i].used);
    ck_assert_int_eq(verdict->matched, budgets[_i].matched);
    ck_assert_int_eq(verdict->exceeded, budgets[_i].exceeded);
    ghcdebug_budget_free(budget);
}
END_TEST

START_TEST(wrong_arguments_are_refused)
{
    struct ghcdebug_budget *budget;
    struct ghcdebug_sink *sink;
    assert_fails(ghcdebug_budget_new(0, "=1k", &budget), GHCDEBUG_ERR_USAGE, "no glob");
    assert_fails(ghcdebug_budget_new(0, "*.A", &budget), GHCDEBUG_ERR_USAGE, "not a size");
    assert_fails(ghcdebug_sink_new(NULL, &sink), GHCDEBUG_ERR_USAGE, "write");
    assert_fails(ghcdebug_sink_open("a.doc", NULL, &sink), GHCDEBUG_ERR_USAGE, "a.doc");
    assert_fails(ghcdebug_sink_listen("65536", NULL, &sink), GHCDEBUG_ERR_USAGE, "PORT");

    sink = open_sink("a.hp", NULL, 0);
    struct ghcdebug_census *census = census_of("A", 8, NULL);
    assert_ok(ghcdebug_sink_write(sink, 2, census));
    assert_fails(ghcdebug_sink_write(sink, 1, census), GHCDEBUG_ERR_USAGE, "time");
    ghcdebug_census_free(census);
    assert_ok(ghcdebug_sink_close(sink));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_folder, remove_folder);
    tcase_add_loop_test(tests, a_budget_weighs_the_keys_that_match, 0, G_N_ELEMENTS(budgets));
    tcase_add_test(tests, wrong_arguments_are_refused);
    add_format_tests(tests);
    add_file_tests(tests);
    add_loop_tests(tests);
}
