/* The table of library types: versions that no installed compiler has, and damaged heaps. */
#include "fake_heap.h"
#include "haskell/elements.h"
#include "haskell/slice.h"
#include "suite.h"

static const struct {
    const char *key;
    uint32_t pointers, words;
    const char *type;
} layouts[] = {
    {"containers-0.8-9f2c:Data.IntMap.Internal.Bin", 2, 1, "IntMap"},
    {"ghc-internal:GHC.Internal.Types.:", 2, 0, "list"},
    {"async-2.2.5-A1:Control.Concurrent.Async.Internal.Async", 2, 0, "Async"},
    {"stm-2.5.2.0:Control.Concurrent.STM.TBQueue.TBQueue", 3, 1, NULL},
    {"text-3.0:Data.Text.Internal.Text", 1, 2, NULL},
    {"text-2.1:Data.Text.Internal.Text", 3, 0, NULL}, /* Built without -O. */
    {"main:Data.Map.Internal.Bin", 4, 1, NULL},
    {"containers-extra-1.0:Data.Map.Internal.Bin", 4, 1, NULL},
    {"containers-0.7:Data.MultiMap.Internal.Bin", 4, 1, NULL},
};

START_TEST(only_known_layouts_get_an_answer)
{
    const struct gd_form *form =
        gd_form_named(layouts[_i].key, layouts[_i].pointers, layouts[_i].words);
    ck_assert_pstr_eq(form ? form->type->name : NULL, layouts[_i].type);
}
END_TEST

static struct fake_heap *fake;

static uint64_t make(const char *key, uint32_t pointers, uint32_t count, const uint64_t *words)
{
    uint64_t info = fake_info(fake, GHCDEBUG_CONSTR, pointers, count - pointers, key, 0);
    uint64_t closure = fake_closure(fake, 0, info, count);
    for (uint32_t i = 0; i < count; i++)
        fake_set(fake, closure, i, i < pointers && !words[i] ? closure : words[i]);
    return closure;
}

/* A pointer of 0 is to the closure itself. */
#define MAKE(key, pointers, ...)                                                                   \
    make(key, pointers, G_N_ELEMENTS(((uint64_t[]){__VA_ARGS__})), (uint64_t[]){__VA_ARGS__})

static struct ghcdebug_heap *open_at(uint64_t address, struct gd_term *term)
{
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    assert_ok(gd_term_read(ghcdebug_heap_reader(heap), address, term));
    return heap;
}

static void finish(struct ghcdebug_heap *heap)
{
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}

/* Since containers 0.8, a node has one word, which is negative for all that have negative keys. */
START_TEST(negative_keys_come_first_without_a_mask)
{
    fake = fake_heap_new(1);
    const char *bin = "containers-0.8:Data.IntSet.Internal.Bin",
               *tip = "containers-0.8:Data.IntSet.Internal.Tip";
    uint64_t negative = MAKE(bin, 2, MAKE(tip, 0, -128, 1), MAKE(tip, 0, -64, 1), -64);
    struct gd_term set;
    struct ghcdebug_heap *heap =
        open_at(MAKE(bin, 2, MAKE(tip, 0, 0, 6), negative, INT64_MIN), &set);
    g_autofree char *text = NULL;
    assert_ok(ghcdebug_show(set.reader, set.closure.address, NULL, &text));
    ck_assert_str_eq(text, "fromList [-128,-64,1,2]");
    finish(heap);
}
END_TEST

START_TEST(a_ring_has_no_exact_length)
{
    fake = fake_heap_new(1);
    const char *keys[] = {"ghc-prim:GHC.Types.:", "base:Control.Concurrent.Chan.ChItem"};
    struct gd_term ring;
    struct gd_length length;
    struct ghcdebug_heap *heap = open_at(MAKE(keys[_i], 2, 0, 0), &ring);
    assert_ok(gd_term_length(&ring, UINT64_MAX, &length));
    ck_assert(!length.is_exact && length.count < 4);
    finish(heap);
}
END_TEST

/* 2^100 leaves, in a few closures. */
START_TEST(a_tree_larger_than_the_heap_is_refused)
{
    fake = fake_heap_new(1);
    uint64_t tree = _i ? MAKE("containers:Data.IntMap.Internal.Tip", 1, 0, 7)
                       : MAKE("containers:Data.IntMap.Internal.Nil", 0, 0);
    for (int i = 0; i < 100; i++)
        tree = MAKE("containers:Data.IntMap.Internal.Bin", 2, tree, tree, 0);
    struct gd_term term;
    struct gd_length length;
    struct ghcdebug_heap *heap = open_at(tree, &term);
    assert_fails(gd_term_length(&term, UINT64_MAX, &length), GHCDEBUG_ERR_BAD_CLOSURE,
                 "not a tree");
    finish(heap);
}
END_TEST

START_TEST(a_slice_stays_within_its_buffer)
{
    fake = fake_heap_new(1);
    uint64_t array = fake_closure(fake, 0, fake_info(fake, GHCDEBUG_ARR_WORDS, 0, 0, NULL, 0), 2);
    fake_set(fake, array, 0, 8);
    struct gd_term text;
    struct gd_slice slice;
    struct ghcdebug_heap *heap =
        open_at(MAKE("text-1.2:Data.Text.Internal.Text", 1, array, 1, UINT64_C(1) << 63), &text);
    assert_fails(gd_term_slice(&text, &slice), GHCDEBUG_ERR_BAD_CLOSURE, "past its array");
    finish(heap);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_known_layouts_get_an_answer, 0, G_N_ELEMENTS(layouts));
    tcase_add_test(tests, negative_keys_come_first_without_a_mask);
    tcase_add_loop_test(tests, a_ring_has_no_exact_length, 0, 2);
    tcase_add_loop_test(tests, a_tree_larger_than_the_heap_is_refused, 0, 2);
    tcase_add_test(tests, a_slice_stays_within_its_buffer);
}
