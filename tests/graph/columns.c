/* Columns hold the same words whether they are in memory or on disk, and tell when the disk fails.
 */
#include "graph/column.h"
#include "suite.h"

#define COLUMNS 4
#define SMALL_CACHE (64 * 1024)

static void change(GRand *random, struct gd_column *column, GArray *model)
{
    int action = g_rand_int_range(random, 0, 10);
    uint32_t value = g_rand_int(random);
    if (action < 2) {
        for (int i = g_rand_int_range(random, 0, 100); i > 0; i--, value++) {
            gd_push(column, value);
            g_array_append_val(model, value);
        }
    } else if (action == 2 && model->len > 1) {
        ck_assert_uint_eq(gd_pop(column), g_array_index(model, uint32_t, model->len - 1));
        g_array_set_size(model, model->len - 1);
    } else {
        guint index = g_rand_int(random) % model->len;
        ck_assert_uint_eq(gd_get(column, index), g_array_index(model, uint32_t, index));
        gd_set(column, index, value);
        g_array_index(model, uint32_t, index) = value;
    }
}

START_TEST(columns_agree_with_arrays_as_they_move)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    struct gd_store *store = gd_store_new(gd_default_tmpdir(), SMALL_CACHE);
    struct gd_column *columns[COLUMNS];
    GArray *models[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        columns[i] = gd_column_new(store, 1 + i * 5000);
        models[i] = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1 + i * 5000);
    }
    for (int turn = 0; turn < 10000; turn++) {
        int i = g_rand_int_range(random, 0, COLUMNS);
        if (turn % 500 == 0)
            gd_store_set_budget(store, g_rand_int_range(random, 0, 400000));
        if (turn % 100 == 0)
            GD_FOCUS(columns[i], columns[g_rand_int_range(random, 0, COLUMNS)]);
        change(random, columns[i], models[i]);
    }
    for (int i = 0; i < COLUMNS; i++) {
        guint equal = 0;
        while (equal < models[i]->len &&
               gd_get(columns[i], equal) == g_array_index(models[i], uint32_t, equal))
            equal++;
        ck_assert_uint_eq(equal, columns[i]->length);
        gd_column_clear(&columns[i]);
        g_array_unref(models[i]);
    }
    assert_ok(gd_store_error(store));
    gd_store_free(store);
}

START_TEST(small_numbers_are_kept_when_a_large_one_comes)
{
    const uint32_t count = 70001;
    struct gd_store *store = gd_store_new(gd_default_tmpdir(), SMALL_CACHE);
    struct gd_column *column = gd_column_new_small(store, count, 0);
    gd_store_set_budget(store, _i * 200000);
    GD_FOCUS(column);
    for (uint32_t i = 0; i < count; i++) {
        if (i == UINT16_MAX)
            ck_assert_uint_eq(column->length, count / 2 + 1);
        gd_set_small(column, i, i);
    }
    uint32_t equal = 0;
    while (equal < count && gd_get_small(column, equal) == equal)
        equal++;
    ck_assert_uint_eq(equal, count);
    gd_column_clear(&column);
    gd_store_free(store);
}

START_TEST(the_aim_spares_what_is_in_focus_or_much_used)
{
    struct gd_store *store = gd_store_new(gd_default_tmpdir(), SMALL_CACHE);
    struct gd_column *a = gd_column_new(store, 100000), *b = gd_column_new(store, 100000);
    struct gd_column *c = gd_column_new(store, 100000);
    gd_store_set_budget(store, UINT64_MAX);
    gd_store_set_aim(store, 500000, NULL);
    GD_FOCUS(a, b);
    ck_assert(a->flat && b->flat);
    GD_FOCUS(c);
    ck_assert(!a->flat && !b->flat && c->flat);
    for (uint32_t i = 0; i < 1000; i++)
        gd_set(a, i * 7919 % 100000, i);
    ck_assert(a->flat && c->flat && gd_get(a, 7919) == 1);
    gd_column_clear(&a);
    gd_column_clear(&b);
    gd_column_clear(&c);
    gd_store_free(store);
}

START_TEST(what_is_set_aside_comes_from_the_budget_and_then_the_cache)
{
    struct gd_store *store = gd_store_new(gd_default_tmpdir(), 32 * SMALL_CACHE);
    struct gd_column *column = gd_column_new(store, 0);
    gd_store_set_budget(store, 500000);
    GD_FOCUS(column);
    for (uint32_t i = 0; i < 3; i++) {
        gd_store_set_aside(store, (uint64_t)i * 450000);
        for (uint32_t word = 0; word < 100000; word++)
            gd_push(column, word);
        ck_assert(!column->flat == (i > 0));
    }
    gd_store_set_aside(store, 0);
    for (uint32_t i = 0; i < 300000; i += 1000)
        ck_assert_uint_eq(gd_get(column, i), i % 100000);
    gd_column_clear(&column);
    gd_store_free(store);
}

START_TEST(the_focus_takes_memory_from_the_others)
{
    struct gd_store *store = gd_store_new(gd_default_tmpdir(), SMALL_CACHE);
    struct gd_column *a = gd_column_new(store, 100000), *b = gd_column_new(store, 100000);
    gd_store_set_budget(store, 500000);
    GD_FOCUS(a, b);
    ck_assert(a->flat && !b->flat);
    GD_FOCUS(b);
    ck_assert(!a->flat && b->flat);
    gd_column_clear(&a);
    gd_column_clear(&b);
    gd_store_free(store);
}

START_TEST(a_file_that_cannot_be_written_is_an_error)
{
    struct gd_store *store = gd_store_new("/dev/null/nowhere", SMALL_CACHE);
    struct gd_column *column = gd_column_new(store, 0);
    for (uint32_t i = 1; i < SMALL_CACHE; i++)
        gd_push(column, i);
    ck_assert_uint_eq(gd_get(column, 0), 0);
    assert_fails(gd_store_error(store), GHCDEBUG_ERR_IO, "/dev/null/nowhere");
    gd_column_clear(&column);
    gd_store_free(store);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, columns_agree_with_arrays_as_they_move, 0, 4);
    tcase_add_loop_test(tests, small_numbers_are_kept_when_a_large_one_comes, 0, 3);
    tcase_add_test(tests, the_aim_spares_what_is_in_focus_or_much_used);
    tcase_add_test(tests, what_is_set_aside_comes_from_the_budget_and_then_the_cache);
    tcase_add_test(tests, the_focus_takes_memory_from_the_others);
    tcase_add_test(tests, a_file_that_cannot_be_written_is_an_error);
}
