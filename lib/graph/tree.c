#include "graph/tree.h"

#include "graph/job.h"
#include "graph/links.h"
#include "graph/restore.h"

#include <ghcdebug/dominators.h>

#define SUM_WORDS 3

static const char phase[] = "adding up retained sizes";

/* Replaces each number's dominator by its place. */
static struct ghcdebug_error *assign_places(struct ghcdebug_graph *graph, struct gd_tree *tree,
                                            struct gd_column *by_number)
{
    /* First how many it dominates; once it has a place, the next free one among those. */
    GD_SCRATCH *room = gd_column_new(graph->store, graph->end);
    GD_FOCUS(room, tree->below, by_number);
    for (uint32_t number = graph->end - 1; number > 0; number--) {
        GD_TRY(gd_checkpoint(graph, phase, graph->end - number, 2 * (uint64_t)graph->end));
        uint32_t places = gd_get(room, number) + 1;
        *gd_at(room, gd_get(by_number, number)) += places;
    }
    gd_set(tree->below, 0, graph->end - 1);
    gd_set(room, 0, 1);
    for (uint32_t number = 1; number < graph->end; number++) {
        GD_TRY(
            gd_checkpoint(graph, phase, (uint64_t)graph->end + number, 2 * (uint64_t)graph->end));
        uint32_t dominator = gd_get(by_number, number), below = gd_get(room, number);
        uint32_t place = gd_get(room, dominator);
        gd_set(room, dominator, place + below + 1);
        gd_set(room, number, place + 1);
        gd_set(tree->below, place, below);
        gd_set(by_number, number, place);
    }
    return NULL;
}

/* A pass over the nodes, which threads share. */
struct pass {
    struct gd_tree *tree;
    struct gd_column *from, *to;
};

static void look_up_places(void *context, uint32_t node, uint32_t end)
{
    const struct pass pass = *(struct pass *)context;
    for (; node < end; node++)
        gd_set(pass.to, node, gd_get(pass.from, gd_get(pass.to, node)));
}

static struct ghcdebug_error *place_nodes(struct ghcdebug_graph *graph, struct gd_tree *tree)
{
    GD_SCRATCH *by_number = gd_column_new(graph->store, graph->end);
    tree->place_of = gd_column_new(graph->store, graph->end);
    tree->below = gd_column_new(graph->store, graph->end);
    GD_TRY(gd_dominate(graph, tree->place_of, by_number));
    GD_TRY(assign_places(graph, tree, by_number));
    GD_TRY(gd_each_range(graph, "placing closures", look_up_places,
                         &(struct pass){tree, by_number, tree->place_of},
                         GD_COLUMNS(by_number, tree->place_of)));
    gd_tree_save(graph, tree);
    return NULL;
}

static void put_nodes(void *context, uint32_t node, uint32_t end)
{
    const struct pass pass = *(struct pass *)context;
    for (; node < end; node++) {
        uint32_t place = gd_get(pass.tree->place_of, node);
        gd_set(pass.tree->node, place, node);
        gd_set_small(pass.to, place, gd_get_small(pass.from, node));
    }
}

static void put_links(void *context, uint32_t node, uint32_t end)
{
    const struct pass pass = *(struct pass *)context;
    for (; node < end; node++)
        gd_set_small(pass.to, gd_get(pass.tree->place_of, node), gd_get_small(pass.from, node));
}

static struct ghcdebug_error *build(struct ghcdebug_graph *graph, struct gd_tree *tree)
{
    if (!gd_tree_restore(graph, tree))
        GD_TRY(place_nodes(graph, tree));
    GD_TRY(gd_each_range(graph, "placing classes", put_nodes,
                         &(struct pass){tree, graph->class_of, tree->class},
                         GD_COLUMNS(tree->class, tree->node, tree->place_of, graph->class_of)));
    GD_FOCUS(tree->sums, tree->below, tree->class);
    struct gd_weight sum = {0};
    for (uint32_t place = 0; place <= graph->end; place += GD_PLACES_PER_SUM) {
        GD_TRY(gd_checkpoint(graph, phase, place + GD_PLACES_PER_SUM - 1, graph->end));
        gd_push64(tree->sums, sum.size);
        gd_push(tree->sums, (uint32_t)sum.count);
        sum = gd_tree_add(graph, tree, sum, place, MIN(place + GD_PLACES_PER_SUM, graph->end));
    }
    return gd_store_error(graph->store);
}

struct ghcdebug_error *gd_tree_require(struct ghcdebug_graph *graph)
{
    if (graph->tree)
        return NULL;
    struct gd_tree *tree = g_new0(struct gd_tree, 1);
    tree->node = gd_column_new(graph->store, graph->end);
    tree->class = gd_column_new_small(graph->store, graph->end, graph->classes.all->len);
    tree->sums = gd_column_new(graph->store, 0);
    struct ghcdebug_error *err = build(graph, tree);
    if (err)
        gd_tree_free(tree);
    else
        graph->tree = tree;
    return err;
}

struct ghcdebug_error *gd_tree_require_links(struct ghcdebug_graph *graph)
{
    if (graph->tree->link)
        return NULL;
    GD_TRY(gd_owners_require(graph));
    GD_SCRATCH *link = gd_column_new_small(graph->store, graph->end, gd_links_end(graph));
    GD_TRY(gd_each_range(graph, "finding containers", put_links,
                         &(struct pass){graph->tree, graph->link, link},
                         GD_COLUMNS(link, graph->tree->place_of, graph->link)));
    graph->tree->link = g_steal_pointer(&link);
    return NULL;
}

void gd_tree_free(struct gd_tree *tree)
{
    if (!tree)
        return;
    gd_column_clear(&tree->place_of);
    gd_column_clear(&tree->node);
    gd_column_clear(&tree->class);
    gd_column_clear(&tree->link);
    gd_column_clear(&tree->below);
    gd_column_clear(&tree->sums);
    g_free(tree);
}

struct gd_weight gd_tree_sum_before(const struct ghcdebug_graph *graph, uint32_t place)
{
    uint64_t at = (uint64_t)place / GD_PLACES_PER_SUM * SUM_WORDS;
    struct gd_weight sum = {.size = gd_get64(graph->tree->sums, at)};
    sum.count = gd_get(graph->tree->sums, at + 2);
    return gd_tree_add(graph, graph->tree, sum, place - place % GD_PLACES_PER_SUM, place);
}

struct ghcdebug_error *gd_tree_find(struct ghcdebug_graph *graph, uint64_t address, uint32_t *place)
{
    uint32_t node;
    GD_TRY(gd_graph_find(graph, address, &node));
    GD_TRY(gd_tree_require(graph));
    *place = gd_get(graph->tree->place_of, node);
    return NULL;
}

struct ghcdebug_error *ghcdebug_graph_retained(struct ghcdebug_graph *graph, uint64_t address,
                                               struct ghcdebug_stats *out)
{
    uint32_t place;
    GD_TRY(gd_tree_find(graph, address, &place));
    struct gd_weight retained = gd_tree_retained(graph, place);
    *out =
        (struct ghcdebug_stats){.count = (int64_t)retained.count, .size = (int64_t)retained.size};
    return gd_store_error(graph->store);
}

/* A dominator lies on every path, so the shortest is the place to look. */
struct ghcdebug_error *ghcdebug_graph_dominator(struct ghcdebug_graph *graph, uint64_t address,
                                                uint64_t *out)
{
    uint32_t place;
    GD_TRY(gd_tree_find(graph, address, &place));
    *out = 0;
    uint32_t node = gd_get(graph->tree->node, place);
    for (uint32_t parent = gd_parent(graph, node); parent && !*out;
         parent = gd_parent(graph, parent)) {
        uint32_t above = gd_get(graph->tree->place_of, parent);
        if (above < place && place < gd_tree_after(graph->tree, above) &&
            gd_class_of(graph, parent)->label != GD_UNSEEN)
            *out = gd_index_address(graph->index, parent);
    }
    return gd_store_error(graph->store);
}
