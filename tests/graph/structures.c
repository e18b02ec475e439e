/* How lists, cycles and large structures are folded, filtered and compared. */
#include "fake_heap.h"
#include "suite.h"

#include <ghcdebug/dominators.h>
#include <ghcdebug/retainers.h>
#include <glib.h>
#include <stdio.h>

#define MEGABLOCKS 48
#define LONG 400000

static struct fake_heap *fake;
static struct ghcdebug_heap *heap;
static struct ghcdebug_graph *graph;
static uint64_t nil, cons_info, item_info, box_info, bytes_used;

static void set_up(void)
{
    fake = fake_heap_new(MEGABLOCKS);
    bytes_used = 0;
    nil = fake_static(fake,
                      fake_info(fake, GHCDEBUG_CONSTR_NOCAF, 0, 0, "ghc-prim:GHC.Types.[]", 0), 1);
    cons_info = fake_info(fake, GHCDEBUG_CONSTR_2_0, 2, 0, "ghc-prim:GHC.Types.:", 0);
    item_info = fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 1, "shop-1.2-inplace:Shop.Cart.Item", 0);
    box_info = fake_info(fake, GHCDEBUG_CONSTR_2_0, 2, 0, "main:Main.Box", 0);
}

static void close_graph(void)
{
    g_clear_pointer(&graph, ghcdebug_graph_free);
    g_clear_pointer(&heap, ghcdebug_heap_close);
}

static void tear_down(void)
{
    close_graph();
    fake_heap_free(fake);
}

static void open_graph(const struct ghcdebug_target_opts *opts)
{
    close_graph();
    heap = fake_open(fake, opts);
    assert_ok(ghcdebug_heap_graph(heap, &graph));
}

static uint64_t allocate(uint64_t info, size_t words)
{
    bytes_used += (1 + words) * GD_WORD;
    return fake_closure(fake, bytes_used / (900 * GD_KIB), info, words);
}

static uint64_t pair(uint64_t info, uint64_t first, uint64_t second)
{
    uint64_t cell = allocate(info, 2);
    fake_set(fake, cell, 0, first);
    fake_set(fake, cell, 1, second);
    return cell;
}

static uint64_t items(int count, uint64_t rest)
{
    for (int i = 0; i < count; i++)
        rest = pair(cons_info, allocate(item_info, 1), rest);
    return rest;
}

static uint64_t hold(uint64_t first, uint64_t second)
{
    uint64_t box = pair(box_info, first, second);
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, box);
    return box;
}

static void draw(GString *text, const struct ghcdebug_dominator *entry)
{
    g_string_append_printf(text, "%s*%d=%d", entry->name, (int)entry->count, (int)entry->retained);
    for (uint64_t i = 0; i < entry->child_count; i++) {
        g_string_append(text, i ? ", " : " [");
        draw(text, entry->children[i]);
    }
    g_string_append(text, entry->child_count ? "]" : "");
}

static void assert_tree(struct ghcdebug_dominators_opts opts, const char *expected)
{
    struct ghcdebug_dominators *tree;
    g_autoptr(GString) text = g_string_new(NULL);
    opts.size = sizeof opts;
    assert_ok(ghcdebug_graph_dominators(graph, &opts, &tree));
    draw(text, ghcdebug_dominators_top(tree));
    ck_assert_str_eq(text->str, expected);
    ghcdebug_dominators_free(tree);
}

static void assert_first_path(const char *key, const char *expected)
{
    struct ghcdebug_filter filter = {.kind = GHCDEBUG_FILTER_KEY, .text = key};
    struct ghcdebug_retainers_opts opts = {
        .size = sizeof opts, .filters = &filter, .filter_count = 1};
    struct ghcdebug_retainers *retainers;
    assert_ok(ghcdebug_graph_retainers(graph, &opts, &retainers));
    ck_assert_str_eq(ghcdebug_retainers_path(retainers, 0)->text, expected);
    ghcdebug_retainers_free(retainers);
}

START_TEST(a_list_of_lists_has_two_spines)
{
    uint64_t outer = nil;
    for (int i = 0; i < 100; i++)
        outer = pair(cons_info, items(10, nil), outer);
    hold(outer, nil);
    open_graph(NULL);
    assert_tree((struct ghcdebug_dominators_opts){0},
                "heap*0=42424 [Main.Box*1=42424 [(:)*100=42400 [(:)*1000=40000 "
                "[Shop.Cart.Item*1000=16000]]]]");
    assert_first_path("Item", "stable pointer -> Main.Box -> (:) x 100 -> (:) x 1,000 -> "
                              "Shop.Cart.Item x 1,000");
}

START_TEST(a_spine_of_two_constructors_is_folded)
{
    uint64_t rest = nil;
    for (int i = 0; i < 1000; i++)
        rest = pair(box_info, items(1, rest), nil);
    fake_root(fake, GHCDEBUG_ROOT_SAVED, rest);
    open_graph(NULL);
    assert_tree((struct ghcdebug_dominators_opts){0},
                "heap*0=64000 [Main.Box*2000=64000 [Shop.Cart.Item*1000=16000]]");
    assert_first_path("Item",
                      "saved object -> {Main.Box x 1,000 -> (:) x 1,000} -> Shop.Cart.Item x 999");
}

START_TEST(large_siblings_stand_alone_and_options_cut_the_tree)
{
    uint64_t box = hold(items(100, nil), items(10, nil));
    for (int i = 0; i < 10; i++)
        hold(nil, nil);
    open_graph(NULL);
    assert_tree((struct ghcdebug_dominators_opts){.depth = 1},
                "heap*0=4664 [Main.Box*1=4424, Main.Box*10=240]");
    assert_tree((struct ghcdebug_dominators_opts){.address = box, .min_size = 400},
                "Main.Box*1=4424 [(:)*100=4000 [Shop.Cart.Item*100=1600], (:)*10=400]");
    assert_tree(
        (struct ghcdebug_dominators_opts){
            .address = box, .depth = 2, .limit = 1, .flags = GHCDEBUG_DOMINATORS_UNFOLDED},
        "Main.Box*1=4424 [(:)*1=4000 [(:)*1=3960]]");
}

/* Each item's dominator is far above its cell, which a plain climb would find in quadratic time. */
START_TEST(two_long_lists_of_the_same_items_in_memory_and_on_disk)
{
    uint64_t first = nil, second = nil;
    for (int i = 0; i < LONG; i++) {
        uint64_t item = allocate(item_info, 1);
        first = pair(cons_info, item, first);
        second = pair(cons_info, item, second);
    }
    hold(first, second);
    open_graph(&(struct ghcdebug_target_opts){.size = sizeof(struct ghcdebug_target_opts),
                                              .memory_limit = _i ? 32 * GD_MIB : 0});
    assert_tree((struct ghcdebug_dominators_opts){0},
                "heap*0=25600024 [Main.Box*1=25600024 [(:)*400000=9600000, (:)*400000=9600000, "
                "Shop.Cart.Item*400000=6400000]]");
    assert_first_path("Item",
                      "stable pointer -> Main.Box -> (:) x 400,000 -> Shop.Cart.Item x 400,000");
}

/* These are too long to be counted from the heap, unless the graph gives up. */
START_TEST(a_long_list_has_its_length_however_it_ends)
{
    static const char *const texts[] = {"list of 30,000", "list of at least 30,000",
                                        "list of 30,001", "list of at least"};
    uint64_t thunk = allocate(fake_info(fake, GHCDEBUG_THUNK_0_1, 0, 1, NULL, 0), 2);
    uint64_t literal = fake_static(fake, cons_info, 3), last = pair(cons_info, nil, nil);
    fake_set(fake, literal, 0, nil);
    fake_set(fake, literal, 1, nil);
    uint64_t list = items(29999, last);
    fake_set(fake, last, 1, (uint64_t[]){nil, thunk, literal, list}[_i]);
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, list);
    open_graph(NULL);
    struct ghcdebug_dominators *tree;
    assert_ok(ghcdebug_graph_dominators(graph, NULL, &tree));
    const char *text = ghcdebug_dominators_top(tree)->children[0]->text;
    ck_assert_msg(g_str_has_prefix(text, texts[_i]), "%s", text);
    ghcdebug_dominators_free(tree);
}

START_TEST(a_failing_temporary_file_is_an_error)
{
    hold(items(LONG, nil), nil);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    struct ghcdebug_target_opts opts = {
        .size = sizeof opts, .memory_limit = 32 * GD_MIB, .tmpdir = folder};
    struct ghcdebug_dominators *tree;
    heap = fake_open(fake, &opts);
    ck_assert_int_eq(remove(folder), 0);
    struct ghcdebug_error *err = ghcdebug_heap_graph(heap, &graph);
    err = err ? err : ghcdebug_graph_dominators(graph, NULL, &tree);
    ck_assert_ptr_nonnull(strstr(ghcdebug_error_message(err), folder));
    ghcdebug_error_free(err);
}

START_TEST(cancelled_work_can_be_done_again)
{
    uint64_t box = hold(items(100000, nil), nil);
    struct ghcdebug_target_opts opts = {.size = sizeof opts};
    struct ghcdebug_stats retained;
    assert_ok(ghcdebug_cancel_new(&opts.cancel));
    open_graph(&opts);
    ghcdebug_cancel_trigger(opts.cancel);
    assert_fails(ghcdebug_graph_retained(graph, box, &retained), GHCDEBUG_ERR_CANCELLED, "");
    ghcdebug_cancel_reset(opts.cancel);
    assert_ok(ghcdebug_graph_retained(graph, box, &retained));
    ck_assert_int_eq(retained.count, 200001);
    close_graph();
    ghcdebug_cancel_free(opts.cancel);
}

START_TEST(a_damaged_heap_is_incomplete_and_still_adds_up)
{
    hold(items(10, nil), allocate(0xdead0000, 1));
    open_graph(NULL);
    ck_assert(!ghcdebug_graph_summary(graph)->complete);
    assert_tree((struct ghcdebug_dominators_opts){.depth = 1}, "heap*0=424 [Main.Box*1=424]");
}

static int64_t count_chosen(const struct ghcdebug_filter *filters, size_t count)
{
    struct ghcdebug_retainers_opts opts = {
        .size = sizeof opts, .filters = filters, .filter_count = count};
    struct ghcdebug_retainers *retainers;
    assert_ok(ghcdebug_graph_retainers(graph, &opts, &retainers));
    int64_t chosen = ghcdebug_retainers_total(retainers).count;
    ghcdebug_retainers_free(retainers);
    return chosen;
}

START_TEST(each_filter_chooses_and_its_inverse_chooses_the_rest)
{
    uint64_t box = hold(items(7, nil), pair(cons_info, nil, nil));
    const struct {
        struct ghcdebug_filter filter;
        int64_t count;
    } cases[] = {
        {{GHCDEBUG_FILTER_KEY, 0, "ghc-prim:GHC.Types.:", 0}, 8},
        {{GHCDEBUG_FILTER_KEY, 0, "(:)", 0}, 8},
        {{GHCDEBUG_FILTER_KEY, 0, "Cart.Item", 0}, 7},
        {{GHCDEBUG_FILTER_KEY, 0, "tem", 0}, 0},
        {{GHCDEBUG_FILTER_KEY, 0, "main:*", 0}, 1},
        {{GHCDEBUG_FILTER_MODULE, 0, "Shop.Cart", 0}, 7},
        {{GHCDEBUG_FILTER_MODULE, 0, "Shop", 0}, 0},
        {{GHCDEBUG_FILTER_MODULE, 0, "GHC.Types", 0}, 8},
        {{GHCDEBUG_FILTER_PACKAGE, 0, "shop", 0}, 7},
        {{GHCDEBUG_FILTER_PACKAGE, 0, "shop-1.2", 0}, 7},
        {{GHCDEBUG_FILTER_PACKAGE, 0, "ghc", 0}, 0},
        {{GHCDEBUG_FILTER_SIZE, 0, NULL, 24}, 9},
        {{GHCDEBUG_FILTER_ADDRESS, 0, NULL, box + 1}, 1},
    };
    open_graph(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct ghcdebug_filter filter = cases[i].filter;
        ck_assert_msg(count_chosen(&filter, 1) == cases[i].count, "case %zu", i);
        filter.inverted = true;
        ck_assert_msg(count_chosen(&filter, 1) == 16 - cases[i].count, "inverted case %zu", i);
    }
    struct ghcdebug_filter either_key[] = {cases[2].filter, cases[4].filter, cases[11].filter};
    ck_assert_int_eq(count_chosen(either_key, 2), 8);
    ck_assert_int_eq(count_chosen(either_key, 3), 1);
}

START_TEST(a_baseline_leaves_the_paths_that_grew)
{
    uint64_t list = items(10, nil), box = hold(list, nil);
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, items(1000, nil));
    struct ghcdebug_baseline *baseline;
    open_graph(NULL);
    assert_ok(ghcdebug_graph_baseline(graph, NULL, &baseline));
    close_graph();
    fake_set(fake, box, 0, items(5, list));
    open_graph(NULL);
    struct ghcdebug_retainers_opts opts = {.size = sizeof opts, .baseline = baseline};
    struct ghcdebug_retainers *grown;
    assert_ok(ghcdebug_graph_retainers(graph, &opts, &grown));
    ck_assert_uint_eq(ghcdebug_retainers_length(grown), 2);
    const struct ghcdebug_path *path = ghcdebug_retainers_path(grown, 0);
    ck_assert_str_eq(path->text, "stable pointer -> Main.Box -> (:) x 15");
    ck_assert(path->growth == 5 * 24 && path->count_growth == 5);
    ghcdebug_retainers_free(grown);
    ghcdebug_baseline_free(baseline);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_list_of_lists_has_two_spines);
    tcase_add_test(tests, a_spine_of_two_constructors_is_folded);
    tcase_add_test(tests, large_siblings_stand_alone_and_options_cut_the_tree);
    tcase_add_loop_test(tests, two_long_lists_of_the_same_items_in_memory_and_on_disk, 0, 2);
    tcase_add_loop_test(tests, a_long_list_has_its_length_however_it_ends, 0, 4);
    tcase_add_test(tests, a_failing_temporary_file_is_an_error);
    tcase_add_test(tests, cancelled_work_can_be_done_again);
    tcase_add_test(tests, a_damaged_heap_is_incomplete_and_still_adds_up);
    tcase_add_test(tests, each_filter_chooses_and_its_inverse_chooses_the_rest);
    tcase_add_test(tests, a_baseline_leaves_the_paths_that_grew);
}
