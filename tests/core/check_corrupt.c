/* A corrupt heap gives an incomplete census that names the address, or a quick refusal. */
#include "fake_heap.h"
#include "heap/heap.h"
#include "suite.h"

#include <glib.h>
#include <inttypes.h>
#include <sys/resource.h>

static struct fake_heap *fake;

static uint64_t with_words(enum ghcdebug_type type, uint64_t first, uint64_t second)
{
    uint64_t closure = fake_closure(fake, 0, fake_info(fake, type, 0, 0, NULL, 0), 20);
    fake_set(fake, closure, 0, first);
    fake_set(fake, closure, 1, second);
    return closure;
}

static uint64_t unknown_type(void)
{
    return with_words((enum ghcdebug_type)77, 0, 0);
}

static uint64_t wild_info_pointer(void)
{
    return fake_closure(fake, 0, 0x123456780, 1);
}

static uint64_t unmapped_pointer(void)
{
    return 0x7000000000;
}

static uint64_t pointer_into_descriptors(void)
{
    return FAKE_HEAP_BASE + 64;
}

static uint64_t endless_bytes(void)
{
    return with_words(GHCDEBUG_ARR_WORDS, UINT64_MAX - 3, 0);
}

static uint64_t array_past_its_block(void)
{
    return with_words(GHCDEBUG_MUT_ARR_PTRS_CLEAN, 1 << 30, 1 << 30);
}

static uint64_t more_elements_than_room(void)
{
    return with_words(GHCDEBUG_MUT_ARR_PTRS_CLEAN, 1 << 30, 4);
}

static uint64_t wild_stack_pointer(void)
{
    return with_words(GHCDEBUG_STACK, 4, 8);
}

static uint64_t frame_for_a_closure(void)
{
    return fake_closure(fake, 0, fake_frame_info(fake, GHCDEBUG_RET_SMALL, 1, 0), 1);
}

static uint64_t locked_closure(void)
{
    return with_words(GHCDEBUG_WHITEHOLE, 0, 0);
}

static uint64_t overfull_transaction(void)
{
    return with_words(GHCDEBUG_TREC_CHUNK, 0, 17);
}

static uint64_t (*const corruptions[])(void) = {
    unknown_type,        wild_info_pointer,    unmapped_pointer,        pointer_into_descriptors,
    endless_bytes,       array_past_its_block, more_elements_than_room, wild_stack_pointer,
    frame_for_a_closure, locked_closure,       overfull_transaction,
};

static void assert_one_problem(uint64_t address)
{
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    struct ghcdebug_census *census;
    assert_ok(ghcdebug_heap_census(heap, NULL, &census));
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(census);
    g_autofree char *hex = g_strdup_printf("0x%" PRIx64, address);
    ck_assert(!summary->complete);
    ck_assert_uint_eq(summary->missed, 1);
    ck_assert_msg(strstr(summary->problem, hex), "%s does not name %s", summary->problem, hex);
    ck_assert_ptr_nonnull(ghcdebug_census_find(census, "t:T.Sound"));
    assert_fails(ghcdebug_walk(heap, NULL, NULL, NULL), GHCDEBUG_ERR_BAD_CLOSURE, hex);
    ghcdebug_census_free(census);
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}

static uint64_t sound_closure(void)
{
    return fake_closure(fake, 1, fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 1, "t:T.Sound", 0), 1);
}

START_TEST(the_rest_is_counted_and_the_address_is_named)
{
    fake = fake_heap_new(2);
    uint64_t pair =
        fake_closure(fake, 1, fake_info(fake, GHCDEBUG_CONSTR_2_0, 2, 0, "t:T.Pair", 0), 2);
    uint64_t bad = corruptions[_i]();
    fake_set(fake, pair, 0, bad);
    fake_set(fake, pair, 1, sound_closure());
    fake_root(fake, GHCDEBUG_ROOT_OTHER, pair);
    assert_one_problem(bad);
}

START_TEST(a_list_of_roots_that_loops_is_named)
{
    fake = fake_heap_new(2);
    uint64_t dead =
        fake_closure(fake, 0, fake_info(fake, GHCDEBUG_CONSTR, 0, 5, "DEAD_WEAK", 0), 5);
    fake_set(fake, dead, 4, dead);
    fake_root_list(fake, GHCDEBUG_ROOT_WEAK, dead);
    fake_root(fake, GHCDEBUG_ROOT_OTHER, sound_closure());
    assert_one_problem(dead);
}

START_TEST(closures_that_overlap_are_refused)
{
    enum {
        LENGTH = 100000
    };
    fake = fake_heap_new(2);
    uint64_t info = fake_info(fake, GHCDEBUG_ARR_WORDS, 0, 0, NULL, 0), last = 0;
    for (int i = 0; i < 3; i++) {
        last = fake_closure(fake, 0, info, 1);
        fake_set(fake, last, 0, LENGTH * GD_WORD);
        fake_root(fake, GHCDEBUG_ROOT_OTHER, last);
    }
    fake_root(fake, GHCDEBUG_ROOT_OTHER, sound_closure());
    assert_one_problem(last);
}

START_TEST(an_indirection_to_itself_is_an_error)
{
    fake = fake_heap_new(1);
    uint64_t loop = with_words(GHCDEBUG_IND, 0, 0);
    fake_set(fake, loop, 0, loop);
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    struct ghcdebug_closure value;
    assert_fails(ghcdebug_read_value(ghcdebug_heap_reader(heap), loop, &value),
                 GHCDEBUG_ERR_BAD_CLOSURE, "back to itself");
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}

static const struct {
    struct ghcdebug_block second;
    enum ghcdebug_code code;
    const char *words;
} bad_tables[] = {
    {{.address = FAKE_HEAP_BASE + GD_MIB, .size = UINT64_C(1) << 46}, GHCDEBUG_ERR_LIMIT, "1 TiB"},
    {{.address = UINT64_C(1) << 46, .size = GD_BLOCK}, GHCDEBUG_ERR_LIMIT, "1 TiB"},
    {{.address = FAKE_HEAP_BASE, .size = GD_BLOCK}, GHCDEBUG_ERR_BAD_FILE, "corrupt"},
    {{.address = FAKE_HEAP_BASE + GD_MIB, .size = 5}, GHCDEBUG_ERR_BAD_FILE, "corrupt"},
};
static int bad_table;

static struct ghcdebug_error *list_bad_table(struct gd_source *source, gd_block_fn *each,
                                             void *context)
{
    (void)source;
    GD_TRY(each(context, &(struct ghcdebug_block){.address = FAKE_HEAP_BASE, .size = GD_BLOCK}));
    return each(context, &bad_tables[bad_table].second);
}

START_TEST(a_heap_past_the_limits_is_refused_under_a_memory_cap)
{
    fake = fake_heap_new(1);
    struct gd_source *source = fake_source(fake, NULL);
    struct gd_source_ops ops = *source->ops;
    ops.blocks = list_bad_table;
    source->ops = &ops;
    bad_table = _i;
#ifndef __SANITIZE_ADDRESS__
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){48 * GD_MIB, RLIM_INFINITY}), 0);
#endif
    struct ghcdebug_heap *heap;
    assert_fails(gd_heap_open(source, &heap), bad_tables[_i].code, bad_tables[_i].words);
    fake_heap_free(fake);
}

START_TEST(an_impossible_layout_is_refused)
{
    fake = fake_heap_new(1);
    struct gd_source *source = fake_source(fake, NULL);
    source->layout.tso_bq = source->layout.tso_size;
    struct ghcdebug_heap *heap;
    assert_fails(gd_heap_open(source, &heap), GHCDEBUG_ERR_UNSUPPORTED, "layout");
    assert_fails(gd_layout_of_series(1002, 0, &source->layout), GHCDEBUG_ERR_UNSUPPORTED,
                 "ghcdebug-stub");
    fake_heap_free(fake);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_rest_is_counted_and_the_address_is_named, 0,
                        G_N_ELEMENTS(corruptions));
    tcase_add_test(tests, a_list_of_roots_that_loops_is_named);
    tcase_add_test(tests, closures_that_overlap_are_refused);
    tcase_add_test(tests, an_indirection_to_itself_is_an_error);
    tcase_add_loop_test(tests, a_heap_past_the_limits_is_refused_under_a_memory_cap, 0,
                        G_N_ELEMENTS(bad_tables));
    tcase_add_test(tests, an_impossible_layout_is_refused);
}
