/* Random object graphs: the walk must agree with a naive count, however it gets there. */
#include "base/memory.h"
#include "fake_heap.h"
#include "heap/parts.h"
#include "suite.h"
#include "walk/walk.h"

#define KINDS 5 /* A node of kind k has k fields. */
#define NONE UINT32_MAX

enum form {
    CONSTRUCTOR,
    INDIRECTION,
    STATIC,
    WEAK
};
enum {
    WEAK_KEY = 1,
    WEAK_VALUE = 2,
    WEAK_FINALIZER = 3
};

struct node {
    uint64_t address;
    enum form form;
    uint32_t kind;
    uint32_t fields[KINDS];
    bool live;
};

struct graph {
    struct fake_heap *fake;
    struct node *nodes;
    uint32_t count;
    uint64_t nil;
    GArray *roots;
};

static const char *const names[KINDS] = {"t:T.K0", "t:T.K1", "t:T.K2", "t:T.K3", "t:T.K4"};

/* Mostly near neighbours, as in a real heap, or else anywhere. A chain is one scattered list. */
static void choose_fields(struct graph *graph, GRand *random, uint32_t i, bool chain)
{
    struct node *node = &graph->nodes[i];
    int roll = chain ? 99 : g_rand_int_range(random, 0, 100);
    node->form = roll < 5 && i + 1 < graph->count ? INDIRECTION
                 : roll < 8                       ? STATIC
                 : roll < 10                      ? WEAK
                                                  : CONSTRUCTOR;
    node->kind = node->form == INDIRECTION || chain ? 1
                 : node->form == WEAK               ? 4
                                                    : (uint32_t)g_rand_int_range(random, 0, KINDS);
    for (uint32_t f = 0; f < node->kind; f++) {
        uint32_t far = (uint32_t)g_rand_int_range(random, 0, (int)graph->count);
        node->fields[f] = chain || node->form == INDIRECTION ? i + 1
                          : g_rand_boolean(random)           ? far
                                                             : (i + far % 50) % graph->count;
        if (node->fields[f] == graph->count ||
            (!chain && node->form != INDIRECTION && far % 4 == 0))
            node->fields[f] = NONE;
    }
    if (node->form == WEAK)
        node->fields[0] = NONE;
}

static struct graph make_graph(guint32 seed, uint32_t count, size_t megablocks, bool chain)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct graph graph = {fake_heap_new(megablocks), g_new0(struct node, count), count, 0,
                          g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    struct fake_heap *fake = graph.fake;
    uint64_t infos[KINDS], indirection = fake_info(fake, GHCDEBUG_IND, 1, 0, NULL, 0);
    uint64_t weak = fake_info(fake, GHCDEBUG_WEAK, 1, 4, NULL, 0);
    for (uint32_t k = 0; k < KINDS; k++)
        infos[k] = fake_info(fake, GHCDEBUG_CONSTR, k, 1, names[k], 0);
    graph.nil = fake_static(fake, fake_info(fake, GHCDEBUG_CONSTR_NOCAF, 0, 0, "t:T.Nil", 0), 1);

    for (uint32_t i = 0; i < count; i++) {
        struct node *node = &graph.nodes[i];
        choose_fields(&graph, random, i, chain);
        uint64_t info = node->form == INDIRECTION ? indirection
                        : node->form == WEAK      ? weak
                                                  : infos[node->kind];
        size_t place = chain || i % 3 == 0 ? (size_t)g_rand_int_range(random, 0, (int)megablocks)
                                           : i * megablocks / count;
        node->address = node->form == STATIC ? fake_static(fake, info, node->kind + 1)
                                             : fake_closure(fake, place, info, node->kind + 1);
    }
    for (const struct node *node = graph.nodes; node < graph.nodes + count; node++) {
        for (uint32_t f = 0; f < node->kind; f++)
            fake_set(fake, node->address, f,
                     (node->fields[f] == NONE ? graph.nil : graph.nodes[node->fields[f]].address) +
                         f);
    }
    for (uint32_t i = 0; i < count; i += chain ? count : 1 + count / 20) {
        g_array_append_val(graph.roots, i);
        fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, graph.nodes[i].address);
    }
    return graph;
}

static void mark_from(struct graph *graph, uint32_t start)
{
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_val(stack, start);
    while (stack->len) {
        uint32_t i = g_array_index(stack, uint32_t, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (i == NONE || graph->nodes[i].live)
            continue;
        graph->nodes[i].live = true;
        if (graph->nodes[i].form != WEAK)
            g_array_append_vals(stack, graph->nodes[i].fields, graph->nodes[i].kind);
    }
}

static bool key_lives(const struct graph *graph, uint32_t key)
{
    while (key != NONE && graph->nodes[key].form == INDIRECTION)
        key = graph->nodes[key].fields[0];
    return key == NONE || graph->nodes[key].form == STATIC || graph->nodes[key].live;
}

/* One round judges all the keys first, and marks afterwards. */
static bool settle_weaks(struct graph *graph, bool *settled, bool last)
{
    g_autoptr(GArray) reached = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        if (node->form != WEAK || !node->live || settled[i])
            continue;
        if (key_lives(graph, node->fields[WEAK_KEY]))
            g_array_append_vals(reached, &node->fields[WEAK_KEY], 3);
        else if (last)
            g_array_append_val(reached, node->fields[WEAK_FINALIZER]);
        settled[i] = last || key_lives(graph, node->fields[WEAK_KEY]);
    }
    for (guint i = 0; i < reached->len; i++)
        mark_from(graph, g_array_index(reached, uint32_t, i));
    return reached->len > 0;
}

static void mark_naively(struct graph *graph)
{
    g_autofree bool *settled = g_new0(bool, graph->count);
    for (guint i = 0; i < graph->roots->len; i++)
        mark_from(graph, g_array_index(graph->roots, uint32_t, i));
    while (settle_weaks(graph, settled, false))
        ;
    while (settle_weaks(graph, settled, true))
        ;
}

static void free_graph(struct graph *graph)
{
    fake_heap_free(graph->fake);
    g_free(graph->nodes);
    g_array_unref(graph->roots);
}

static const char *key_of(const struct graph *graph, uint32_t i)
{
    while (i != NONE && graph->nodes[i].form == INDIRECTION)
        i = graph->nodes[i].fields[0];
    return i == NONE                      ? "t:T.Nil"
           : graph->nodes[i].form == WEAK ? "WEAK"
                                          : names[graph->nodes[i].kind];
}

static struct ghcdebug_census *count_naively(const struct graph *graph, bool two_level)
{
    struct ghcdebug_census *census = ghcdebug_census_new();
    for (uint32_t i = 0; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        if (!node->live || node->form == INDIRECTION || node->form == STATIC)
            continue;
        g_autoptr(GString) key = g_string_new(key_of(graph, i));
        for (uint32_t f = 0; two_level && f < node->kind; f++) {
            if (node->form != WEAK || (f != WEAK_KEY && f != WEAK_VALUE))
                g_string_append_printf(key, "%c%s", f ? ',' : '[', key_of(graph, node->fields[f]));
        }
        if (two_level)
            g_string_append(key, node->kind ? "]" : "[]");
        ghcdebug_census_add(census, key->str, ghcdebug_stats_of((node->kind + 2) * GD_WORD));
    }
    return census;
}

static void assert_census(const struct graph *graph, struct ghcdebug_heap *heap,
                          enum ghcdebug_by by)
{
    struct ghcdebug_census *ours, *naive = count_naively(graph, by == GHCDEBUG_BY_TWO_LEVEL);
    assert_ok(ghcdebug_heap_census(
        heap, &(struct ghcdebug_census_opts){.size = sizeof(struct ghcdebug_census_opts), .by = by},
        &ours));
    ck_assert(ghcdebug_census_summary(ours)->complete);
    ck_assert_uint_gt(ghcdebug_census_length(naive), 0);
    ghcdebug_census_subtract(ours, naive);
    const struct ghcdebug_entry *wrong = ghcdebug_census_entry(ours, 0);
    ck_assert_msg(!wrong, "%s is off by %ld", wrong ? wrong->key : "",
                  wrong ? (long)wrong->stats.count : 0);
    ghcdebug_census_free(ours);
    ghcdebug_census_free(naive);
}

/* The ways in which a heap may be read. */
static const struct {
    uint64_t threads, memory_limit, walk_bytes, round_trip_ns;
    bool slow_reads;
} settings[] = {
    {.threads = 1},
    {.threads = 2, .slow_reads = true},
    {.threads = 7},
    {.threads = 1, .memory_limit = 32 * GD_MIB, .walk_bytes = 64 * GD_KIB},
    {.threads = 5, .walk_bytes = 256 * GD_KIB, .slow_reads = true},
    {.threads = 3, .round_trip_ns = 20000000, .slow_reads = true},
};
#define SETTINGS ((int)G_N_ELEMENTS(settings))

static struct ghcdebug_heap *open_with(const struct graph *graph, int setting)
{
    struct ghcdebug_target_opts opts = {.size = sizeof opts,
                                        .threads = settings[setting].threads,
                                        .memory_limit = settings[setting].memory_limit};
    struct gd_source *source = fake_source(graph->fake, &opts);
    source->cheap_reads = source->concurrent_reads = !settings[setting].slow_reads;
    source->round_trip_ns = settings[setting].round_trip_ns;
    struct ghcdebug_heap *heap;
    assert_ok(gd_heap_open(source, &heap));
    /* Far below any limit that a caller can set, so that a small heap has its bitmaps paged. */
    if (settings[setting].walk_bytes)
        heap->walk_bytes = settings[setting].walk_bytes;
    return heap;
}

START_TEST(census_equals_a_naive_count)
{
    const uint32_t counts[] = {30, 3000, 120000};
    const size_t megablocks[] = {1, 9, 90};
    int size = _i / SETTINGS % 3;
    struct graph graph = make_graph((guint32)_i, counts[size], megablocks[size], false);
    mark_naively(&graph);
    struct ghcdebug_heap *heap = open_with(&graph, _i % SETTINGS);
    assert_census(&graph, heap, GHCDEBUG_BY_CLOSURE_TYPE);
    assert_census(&graph, heap, GHCDEBUG_BY_TWO_LEVEL);
    ghcdebug_heap_close(heap);
    free_graph(&graph);
}

START_TEST(live_set_is_what_was_reached)
{
    struct graph graph = make_graph(77, 50000, 90, false);
    mark_naively(&graph);
    struct ghcdebug_heap *heap = open_with(&graph, _i);
    struct gd_walk_result result;
    assert_ok(gd_walk(heap, NULL, NULL, NULL, &result));
    g_autofree uint64_t *bits = g_new(uint64_t, 90 * GD_LIVE_WORDS);
    for (uint32_t window = 0; window < 90; window++)
        assert_ok(gd_live_window(result.live, window, bits + window * GD_LIVE_WORDS));
    size_t wrong = 0, live_statics = 1, statics;
    for (const struct node *node = graph.nodes; node < graph.nodes + graph.count; node++) {
        if (node->form == STATIC)
            live_statics += node->live;
        else
            wrong += gd_bit(bits, (node->address - FAKE_HEAP_BASE) / GD_WORD) != node->live;
    }
    gd_live_statics(result.live, &statics);
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(statics, live_statics);
    gd_walk_result_clear(&result);
    ghcdebug_heap_close(heap);
    free_graph(&graph);
}

static const struct gd_source_ops *fake_ops;
static _Atomic uint64_t bytes_read, reads_left;

static struct ghcdebug_error *read_and_count(struct gd_source *source, struct gd_read *reads,
                                             size_t count)
{
    if (--reads_left == 0)
        return gd_error(GHCDEBUG_ERR_ENDED, "the program has ended");
    for (size_t i = 0; i < count; i++)
        bytes_read += reads[i].size;
    return fake_ops->read(source, reads, count);
}

static void watch_reads(struct ghcdebug_heap *heap, uint64_t failing_read)
{
    static struct gd_source_ops ops;
    fake_ops = heap->source->ops;
    ops = *fake_ops;
    ops.read = read_and_count;
    heap->source->ops = &ops;
    bytes_read = 0;
    reads_left = failing_read;
}

/* A window for each hop would be 300 GB. The bound is loose, because a faster machine reads more
 * before it decides to copy the heap. */
START_TEST(scattered_list_is_read_a_few_times)
{
    struct graph graph = make_graph(5, 300000, 90, true);
    mark_naively(&graph);
    struct ghcdebug_heap *heap = open_with(&graph, _i);
    watch_reads(heap, 0);
    assert_census(&graph, heap, GHCDEBUG_BY_CLOSURE_TYPE);
    ck_assert_uint_lt(bytes_read, 15000 * GD_MIB);
    ghcdebug_heap_close(heap);
    free_graph(&graph);
}

static void pin_every_third_block(struct ghcdebug_heap *heap)
{
    for (uint32_t window = 0; window < heap->blocks.window_count; window++) {
        for (uint64_t block = window % 3; block < GD_BLOCKS_PER_MEGABLOCK; block += 3)
            gd_set_bit(heap->blocks.windows[window].pinned, block);
    }
}

/* The runtime puts no pointers there, but the order of the walk must not decide what is live. */
START_TEST(pinned_blocks_may_hold_anything)
{
    struct graph graph = make_graph((guint32)_i, 60000, 40, false);
    mark_naively(&graph);
    struct ghcdebug_heap *heap = open_with(&graph, _i);
    pin_every_third_block(heap);
    assert_census(&graph, heap, GHCDEBUG_BY_CLOSURE_TYPE);
    assert_census(&graph, heap, GHCDEBUG_BY_CLOSURE_TYPE);
    ghcdebug_heap_close(heap);
    free_graph(&graph);
}

static int64_t count_of(struct ghcdebug_heap *heap, enum ghcdebug_by by, const char *key)
{
    struct ghcdebug_census *census;
    struct ghcdebug_census_opts opts = {.size = sizeof opts, .by = by};
    assert_ok(ghcdebug_heap_census(heap, &opts, &census));
    ck_assert(ghcdebug_census_summary(census)->complete);
    const struct ghcdebug_entry *entry = ghcdebug_census_find(census, key);
    int64_t count = entry ? entry->stats.count : 0;
    ghcdebug_census_free(census);
    return count;
}

START_TEST(a_large_pinned_array_is_not_read)
{
    const size_t megablocks = 20, words = 100000;
    struct fake_heap *fake = fake_heap_new(1 + megablocks);
    uint64_t bytes = fake_info(fake, GHCDEBUG_ARR_WORDS, 0, 0, NULL, 0);
    uint64_t box = fake_info(fake, GHCDEBUG_CONSTR, 1, 0, "t:T.Box", 0);
    for (size_t i = 1; i <= megablocks; i++) {
        uint64_t array = fake_closure(fake, i, bytes, 1 + words),
                 owner = fake_closure(fake, 0, box, 1);
        fake_set(fake, array, 0, words * GD_WORD);
        fake_set(fake, owner, 0, array);
        fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, owner);
    }
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    for (size_t i = 1; i <= megablocks; i++)
        memset(heap->blocks.windows[i].pinned, 0xff, sizeof heap->blocks.windows[i].pinned);
    watch_reads(heap, 0);
    ck_assert_int_eq(count_of(heap, GHCDEBUG_BY_CLOSURE_TYPE, "ARR_WORDS"), megablocks);
    ck_assert_int_eq(count_of(heap, GHCDEBUG_BY_TWO_LEVEL, "t:T.Box[ARR_WORDS]"), megablocks);
    ck_assert_uint_lt(bytes_read, 3 * GD_MIB);
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}

/* A round for each link would be 5 * 10^9 steps, far past the suite's timeout. */
START_TEST(a_chain_of_weak_pointers_lives_as_far_as_its_first_gap)
{
    const int64_t links = 100000, after_gap = 100;
    struct fake_heap *fake = fake_heap_new(9);
    uint64_t key_info = fake_info(fake, GHCDEBUG_CONSTR, 0, 1, "t:T.Key", 0);
    uint64_t weak_info = fake_info(fake, GHCDEBUG_WEAK, 1, 4, NULL, 0);
    uint64_t nil = fake_static(fake, fake_info(fake, GHCDEBUG_CONSTR_NOCAF, 0, 0, "t:T.Nil", 0), 1);
    uint64_t key = fake_closure(fake, 0, key_info, 1);
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, key);
    for (int64_t i = 0; i < links + after_gap; i++) {
        uint64_t weak = fake_closure(fake, (size_t)i % 9, weak_info, 5);
        fake_set(fake, weak, 0, nil);
        fake_set(fake, weak, WEAK_KEY, i == links ? fake_closure(fake, 0, key_info, 1) : key);
        key = fake_closure(fake, (size_t)i % 7, key_info, 1);
        fake_set(fake, weak, WEAK_VALUE, key);
        fake_set(fake, weak, WEAK_FINALIZER, nil);
        fake_root(fake, GHCDEBUG_ROOT_WEAK, weak);
    }
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    ck_assert_int_eq(count_of(heap, GHCDEBUG_BY_CLOSURE_TYPE, "t:T.Key"), 1 + links);
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}

START_TEST(a_failed_read_fails_the_census_wherever_it_comes)
{
    struct graph graph = make_graph(9, 3000, 9, false);
    uint64_t failing_read = 1;
    for (bool failed = true; failed; failing_read++) {
        struct ghcdebug_heap *heap = open_with(&graph, 2);
        struct ghcdebug_census *census = NULL;
        watch_reads(heap, failing_read);
        struct ghcdebug_error *err = ghcdebug_heap_census(heap, NULL, &census);
        failed = (int64_t)reads_left <= 0;
        ck_assert_int_eq(ghcdebug_error_code(err), failed ? GHCDEBUG_ERR_ENDED : GHCDEBUG_OK);
        ghcdebug_error_free(err);
        ghcdebug_census_free(census);
        ghcdebug_heap_close(heap);
    }
    ck_assert_uint_gt(failing_read, 9);
    free_graph(&graph);
}

static struct ghcdebug_error *cancel_walk(void *cancel, const struct ghcdebug_visit *visit)
{
    (void)visit;
    ghcdebug_cancel_trigger(cancel);
    return NULL;
}

START_TEST(a_walk_can_be_cancelled)
{
    struct graph graph = make_graph(9, 3000, 9, false);
    struct ghcdebug_target_opts opts = {.size = sizeof opts};
    assert_ok(ghcdebug_cancel_new(&opts.cancel));
    struct ghcdebug_heap *heap = fake_open(graph.fake, &opts);
    assert_fails(ghcdebug_walk(heap, NULL, cancel_walk, opts.cancel), GHCDEBUG_ERR_CANCELLED,
                 "cancelled");
    ghcdebug_cancel_reset(opts.cancel);
    mark_naively(&graph);
    assert_census(&graph, heap, GHCDEBUG_BY_CLOSURE_TYPE);
    ghcdebug_heap_close(heap);
    free_graph(&graph);
    ghcdebug_cancel_free(opts.cancel);
}

START_TEST(a_busy_program_keeps_its_cores_unless_threads_are_given)
{
    struct fake_heap *fake = fake_heap_new(1);
    struct ghcdebug_target_opts opts = {.size = sizeof opts, .threads = _i ? 3 : 0};
    struct gd_source *source = fake_source(fake, &opts);
    struct ghcdebug_heap *heap;
    source->busy_cores = g_get_num_processors();
    assert_ok(gd_heap_open(source, &heap));
    ck_assert_uint_eq(gd_heap_workers(heap), _i ? 3 : 1);
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_busy_program_keeps_its_cores_unless_threads_are_given, 0, 2);
    tcase_add_loop_test(tests, census_equals_a_naive_count, 0, 3 * SETTINGS);
    tcase_add_loop_test(tests, live_set_is_what_was_reached, 2, 5);
    tcase_add_loop_test(tests, scattered_list_is_read_a_few_times, 0, SETTINGS);
    tcase_add_loop_test(tests, pinned_blocks_may_hold_anything, 0, SETTINGS);
    tcase_add_test(tests, a_large_pinned_array_is_not_read);
    tcase_add_test(tests, a_chain_of_weak_pointers_lives_as_far_as_its_first_gap);
    tcase_add_test(tests, a_failed_read_fails_the_census_wherever_it_comes);
    tcase_add_test(tests, a_walk_can_be_cancelled);
}
