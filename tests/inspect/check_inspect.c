#include "fake_heap.h"
#include "heap/heap.h"
#include "inspect/frame_runs.h"
#include "suite.h"

#include <glib.h>

static struct fake_heap *fake;
static uint64_t cons_info, char_info, nil;

static void start(size_t megablocks)
{
    fake = fake_heap_new(megablocks);
    cons_info = fake_info(fake, GHCDEBUG_CONSTR_2_0, 2, 0, "ghc-prim:GHC.Types.:", 0);
    char_info = fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 1, "ghc-prim:GHC.Types.C#", 0);
    nil = fake_static(fake, fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 0, "ghc-prim:GHC.Types.[]", 0),
                      1);
}

static void finish(struct ghcdebug_heap *heap)
{
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}

static uint64_t pair(size_t megablock, uint64_t info, uint64_t first, uint64_t second)
{
    uint64_t closure = fake_closure(fake, megablock, info, 2);
    fake_set(fake, closure, 0, first);
    fake_set(fake, closure, 1, second);
    return closure;
}

/* With static characters, as the collector leaves them. */
static uint64_t string(size_t megablock, const char *text, uint64_t rest)
{
    for (size_t i = strlen(text); i-- > 0;) {
        uint64_t character = fake_static(fake, char_info, 1);
        fake_set(fake, character, 0, (uint8_t)text[i]);
        rest = pair(megablock, cons_info, character, rest);
    }
    return rest;
}

static void assert_shown(struct ghcdebug_heap *heap, uint64_t pointer,
                         struct ghcdebug_show_opts opts, const char *expected)
{
    g_autofree char *text = NULL;
    opts.size = sizeof opts;
    assert_ok(ghcdebug_show(ghcdebug_heap_reader(heap), pointer, &opts, &text));
    ck_assert_str_eq(text, expected);
}

START_TEST(show_is_bounded)
{
    start(1);
    uint64_t node = fake_info(fake, GHCDEBUG_CONSTR_2_0, 2, 0, "main:Main.Node", 0);
    uint64_t loop = pair(0, node, 0, 0x10), endless = string(0, "a", 0), wide = nil;
    fake_set(fake, loop, 0, loop);
    fake_set(fake, endless, 1, endless);
    for (int i = 0; i < 1000; i++)
        wide = pair(0, node, wide, wide);
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    assert_shown(heap, loop, (struct ghcdebug_show_opts){0}, "Node <cycle> <unreadable>");
    assert_shown(heap, endless, (struct ghcdebug_show_opts){.width = 1}, "\"aaaaaaaaaa\"...");
    assert_shown(heap, wide, (struct ghcdebug_show_opts){.depth = 2},
                 "Node (Node ... ...) (Node ... ...)");
    assert_shown(heap, wide, (struct ghcdebug_show_opts){.depth = 500, .length = 12},
                 "Node (Node (...");
    char *text;
    struct ghcdebug_show_opts deep = {.size = sizeof deep, .depth = 501};
    assert_fails(ghcdebug_show(ghcdebug_heap_reader(heap), wide, &deep, &text), GHCDEBUG_ERR_USAGE,
                 "depth");
    finish(heap);
}
END_TEST

START_TEST(a_map_that_is_no_tree_is_an_error)
{
    start(1);
    const char *name = "containers-0.6.7:Data.Map.Internal.Bin";
    uint64_t bin = fake_closure(fake, 0, fake_info(fake, GHCDEBUG_CONSTR, 4, 1, name, 0), 5);
    for (size_t i = 0; i < 4; i++)
        fake_set(fake, bin, i, bin);
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    char *text;
    assert_fails(ghcdebug_show(ghcdebug_heap_reader(heap), bin, NULL, &text),
                 GHCDEBUG_ERR_BAD_CLOSURE, "not a tree");
    finish(heap);
}
END_TEST

static void keep(uint64_t closure)
{
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, closure);
}

START_TEST(padding_is_no_part_of_a_value)
{
    start(1);
    uint64_t box = fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 1, "base:GHC.Int.I32#", 0);
    for (uint64_t padding = 0; padding < 3; padding++) {
        uint64_t number = fake_closure(fake, 0, box, 1);
        fake_set(fake, number, 0, padding << 32 | UINT32_MAX);
        keep(number);
    }
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    struct ghcdebug_duplicates *found;
    assert_ok(ghcdebug_heap_duplicates(heap, NULL, &found));
    finish(heap);
    ck_assert_uint_eq(ghcdebug_duplicates_summary(found)->wasted, 2 * UINT64_C(16));
    ck_assert_str_eq(ghcdebug_duplicates_entry(found, 0)->value, "-1");
    ghcdebug_duplicates_free(found);
}
END_TEST

START_TEST(a_shared_tail_is_counted_once)
{
    start(3);
    uint64_t shared = string(0, "shared", nil), loop = string(1, "o", 0);
    fake_set(fake, loop, 1, loop);
    keep(string(2, "lo", loop));
    keep(string(2, "shared", nil));
    for (size_t i = 0; i < 3; i++)
        keep(string(i, "un", shared));
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    struct ghcdebug_duplicates *found;
    assert_ok(ghcdebug_heap_duplicates(heap, NULL, &found));
    finish(heap);
    ck_assert_uint_eq(ghcdebug_duplicates_summary(found)->values, 2);
    ck_assert_uint_eq(ghcdebug_duplicates_summary(found)->wasted, (6 + 2 * 2) * UINT64_C(24));
    ck_assert_str_eq(ghcdebug_duplicates_entry(found, 0)->value, "\"shared\"");
    ck_assert_str_eq(ghcdebug_duplicates_entry(found, 1)->value, "\"unshared\"");
    ck_assert_uint_eq(ghcdebug_duplicates_entry(found, 1)->count, 3);
    ck_assert_ptr_null(ghcdebug_duplicates_entry(found, 2));
    ghcdebug_duplicates_free(found);
}
END_TEST

/* Enough strings, with cells far enough apart, that the marks and the values go to disk. */
START_TEST(duplicates_agree_with_a_hash_table)
{
    start(8);
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t wasted = 0;
    for (int i = 0; i < 50000; i++) {
        char *text = g_strdup_printf("%d", g_rand_int_range(random, 0, 60000));
        uint64_t cell = nil;
        for (size_t at = strlen(text); at-- > 0;)
            cell = string(g_rand_int_range(random, 0, 8), (char[]){text[at], 0}, cell);
        keep(cell);
        uint64_t size = 24 * strlen(text);
        wasted += g_hash_table_add(seen, text) ? 0 : size;
    }
    struct ghcdebug_target_opts opts = {.size = sizeof opts, .memory_limit = 32 * GD_MIB};
    struct ghcdebug_heap *heap = fake_open(fake, &opts);
    struct ghcdebug_duplicates *found;
    assert_ok(ghcdebug_heap_duplicates(heap, NULL, &found));
    ck_assert_uint_eq(ghcdebug_duplicates_summary(found)->wasted, wasted);
    ghcdebug_duplicates_free(found);
    finish(heap);
}
END_TEST

START_TEST(what_a_source_lacks_is_refused_or_unknown)
{
    start(1);
    uint64_t secret = string(0, "secret", nil);
    keep(secret);
    struct gd_source *source = fake_source(fake, NULL);
    source->facts.lacks = GHCDEBUG_LACKS_PAYLOADS | GHCDEBUG_LACKS_BLOCK_DETAIL;
    struct ghcdebug_heap *heap;
    assert_ok(gd_heap_open(source, &heap));
    char *text;
    struct ghcdebug_duplicates *found;
    struct ghcdebug_memory *memory;
    assert_fails(ghcdebug_show(ghcdebug_heap_reader(heap), secret, NULL, &text),
                 GHCDEBUG_ERR_MISSING, "redacted");
    assert_fails(ghcdebug_heap_duplicates(heap, NULL, &found), GHCDEBUG_ERR_MISSING, "redacted");
    assert_ok(ghcdebug_heap_memory(heap, NULL, &memory));
    ck_assert_int_eq(ghcdebug_memory_part(memory, GHCDEBUG_PART_LIVE)->size, 144);
    ck_assert(!ghcdebug_memory_part(memory, GHCDEBUG_PART_GARBAGE)->known);
    ck_assert(!ghcdebug_memory_part(memory, GHCDEBUG_PART_OUTSIDE)->known);
    ghcdebug_memory_free(memory);
    finish(heap);
}
END_TEST

START_TEST(a_damaged_heap_makes_reports_incomplete)
{
    start(1);
    keep(string(0, "ab", FAKE_HEAP_BASE + GD_MEGABLOCK / 2));
    fake_root(fake, GHCDEBUG_ROOT_THREAD, FAKE_HEAP_BASE + GD_MEGABLOCK / 2);
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    struct ghcdebug_duplicates *found;
    struct ghcdebug_memory *memory;
    struct ghcdebug_threads *threads;
    assert_ok(ghcdebug_heap_duplicates(heap, NULL, &found));
    assert_ok(ghcdebug_heap_memory(heap, NULL, &memory));
    assert_ok(ghcdebug_heap_threads(heap, &threads));
    ck_assert(!ghcdebug_duplicates_summary(found)->complete);
    ck_assert(!ghcdebug_memory_summary(memory)->complete);
    ck_assert(!ghcdebug_threads_summary(threads)->complete);
    ghcdebug_duplicates_free(found);
    ghcdebug_memory_free(memory);
    ghcdebug_threads_free(threads);
    finish(heap);
}
END_TEST

START_TEST(roots_are_described)
{
    start(1);
    uint64_t caf = fake_static(fake, fake_info(fake, GHCDEBUG_IND_STATIC, 1, 0, NULL, 0), 3);
    fake_set(fake, caf, 0, nil);
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    g_autofree char *unnamed = g_strdup_printf("CAF 0x%" G_GINT64_MODIFIER "x", caf);
    const struct {
        enum ghcdebug_root_kind kind;
        const char *text;
    } roots[] = {{GHCDEBUG_ROOT_CAF, unnamed},
                 {GHCDEBUG_ROOT_STABLE_POINTER, "stable pointer"},
                 {GHCDEBUG_ROOT_SAVED, "saved object"},
                 {GHCDEBUG_ROOT_OTHER, "the runtime"}};
    for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *text = NULL;
        struct ghcdebug_root root = {caf, roots[i].kind};
        assert_ok(ghcdebug_describe_root(ghcdebug_heap_reader(heap), &root, &text));
        ck_assert_str_eq(text, roots[i].text);
    }
    finish(heap);
}
END_TEST

/* Written out again, the runs are the stack, but for the frames that they say are left out. */
START_TEST(runs_stand_for_their_frames)
{
    static const char names[] = "abcd";
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) stack = g_string_new(NULL);
    for (int piece = 0; piece < 2 * _i; piece++) {
        size_t period = g_rand_int_range(random, 1, 5);
        for (int i = 0, count = g_rand_int_range(random, 1, 30); i < count; i++)
            g_string_append_c(stack, i < (int)period ? names[g_rand_int_range(random, 0, 4)]
                                                     : stack->str[stack->len - period]);
    }
    struct gd_runs runs = {0};
    for (size_t i = 0; i < stack->len; i++)
        gd_runs_add(&runs, strchr(names, stack->str[i]), 16);
    gd_runs_finish(&runs);
    size_t at = 0;
    for (const struct gd_run *run = runs.runs; run < runs.runs + runs.count; run++) {
        uint64_t frames = run->repeats * MAX(run->period, 1);
        ck_assert_uint_eq(run->size, 16 * frames);
        for (uint64_t i = 0; run->period && i < frames; i++)
            ck_assert_int_eq(*run->frames[i % run->period], stack->str[at + i]);
        at += frames;
    }
    ck_assert_uint_eq(at, stack->len);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, show_is_bounded);
    tcase_add_test(tests, a_map_that_is_no_tree_is_an_error);
    tcase_add_test(tests, padding_is_no_part_of_a_value);
    tcase_add_test(tests, a_shared_tail_is_counted_once);
    tcase_add_test(tests, duplicates_agree_with_a_hash_table);
    tcase_add_test(tests, what_a_source_lacks_is_refused_or_unknown);
    tcase_add_test(tests, a_damaged_heap_makes_reports_incomplete);
    tcase_add_test(tests, roots_are_described);
    tcase_add_loop_test(tests, runs_stand_for_their_frames, 0, 20);
}
