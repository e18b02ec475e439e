/* The text of the formats. Their real readers are in test_census_readers.py. */
#include "report.h"

#include "report/format.h"

#include <malloc.h>

static char *rendered(const char *format, struct ghcdebug_census *census)
{
    struct ghcdebug_sink *sink = open_sink("out", format, 0);
    put_sample(sink, 0, census);
    assert_ok(ghcdebug_sink_close(sink));
    return contents("out");
}

START_TEST(ghc_debug_text_respells_keys_and_orders_ties)
{
    g_autofree char *text =
        rendered("ghc-debug", census_of("THUNK", 24, "ghc-prim:GHC.Types.:", 24, "a:M.N.:.", 24,
                                        "SRT_2", 24, "base:GHC.Show.C:Show", 24, "ARR_WORDS", 24,
                                        "ghc-prim:GHC.Tuple.(,)", 48, NULL));
    ck_assert_str_eq(text, "key; total; count; max; avg\n"
                           "ghc-prim:GHC.Tuple:(,); 48; 1; 48; 48.0\n"
                           "a:M.N::.; 24; 1; 24; 24.0\n"
                           "ghc-prim:GHC.Types::; 24; 1; 24; 24.0\n"
                           "base:GHC.Show:C:Show; 24; 1; 24; 24.0\n"
                           "::SRT_2; 24; 1; 24; 24.0\n"
                           "ARR_WORDS; 24; 1; 24; 24.0\n"
                           "THUNK; 24; 1; 24; 24.0\n");
}
END_TEST

static const struct {
    int64_t size, count;
    const char *shown;
} averages[] = {
    {376, 7, "; 53.714285714285715\n"},
    {33, 2, "; 16.5\n"},
    {9999999, 1, "; 9999999.0\n"},
    {10000000, 1, "; 1.0e7\n"},
    {15000000, 1, "; 1.5e7\n"},
    {123456789, 1, "; 1.23456789e8\n"},
    {1, 20, "; 5.0e-2\n"},
};

START_TEST(ghc_debug_text_shows_averages_as_haskell_does)
{
    struct ghcdebug_census *census = ghcdebug_census_new();
    ghcdebug_census_add(census, "A",
                        (struct ghcdebug_stats){averages[_i].count, averages[_i].size, 1});
    g_autofree char *text = rendered("ghc-debug", census);
    assert_holds(text, averages[_i].shown);
}
END_TEST

START_TEST(hp_names_are_single_words)
{
    g_autofree char *text =
        rendered("hp", census_of("a b", 8,
                                 "a\xc2\xa0"
                                 "b",
                                 16, "0x40", 7, "END_SAMPLE", 6, "none", 0, NULL));
    assert_holds(text, "\nBEGIN_SAMPLE 0.0\na_b\t24\n_0x40\t7\n_END_SAMPLE\t6\nEND_SAMPLE 0.0\n");
}
END_TEST

START_TEST(a_table_shows_growth_since_the_first_sample)
{
    struct ghcdebug_sink *sink = open_sink("out", "table", 0);
    put_sample(sink, 0, census_of("A", 100, "B", 300, NULL));
    put_sample(sink, 1, census_of("A", 200, NULL));
    put_sample(sink, 2, census_of("A", 600, "B", 200, NULL));
    assert_ok(ghcdebug_sink_close(sink));
    g_autofree char *text = contents("out");
    assert_holds(text, "\n\nprogram at 2.0 s: 800 B live\n"
                       "     size  share     growth       count  key\n"
                       "    600 B  75.0%     +500 B           1  A\n"
                       "    200 B  25.0%     -100 B           1  B\n"
                       "    800 B 100.0%     +400 B           2  (total)\n");
}
END_TEST

START_TEST(a_table_fits_any_terminal)
{
    struct ghcdebug_census *census = ghcdebug_census_new();
    for (int i = 1; i <= 30; i++) {
        g_autofree char *key =
            g_strdup_printf("package-1.0:\033[2J.型型型型型型型型型型型型.C%d", i);
        ghcdebug_census_add(census, key, ghcdebug_stats_of(8));
    }
    struct ghcdebug_facts facts = {.program = "program"};
    struct ghcdebug_sample sample = {0, 0, census, ghcdebug_census_summary(census), &facts};
    for (unsigned columns = 1; columns < 100; columns++) {
        struct gd_format_state state = {.rows = 10, .columns = columns};
        g_autoptr(GString) text = g_string_new(NULL);
        gd_table_format.render(text, &sample, &state);
        ck_assert_uint_le(occurrences(text->str, "\n"), 10);
        ck_assert(!strchr(text->str, '\033'));
        unsigned width = 0;
        for (const char *at = text->str; *at; at = g_utf8_next_char(at)) {
            width = *at == '\n' ? 0 : width + 1 + (unsigned)g_unichar_iswide(g_utf8_get_char(at));
            ck_assert_uint_le(width, columns);
        }
        ghcdebug_census_free(state.memory);
    }
    ghcdebug_census_free(census);
}
END_TEST

/* 120 keys, of which a tenth are new in each round. */
static struct ghcdebug_census *churning(int round, GRand *random)
{
    struct ghcdebug_census *census = ghcdebug_census_new();
    for (int i = 0; i < 120; i++) {
        char key[32];
        g_snprintf(key, sizeof key, "k%d", 12 * round + i);
        ghcdebug_census_add(census, key, ghcdebug_stats_of(g_rand_int_range(random, 8, 9999)));
    }
    return census;
}

START_TEST(series_are_bounded_add_up_and_hold_the_largest)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct ghcdebug_census *series = NULL;
    for (int round = 0; round < 50; round++) {
        struct ghcdebug_census *census = churning(round, random);
        struct ghcdebug_census *earlier = series;
        series = gd_follow_series(earlier, census);
        ghcdebug_census_free(earlier);
        ck_assert_uint_le(ghcdebug_census_length(series), GD_MOST_SERIES + 1);
        ck_assert_int_eq(ghcdebug_census_summary(series)->total.size,
                         ghcdebug_census_summary(census)->total.size);
        for (size_t i = 0; i < GD_MOST_SERIES / 2; i++)
            ck_assert(ghcdebug_census_find(series, ghcdebug_census_entry(census, i)->key));
        ghcdebug_census_free(census);
    }
    ghcdebug_census_free(series);
}
END_TEST

START_TEST(a_series_whose_key_is_gone_reads_zero)
{
    struct ghcdebug_sink *sink = open_sink("a.prom", NULL, 0);
    put_sample(sink, 0, census_of("A", 8, "B", 16, NULL));
    put_sample(sink, 1, census_of("A", 8, NULL));
    assert_ok(ghcdebug_sink_close(sink));
    g_autofree char *text = contents("a.prom");
    assert_holds(text, "ghcdebug_heap_bytes{program=\"program\",key=\"B\"} 0\n");
    ck_assert_uint_eq(occurrences(text, "# TYPE ghcdebug_heap_bytes "), 1);
}
END_TEST

/* A sanitizer's allocator is not glibc's, and finds leaks by itself. */
#ifndef __SANITIZE_ADDRESS__
static const char *const long_run_formats[] = {"table", "json",      "csv",       "hp",
                                               "trace", "ghc-debug", "prometheus"};

START_TEST(memory_does_not_grow_with_the_samples)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct ghcdebug_sink *sink = open_sink("/dev/null", long_run_formats[_i], 0);
    size_t early = 0;
    for (int round = 0; round < 600; round++) {
        put_sample(sink, round, churning(round, random));
        early = round == 100 ? mallinfo2().uordblks : early;
    }
    ck_assert_uint_lt(mallinfo2().uordblks, early + 64 * 1024);
    assert_ok(ghcdebug_sink_close(sink));
}
END_TEST
#endif

void add_format_tests(TCase *tests)
{
    tcase_add_test(tests, ghc_debug_text_respells_keys_and_orders_ties);
    tcase_add_loop_test(tests, ghc_debug_text_shows_averages_as_haskell_does, 0,
                        G_N_ELEMENTS(averages));
    tcase_add_test(tests, hp_names_are_single_words);
    tcase_add_test(tests, a_table_shows_growth_since_the_first_sample);
    tcase_add_test(tests, a_table_fits_any_terminal);
    tcase_add_test(tests, series_are_bounded_add_up_and_hold_the_largest);
    tcase_add_test(tests, a_series_whose_key_is_gone_reads_zero);
#ifndef __SANITIZE_ADDRESS__
    tcase_add_loop_test(tests, memory_does_not_grow_with_the_samples, 0,
                        G_N_ELEMENTS(long_run_formats));
#endif
}
