/* Dominators, paths and referrers of random heaps, against the definitions themselves: a closure
 * retains what cannot be reached without it. */
#include "fake_heap.h"
#include "graph/route.h"
#include "suite.h"

#include <ghcdebug/dominators.h>
#include <ghcdebug/retainers.h>

#define MOST_NODES 160
#define MOST_FIELDS 4
#define MEGABLOCKS 3
#define UNREACHED (-1)
#define NOBODY (-1)

enum sort {
    DATA,
    INDIRECTION,
    STATIC_DATA,
    CAF,
    WEAK, /* Its fields are the key and the value. */
};

struct node {
    enum sort sort;
    uint64_t address, weight;
    int fields[MOST_FIELDS], field_count;
    bool is_root;
};

struct model {
    struct node nodes[MOST_NODES];
    int count;
    struct fake_heap *fake;
    struct ghcdebug_heap *heap;
    struct ghcdebug_graph *graph;
    bool edge[MOST_NODES][MOST_NODES];
    bool is_root[MOST_NODES];
    int distance[MOST_NODES];
    bool retains[MOST_NODES][MOST_NODES];
};

/* Some heaps are chains, some bushy and some tangled. */
static int pick_target(GRand *random, const struct model *model, int from, int reach)
{
    if (g_rand_int_range(random, 0, 12) == 0)
        return g_rand_int_range(random, 0, model->count);
    return (from + g_rand_int_range(random, 1, reach + 1)) % model->count;
}

static int pick_data(GRand *random, const struct model *model, int from)
{
    int target = pick_target(random, model, from, 8);
    while (model->nodes[target].sort != DATA)
        target = (target + 1) % model->count;
    return target;
}

static void choose_nodes(struct model *model, GRand *random, bool plain)
{
    static const enum sort unusual[] = {INDIRECTION, STATIC_DATA, CAF, WEAK};
    int reach = 1 << g_rand_int_range(random, 0, 6), widest = g_rand_int_range(random, 2, 5);
    model->count = g_rand_int_range(random, 2, MOST_NODES);
    for (int i = 1; i < model->count && !plain; i++)
        if (g_rand_int_range(random, 0, 4) == 0)
            model->nodes[i].sort = unusual[g_rand_int_range(random, 0, G_N_ELEMENTS(unusual))];
    for (int i = 0; i < model->count; i++) {
        struct node *node = &model->nodes[i];
        bool is_data = node->sort == DATA || node->sort == STATIC_DATA;
        node->is_root = node->sort != WEAK && (i == 0 || g_rand_int_range(random, 0, 40) == 0);
        node->field_count =
            is_data ? g_rand_int_range(random, 1, widest + 1) : 1 + (node->sort == WEAK);
        for (int j = 0; j < node->field_count; j++)
            node->fields[j] =
                is_data ? pick_target(random, model, i, reach) : pick_data(random, model, i);
    }
}

static void allocate(struct model *model, struct node *node, GRand *random)
{
    static const char *const names[] = {"main:Main.A", "main:Main.B", "ghc-prim:GHC.Types.:"};
    struct fake_heap *fake = model->fake;
    size_t megablock = g_rand_int_range(random, 0, MEGABLOCKS), fields = node->field_count;
    size_t padding = g_rand_int_range(random, 0, 3);
    uint64_t constructor = fake_info(fake, GHCDEBUG_CONSTR, fields, padding,
                                     names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))], 0);
    switch (node->sort) {
    case DATA:
        node->address = fake_closure(fake, megablock, constructor, fields + padding);
        node->weight = (1 + fields + padding) * GD_WORD;
        break;
    case INDIRECTION:
        node->address =
            fake_closure(fake, megablock, fake_info(fake, GHCDEBUG_IND, 1, 0, NULL, 0), 1);
        break;
    case STATIC_DATA:
        node->address = fake_static(fake, constructor, fields + padding + 1);
        break;
    case CAF:
        node->address = fake_static(fake, fake_info(fake, GHCDEBUG_IND_STATIC, 1, 0, NULL, 0), 3);
        break;
    case WEAK:
        node->address =
            fake_closure(fake, megablock, fake_info(fake, GHCDEBUG_WEAK, 1, 4, NULL, 0), 5);
        node->weight = 6 * GD_WORD;
        break;
    }
}

static void build_heap(struct model *model, GRand *random)
{
    struct fake_heap *fake = model->fake = fake_heap_new(MEGABLOCKS);
    uint64_t nothing =
        fake_static(fake, fake_info(fake, GHCDEBUG_CONSTR_NOCAF, 0, 0, "main:Main.Nil", 0), 1);
    for (int i = 0; i < model->count; i++)
        allocate(model, &model->nodes[i], random);
    for (struct node *node = model->nodes; node < model->nodes + model->count; node++) {
        bool is_weak = node->sort == WEAK;
        for (int j = 0; j < node->field_count; j++)
            fake_set(fake, node->address, j + is_weak, model->nodes[node->fields[j]].address);
        if (is_weak) {
            fake_set(fake, node->address, 0, nothing);
            fake_set(fake, node->address, 3, nothing);
        }
        if (is_weak || node->is_root)
            fake_root(fake, is_weak ? GHCDEBUG_ROOT_WEAK : GHCDEBUG_ROOT_STABLE_POINTER,
                      node->address);
    }
}

static void search(const struct model *model, int without, int *distance)
{
    int queue[MOST_NODES], length = 0;
    for (int i = 0; i < model->count; i++) {
        distance[i] = model->is_root[i] && i != without ? 0 : UNREACHED;
        if (!distance[i])
            queue[length++] = i;
    }
    for (int next = 0; next < length; next++)
        for (int i = 0; i < model->count; i++)
            if (model->edge[queue[next]][i] && distance[i] == UNREACHED && i != without) {
                distance[i] = distance[queue[next]] + 1;
                queue[length++] = i;
            }
}

/* A weak pointer and its value hang on the key. If that is dead, the pointer is a root. */
static void solve(struct model *model)
{
    for (int i = 0; i < model->count; i++) {
        const struct node *node = &model->nodes[i];
        model->is_root[i] = node->is_root;
        if (node->sort == WEAK)
            model->edge[node->fields[0]][i] = model->edge[node->fields[0]][node->fields[1]] = true;
        for (int j = 0; j < node->field_count && node->sort != WEAK; j++)
            model->edge[i][node->fields[j]] = true;
    }
    search(model, NOBODY, model->distance);
    for (int i = 0; i < model->count; i++)
        if (model->nodes[i].sort == WEAK && model->distance[model->nodes[i].fields[0]] == UNREACHED)
            model->is_root[i] = true;
    search(model, NOBODY, model->distance);
    for (int i = 0; i < model->count; i++) {
        int distance[MOST_NODES];
        search(model, i, distance);
        for (int j = 0; j < model->count; j++)
            model->retains[i][j] = model->distance[j] != UNREACHED && distance[j] == UNREACHED;
    }
}

/* Odd seeds work on disk alone. */
static struct model *model_new(int seed, bool plain)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct model *model = g_new0(struct model, 1);
    choose_nodes(model, random, plain);
    build_heap(model, random);
    solve(model);
    model->heap = fake_open(model->fake, NULL);
    assert_ok(ghcdebug_heap_graph(model->heap, &model->graph));
    ck_assert(ghcdebug_graph_summary(model->graph)->complete);
    if (seed % 2)
        gd_store_set_budget(model->graph->store, 0);
    return model;
}

static void model_free(struct model *model)
{
    ghcdebug_graph_free(model->graph);
    ghcdebug_heap_close(model->heap);
    fake_heap_free(model->fake);
    g_free(model);
}

static bool can_ask(const struct model *model, int i)
{
    return model->distance[i] != UNREACHED && model->nodes[i].sort != INDIRECTION;
}

static struct ghcdebug_stats naive_retained(const struct model *model, int i)
{
    struct ghcdebug_stats sum = {0};
    for (int j = 0; j < model->count; j++) {
        sum.size += model->retains[i][j] ? (int64_t)model->nodes[j].weight : 0;
        sum.count += model->retains[i][j] && model->nodes[j].weight;
    }
    return sum;
}

static uint64_t naive_dominator(const struct model *model, int i)
{
    int nearest = NOBODY;
    for (int j = 0; j < model->count; j++)
        if (j != i && model->retains[j][i] &&
            (model->nodes[j].weight || model->nodes[j].sort == CAF) &&
            (nearest == NOBODY || model->retains[nearest][j]))
            nearest = j;
    return nearest == NOBODY ? 0 : model->nodes[nearest].address;
}

static void check_dominators(struct model *model)
{
    for (int i = 0; i < model->count; i++) {
        struct ghcdebug_stats retained, expected = naive_retained(model, i);
        uint64_t address = model->nodes[i].address, dominator;
        if (model->distance[i] == UNREACHED)
            assert_fails(ghcdebug_graph_retained(model->graph, address, &retained),
                         GHCDEBUG_ERR_NOT_FOUND, "no live closure");
        if (!can_ask(model, i))
            continue;
        assert_ok(ghcdebug_graph_retained(model->graph, address, &retained));
        assert_ok(ghcdebug_graph_dominator(model->graph, address, &dominator));
        ck_assert(retained.size == expected.size && retained.count == expected.count &&
                  dominator == naive_dominator(model, i));
    }
}

static void check_entry(struct model *model, const struct ghcdebug_dominator *entry)
{
    uint64_t sum = entry->size + entry->omitted;
    for (uint64_t i = 0; i < entry->child_count; i++) {
        ck_assert(!i || entry->children[i]->retained <= entry->children[i - 1]->retained);
        sum += entry->children[i]->retained;
        check_entry(model, entry->children[i]);
    }
    ck_assert_uint_eq(sum, entry->retained);
    for (int i = 0; i < model->count && entry->heads == 1; i++)
        if (model->nodes[i].address == entry->address)
            ck_assert_int_eq(entry->retained, naive_retained(model, i).size);
}

static void check_tree(struct model *model, uint64_t flags)
{
    struct ghcdebug_census *census;
    struct ghcdebug_dominators *tree;
    struct ghcdebug_dominators_opts opts = {.size = sizeof opts, .flags = flags, .min_size = 1};
    assert_ok(ghcdebug_heap_census(model->heap, NULL, &census));
    assert_ok(ghcdebug_graph_dominators(model->graph, &opts, &tree));
    const struct ghcdebug_dominator *top = ghcdebug_dominators_top(tree);
    ck_assert_int_eq(top->retained, ghcdebug_census_summary(census)->total.size);
    ck_assert_int_eq(top->retained_count, ghcdebug_census_summary(census)->total.count);
    ck_assert_uint_eq(top->omitted, 0);
    check_entry(model, top);
    ghcdebug_dominators_free(tree);
    ghcdebug_census_free(census);
}

START_TEST(retained_sizes_are_those_of_the_definition)
{
    for (int seed = _i * 50; seed < (_i + 1) * 50; seed++) {
        struct model *model = model_new(seed, seed % 5 == 0);
        check_dominators(model);
        check_tree(model, seed / 2 % 8);
        model_free(model);
    }
}

static uint64_t length_of(const struct ghcdebug_path *path)
{
    uint64_t length = 0;
    for (uint64_t i = 0; i < path->step_count; i++)
        length += path->steps[i]->count + path->steps[i]->others;
    return length;
}

START_TEST(paths_are_shortest)
{
    for (int seed = 0; seed < 20; seed++) {
        struct model *model = model_new(seed, true);
        for (int i = 0; i < model->count; i++) {
            struct ghcdebug_retainers *result;
            if (!can_ask(model, i))
                continue;
            assert_ok(ghcdebug_graph_path(model->graph, model->nodes[i].address, &result));
            ck_assert_uint_eq(length_of(ghcdebug_retainers_path(result, 0)),
                              model->distance[i] + 1);
            ghcdebug_retainers_free(result);
        }
        model_free(model);
    }
}

START_TEST(paths_add_up_to_the_census)
{
    for (int seed = 0; seed < 20; seed++) {
        struct model *model = model_new(seed, false);
        struct ghcdebug_retainers_opts opts = {
            .size = sizeof opts, .limit = MOST_NODES, .flags = _i};
        struct ghcdebug_retainers *result;
        assert_ok(ghcdebug_graph_retainers(model->graph, &opts, &result));
        struct ghcdebug_stats left = ghcdebug_graph_summary(model->graph)->total;
        const struct ghcdebug_path *path;
        for (size_t i = 0; (path = ghcdebug_retainers_path(result, i)); i++) {
            ck_assert_uint_ge(length_of(path), path->route ? 1 : path->count);
            left.count -= (int64_t)path->count;
            left.size -= (int64_t)path->size;
        }
        ck_assert(!left.count && !left.size);
        ghcdebug_retainers_free(result);
        model_free(model);
    }
}

static bool note_referrer(void *context, uint64_t address)
{
    ck_assert(g_hash_table_add(context, (void *)address));
    return true;
}

static bool refers(const struct model *model, int from, int to)
{
    for (int i = 0; i < model->count; i++)
        if (model->edge[from][i] &&
            (i == to || (model->nodes[i].sort == INDIRECTION && model->edge[i][to])))
            return can_ask(model, from);
    return false;
}

START_TEST(referrers_are_all_there)
{
    for (int seed = 0; seed < 20; seed++) {
        struct model *model = model_new(seed, false);
        for (int to = 0; to < model->count; to++) {
            g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
            if (!can_ask(model, to))
                continue;
            assert_ok(ghcdebug_graph_referrers(model->graph, model->nodes[to].address,
                                               note_referrer, found));
            int wrong = 0;
            for (int from = 0; from < model->count; from++)
                wrong += refers(model, from, to) !=
                         g_hash_table_contains(found, (void *)model->nodes[from].address);
            ck_assert_int_eq(wrong, 0);
        }
        model_free(model);
    }
}

static int index_of(const struct model *model, uint32_t node)
{
    for (int i = 0; i < model->count; i++)
        if (model->nodes[i].address == gd_index_address(model->graph->index, node))
            return i;
    ck_abort_msg("no such closure");
}

static void check_owner(struct model *model, int i)
{
    uint32_t node = gd_index_node(model->graph->index, model->nodes[i].address);
    uint32_t owner = gd_owner(model->graph, node);
    const struct gd_link *link = gd_link_of(model->graph, node);
    if (!owner) {
        ck_assert(model->is_root[i] || model->nodes[i].sort == CAF);
        return;
    }
    const struct node *from = &model->nodes[index_of(model, owner)];
    ck_assert(from->sort == INDIRECTION || refers(model, (int)(from - model->nodes), i));
    if (link->via == GD_VIA_FIELD) {
        int target = from->fields[link->pointer];
        bool passes = model->nodes[target].sort == INDIRECTION;
        ck_assert_int_eq(passes ? model->nodes[target].fields[0] : target, i);
    }
    for (int steps = 0; owner; owner = gd_owner(model->graph, owner))
        ck_assert_int_lt(steps++, model->count);
}

START_TEST(routes_are_made_of_real_edges)
{
    for (int seed = 0; seed < 40; seed++) {
        struct model *model = model_new(seed, false);
        struct ghcdebug_retainers *store = gd_retainers_new();
        for (int i = 0; i < model->count; i++) {
            uint32_t node = gd_index_node(model->graph->index, model->nodes[i].address);
            if (!can_ask(model, i))
                continue;
            struct ghcdebug_path *path;
            assert_ok(gd_graph_add_path(model->graph, node, store, &path));
            check_owner(model, i);
        }
        ghcdebug_retainers_free(store);
        model_free(model);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, retained_sizes_are_those_of_the_definition, 0, 2);
    tcase_add_test(tests, paths_are_shortest);
    tcase_add_loop_test(tests, paths_add_up_to_the_census, 0, GHCDEBUG_RETAINERS_RAW + 1);
    tcase_add_test(tests, routes_are_made_of_real_edges);
    tcase_add_test(tests, referrers_are_all_there);
}
