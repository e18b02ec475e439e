/* Which route is chosen, how it reads, and how routes are compared. */
#include "fake_heap.h"
#include "graph/route.h"
#include "suite.h"

#include <ghcdebug/dominators.h>

static struct fake_heap *fake;
static struct ghcdebug_heap *heap;
static struct ghcdebug_graph *graph;
static uint64_t nil, cons, item, env, tree_node, function, thunk, cell;

static uint64_t constructor(const char *key, uint32_t pointers)
{
    return fake_info(fake, GHCDEBUG_CONSTR, pointers, 0, key, 0);
}

static void set_up(void)
{
    fake = fake_heap_new(1);
    nil = fake_static(fake,
                      fake_info(fake, GHCDEBUG_CONSTR_NOCAF, 0, 0, "ghc-prim:GHC.Types.[]", 0), 1);
    cons = constructor("ghc-prim:GHC.Types.:", 2);
    env = constructor("main:Main.Env", 2);
    tree_node = constructor("main:Main.Node", 2);
    item = fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 1, "main:Main.Item", 0);
    function = fake_info(fake, GHCDEBUG_FUN_2_0, 2, 0, NULL, 0);
    thunk = fake_info(fake, GHCDEBUG_THUNK_1_0, 1, 0, NULL, 0);
    cell = fake_info(fake, GHCDEBUG_MUT_VAR_CLEAN, 1, 0, NULL, 0);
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

static void open_graph(void)
{
    close_graph();
    heap = fake_open(fake, NULL);
    assert_ok(ghcdebug_heap_graph(heap, &graph));
}

static uint64_t pair(uint64_t info, uint64_t first, uint64_t second)
{
    uint64_t closure = fake_closure(fake, 0, info, 2);
    fake_set(fake, closure, 0, first);
    fake_set(fake, closure, 1, second);
    return closure;
}

static uint64_t in_cell(uint64_t value)
{
    uint64_t closure = fake_closure(fake, 0, cell, 1);
    fake_set(fake, closure, 0, value);
    return closure;
}

static uint64_t new_item(void)
{
    return fake_closure(fake, 0, item, 1);
}

static uint64_t items(int count, uint64_t rest)
{
    for (int i = 0; i < count; i++)
        rest = pair(cons, new_item(), rest);
    return rest;
}

static uint64_t root(uint64_t closure)
{
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, closure);
    return closure;
}

/* The made-up code has no name, but an address. */
static void assert_route(const struct ghcdebug_path *path, const char *pattern)
{
    ck_assert_msg(g_pattern_match_simple(pattern, path->route->text), "%s", path->route->text);
}

static void assert_only_route(const char *key, const char *pattern)
{
    struct ghcdebug_filter filter = {.kind = GHCDEBUG_FILTER_KEY, .text = key};
    struct ghcdebug_retainers_opts opts = {
        .size = sizeof opts, .filters = &filter, .filter_count = 1};
    struct ghcdebug_retainers *retainers;
    assert_ok(ghcdebug_graph_retainers(graph, &opts, &retainers));
    assert_route(ghcdebug_retainers_path(retainers, 0), pattern);
    ck_assert_uint_eq(ghcdebug_retainers_length(retainers), 1);
    ghcdebug_retainers_free(retainers);
}

START_TEST(a_record_is_preferred_to_a_shorter_way_through_code)
{
    uint64_t state = in_cell(items(10, nil));
    root(pair(function, state, pair(function, nil, pair(env, nil, state))));
    open_graph();
    assert_only_route("Item", "stable pointer -> function 0x* x 2 -> Main.Env (pointer 2) -> IORef "
                              "-> list of 10 -> element -> Main.Item x 10");
}

START_TEST(data_with_two_owners_goes_wholly_to_one)
{
    uint64_t first = nil, second = nil, all[50];
    for (int i = 0; i < 50; i++)
        first = pair(cons, all[i] = new_item(), first);
    for (int i = 49; i >= 0; i--)
        second = pair(cons, all[i], second);
    root(pair(env, first, second));
    open_graph();
    assert_only_route("Item", "* (pointer 1) -> list of 50 -> element -> Main.Item x 50");
}

static uint64_t rose_tree(int depth)
{
    uint64_t children = nil;
    for (int i = 0; depth && i < 2; i++)
        children = pair(cons, rose_tree(depth - 1), children);
    return pair(tree_node, children, new_item());
}

START_TEST(a_recursive_type_of_the_program_is_one_step_and_one_entry)
{
    root(rose_tree(6));
    open_graph();
    assert_only_route("Item", "stable pointer -> Main.Node (pointer 2), nested x 127, with 126 "
                              "other closures between -> Main.Item x 127");
    struct ghcdebug_dominators *tree;
    assert_ok(ghcdebug_graph_dominators(graph, NULL, &tree));
    const struct ghcdebug_dominator *nodes = ghcdebug_dominators_top(tree)->children[0];
    ck_assert_uint_eq(nodes->child_count, 1);
    ck_assert_str_eq(nodes->children[0]->text, "pointer 2: Main.Item x 127");
    ghcdebug_dominators_free(tree);
}

START_TEST(the_thunk_that_keeps_older_records_is_named)
{
    uint64_t state = pair(env, nil, new_item());
    for (int i = 0; i < 20; i++)
        state = pair(env, pair(thunk, 0, state), nil);
    root(state);
    open_graph();
    assert_only_route("Item", "stable pointer -> Main.Env (pointer 1) -> thunk 0x* x 20 -> "
                              "Main.Env (pointer 2) -> Main.Item");
}

START_TEST(a_weak_value_and_a_finalizer_say_so)
{
    uint64_t key = root(_i ? in_cell(nil) : pair(env, nil, nil));
    uint64_t weak = fake_closure(fake, 0, fake_info(fake, GHCDEBUG_WEAK, 1, 4, NULL, 0), 5);
    const uint64_t fields[] = {nil, key, new_item(), pair(function, nil, nil)};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        fake_set(fake, weak, i, fields[i]);
    fake_root(fake, GHCDEBUG_ROOT_WEAK, weak);
    open_graph();
    assert_only_route("Item", "stable pointer -> * -> by a weak pointer -> Main.Item");
    assert_only_route("FUN_2_0", "stable pointer -> * -> finalizer -> function 0x*");
}

START_TEST(a_route_begins_at_a_caf_and_names_the_code_that_uses_it)
{
    uint64_t caf = fake_static(fake, fake_info(fake, GHCDEBUG_IND_STATIC, 1, 0, NULL, 0), 3);
    fake_set(fake, caf, 0, new_item());
    root(pair(fake_info(fake, GHCDEBUG_FUN_2_0, 2, 0, NULL, caf), nil, nil));
    open_graph();
    assert_only_route("Item", "CAF 0x*, used by function 0x* -> Main.Item");
}

START_TEST(a_root_that_was_a_thunk_is_like_any_other)
{
    root(pair(fake_info(fake, GHCDEBUG_IND, 1, 0, NULL, 0), new_item(), 0));
    open_graph();
    assert_only_route("Item", "stable pointer -> Main.Item");
    ck_assert_int_eq(gd_link_of(graph, 1)->via, GD_VIA_NOTHING);
    ck_assert_int_eq(gd_link_of(graph, 2)->via, GD_VIA_NOTHING);
}

START_TEST(data_that_a_new_thunk_leads_to_has_not_grown)
{
    uint64_t list = items(100, nil), state = in_cell(list);
    root(pair(env, state, nil));
    struct ghcdebug_baseline *baseline;
    open_graph();
    assert_ok(ghcdebug_graph_baseline(graph, NULL, &baseline));
    close_graph();
    fake_set(fake, state, 0, pair(thunk, 0, items(10, list)));
    open_graph();
    struct ghcdebug_retainers_opts opts = {.size = sizeof opts, .baseline = baseline};
    struct ghcdebug_retainers *grown;
    assert_ok(ghcdebug_graph_retainers(graph, &opts, &grown));
    const struct ghcdebug_path *path = ghcdebug_retainers_path(grown, 0);
    assert_route(path, "* -> IORef -> thunk 0x* -> list of 110");
    ck_assert(path->growth == 10 * 24 && path->count_growth == 10);
    ghcdebug_retainers_free(grown);
    ghcdebug_baseline_free(baseline);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_record_is_preferred_to_a_shorter_way_through_code);
    tcase_add_test(tests, data_with_two_owners_goes_wholly_to_one);
    tcase_add_test(tests, a_recursive_type_of_the_program_is_one_step_and_one_entry);
    tcase_add_test(tests, the_thunk_that_keeps_older_records_is_named);
    tcase_add_loop_test(tests, a_weak_value_and_a_finalizer_say_so, 0, 2);
    tcase_add_test(tests, a_route_begins_at_a_caf_and_names_the_code_that_uses_it);
    tcase_add_test(tests, a_root_that_was_a_thunk_is_like_any_other);
    tcase_add_test(tests, data_that_a_new_thunk_leads_to_has_not_grown);
}
