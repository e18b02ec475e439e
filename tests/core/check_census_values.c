/* Censuses as values, custom censuses, and the spelling of two-level keys. */
#include "fake_heap.h"
#include "suite.h"

#include <glib.h>

static struct ghcdebug_census *census_of(const char *key, uint64_t size, const char *other,
                                         uint64_t other_size)
{
    struct ghcdebug_census *census = ghcdebug_census_new();
    ghcdebug_census_add(census, key, ghcdebug_stats_of(size));
    ghcdebug_census_add(census, other, ghcdebug_stats_of(other_size));
    return census;
}

static void assert_entry(const struct ghcdebug_census *census, size_t index, const char *key,
                         struct ghcdebug_stats stats)
{
    const struct ghcdebug_entry *entry = ghcdebug_census_entry(census, index);
    ck_assert_ptr_nonnull(entry);
    ck_assert_str_eq(entry->key, key);
    ck_assert_mem_eq(&entry->stats, &stats, sizeof stats);
}

START_TEST(censuses_merge_and_subtract)
{
    struct ghcdebug_census *a = census_of("x", 16, "y", 24), *b = census_of("x", 32, "z", 24);
    assert_ok(ghcdebug_census_merge(a, b));
    assert_entry(a, 0, "x", (struct ghcdebug_stats){2, 48, 32});
    assert_entry(a, 1, "y", ghcdebug_stats_of(24));
    assert_entry(a, 2, "z", ghcdebug_stats_of(24));
    ck_assert_ptr_null(ghcdebug_census_entry(a, 3));
    ck_assert_int_eq(ghcdebug_census_summary(a)->total.size, 96);

    ghcdebug_census_subtract(b, a);
    ck_assert_uint_eq(ghcdebug_census_length(b), 2);
    assert_entry(b, 0, "x", (struct ghcdebug_stats){-1, -16, 32});
    assert_entry(b, 1, "y", (struct ghcdebug_stats){-1, -24, 0});
    ck_assert_int_eq(ghcdebug_census_summary(b)->total.size, -40);
    ghcdebug_census_free(a);
    ghcdebug_census_free(b);
}

/* An array of 20,000 numbers, 1 and up, over many windows. If `mixed`, of six constructors. */
static struct fake_heap *heap_of_numbers(bool mixed)
{
    enum {
        LENGTH = 20000,
        MEGABLOCKS = 20
    };
    struct fake_heap *fake = fake_heap_new(MEGABLOCKS);
    const char *names[] = {"F", "E", "D", "C", "B", "A"};
    uint64_t infos[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        infos[i] = fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 1, names[mixed ? i : 0], 0);
    uint64_t array = fake_closure(
        fake, 0, fake_info(fake, GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN, 0, 0, NULL, 0), 1 + LENGTH);
    fake_set(fake, array, 0, LENGTH);
    for (size_t i = 1; i <= LENGTH; i++) {
        uint64_t number = fake_closure(fake, i % MEGABLOCKS, infos[i % G_N_ELEMENTS(names)], 1);
        fake_set(fake, number, 0, i);
        fake_set(fake, array, i, number + 1);
    }
    fake_root(fake, GHCDEBUG_ROOT_OTHER, array);
    return fake;
}

static struct ghcdebug_census *take(struct fake_heap *fake, struct ghcdebug_census_opts opts)
{
    struct ghcdebug_heap *heap =
        fake_open(fake, &(struct ghcdebug_target_opts){.size = sizeof(struct ghcdebug_target_opts),
                                                       .threads = 4});
    struct ghcdebug_census *census;
    opts.size = sizeof opts;
    assert_ok(ghcdebug_heap_census(heap, &opts, &census));
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
    return census;
}

START_TEST(a_huge_array_has_a_short_key)
{
    struct ghcdebug_census *census =
        take(heap_of_numbers(_i), (struct ghcdebug_census_opts){.by = GHCDEBUG_BY_TWO_LEVEL});
    const struct ghcdebug_entry *entry =
        ghcdebug_census_find(census, _i ? "SMALL_MUT_ARR_PTRS_CLEAN[A,B,C,D,...]"
                                        : "SMALL_MUT_ARR_PTRS_CLEAN[F: 20000]");
    ck_assert_ptr_nonnull(entry);
    ck_assert_uint_eq(entry->part_count, _i ? 6 : 2);
    ck_assert_uint_eq(entry->repeats, _i ? 0 : 20000);
    ghcdebug_census_free(census);
}

static struct ghcdebug_error *by_parity(void *caller, const struct ghcdebug_visit *visit,
                                        struct ghcdebug_class *out)
{
    uint64_t address, size;
    if (caller && caller != g_thread_self())
        return ghcdebug_error_new(GHCDEBUG_ERR_USAGE, "called on another thread");
    GD_TRY(ghcdebug_closure_payload(visit->reader, &visit->closure, &address, &size));
    if (size != sizeof(uint64_t))
        return NULL;
    GD_TRY(ghcdebug_read_bytes(visit->reader, address, out->value, size));
    out->key = *(uint64_t *)out->value % 2 ? "odd" : "even";
    return NULL;
}

static void add_numbers(void *context, void *into, const void *from)
{
    (void)context;
    *(uint64_t *)into += *(const uint64_t *)from;
}

START_TEST(a_custom_census_merges_values_and_keeps_to_one_thread_unless_told)
{
    struct ghcdebug_census *census =
        take(heap_of_numbers(false),
             (struct ghcdebug_census_opts){.flags = _i ? GHCDEBUG_WALK_PARALLEL : 0,
                                           .context = _i ? NULL : g_thread_self(),
                                           .classify = by_parity,
                                           .merge = add_numbers,
                                           .value_size = sizeof(uint64_t)});
    ck_assert_uint_eq(ghcdebug_census_length(census), 2);
    assert_entry(census, 1, "odd", (struct ghcdebug_stats){10000, 160000, 16});
    ck_assert_uint_eq(*(const uint64_t *)ghcdebug_census_find(census, "odd")->value, 10000 * 10000);
    ck_assert_uint_eq(*(const uint64_t *)ghcdebug_census_find(census, "even")->value,
                      10000 * 10001);
    ghcdebug_census_free(census);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, censuses_merge_and_subtract);
    tcase_add_loop_test(tests, a_huge_array_has_a_short_key, 0, 2);
    tcase_add_loop_test(tests, a_custom_census_merges_values_and_keeps_to_one_thread_unless_told, 0,
                        2);
}
