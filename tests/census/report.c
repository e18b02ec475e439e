#include "report.h"

#include "census/census.h"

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
    {"M.A=0", 1000, GHCDEBUG_BUDGET_SIZE, true, true},
    {"p:M.A=1k", 1000, GHCDEBUG_BUDGET_SIZE, true, false},
    {"a=0", 0, GHCDEBUG_BUDGET_SIZE, false, false},
    {"920", 920, GHCDEBUG_BUDGET_GROWTH, true, false},
    {"A=899", 900, GHCDEBUG_BUDGET_GROWTH, true, true},
};

START_TEST(a_budget_weighs_the_keys_that_match)
{
    struct ghcdebug_budget *budget = weighed(budgets[_i].kind, budgets[_i].text);
    const struct ghcdebug_verdict *verdict = ghcdebug_budget_verdict(budget);
    ck_assert_int_eq(verdict->used, budgets[_i].used);
    ck_assert_int_eq(verdict->matched, budgets[_i].matched);
    ck_assert_int_eq(verdict->exceeded, budgets[_i].exceeded);
    ck_assert_int_eq(ghcdebug_budget_unchecked(budget) == NULL, budgets[_i].matched);
    ghcdebug_budget_free(budget);
}
END_TEST

/* Each digit is a sample of that many hundred bytes, and a space is a restart. */
static const struct {
    const char *sizes;
    int64_t growth;
} trends[] = {
    {"19", 800},
    {"123456789", 800},
    {"1234567890", 800},
    {"12345678900000", 800},
    {"199", 0},
    {"15999999999", 0},
    {"1357999999", 0},
    {"1992222222222", 0},
    {"199222223344556677", 800},
    {"147147147147147", 0},
    {"222222222292", 0},
    {"222222222229", 0},
    {"222222222555", 300},
    {"987654321", 0},
    {"12345 123 1", 400},
    {"1111 5555 9999", 0},
};

START_TEST(growth_is_judged_by_the_trend)
{
    struct ghcdebug_budget *budget = NULL;
    assert_ok(ghcdebug_budget_new(GHCDEBUG_BUDGET_GROWTH, "0", &budget));
    struct ghcdebug_facts facts = {.pid = 1};
    for (const char *at = trends[_i].sizes; *at; at++) {
        facts.instance += *at == ' ';
        if (*at == ' ')
            continue;
        struct ghcdebug_census *census = census_of("A", 100 * (*at - '0'), NULL);
        gd_census_set_facts(census, &facts);
        put_sample(ghcdebug_budget_sink(budget), (double)(at - trends[_i].sizes), census);
    }
    int64_t used = ghcdebug_budget_verdict(budget)->used;
    ck_assert_msg(ABS(used - trends[_i].growth) <= trends[_i].growth / 4, "%s: %ld",
                  trends[_i].sizes, used);
    ghcdebug_budget_free(budget);
}
END_TEST

START_TEST(the_table_starts_its_growth_anew_after_a_restart)
{
    struct ghcdebug_sink *sink = open_sink("a.txt", "table", 0);
    for (int i = 0; i < 4; i++) {
        struct ghcdebug_census *census = census_of("A", i < 2 ? 900 + i : 100 + 2 * i, NULL);
        gd_census_set_facts(census, &(struct ghcdebug_facts){.pid = 1 + i / 2});
        put_sample(sink, i, census);
    }
    assert_ok(ghcdebug_sink_close(sink));
    g_autofree char *text = contents("a.txt");
    assert_holds(text, "+2 B");
    ck_assert_uint_eq(occurrences(text, "growth"), 2);
}
END_TEST

START_TEST(a_long_run_keeps_its_trend)
{
    struct ghcdebug_budget *budget = NULL;
    assert_ok(ghcdebug_budget_new(GHCDEBUG_BUDGET_GROWTH, "0", &budget));
    for (int i = 0; i < 5000; i++)
        put_sample(ghcdebug_budget_sink(budget), i, census_of("A", 100 * MIN(i, 2000) + i, NULL));
    ck_assert_double_eq_tol((double)ghcdebug_budget_verdict(budget)->used, 5000, 50);
    ghcdebug_budget_free(budget);
}
END_TEST

START_TEST(wrong_arguments_are_refused)
{
    struct ghcdebug_budget *budget;
    struct ghcdebug_sink *sink;
    assert_fails(ghcdebug_budget_new(0, "=1k", &budget), GHCDEBUG_ERR_USAGE, "NAME=SIZE");
    assert_fails(ghcdebug_budget_new(0, "*.A", &budget), GHCDEBUG_ERR_USAGE, "NAME=SIZE");
    assert_fails(ghcdebug_sink_new(NULL, &sink), GHCDEBUG_ERR_USAGE, "write");
    assert_fails(ghcdebug_sink_open("a.doc", NULL, &sink), GHCDEBUG_ERR_USAGE, "a.doc");
    ck_assert_str_eq(ghcdebug_format_of_path("A.Trace.JSON"), "trace");
    ck_assert_str_eq(ghcdebug_format_of_path("a.HTM"), "html");
    ck_assert_ptr_null(ghcdebug_format_of_path("a.folded"));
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
    tcase_add_loop_test(tests, growth_is_judged_by_the_trend, 0, G_N_ELEMENTS(trends));
    tcase_add_test(tests, the_table_starts_its_growth_anew_after_a_restart);
    tcase_add_test(tests, a_long_run_keeps_its_trend);
    tcase_add_test(tests, wrong_arguments_are_refused);
    add_format_tests(tests);
    add_file_tests(tests);
    add_loop_tests(tests);
}
