/* The shapes of many nodes. */
#include "graph/shapes.h"

void gd_shaping_init(struct gd_shaping *shaping, struct ghcdebug_graph *graph, bool by_route)
{
    *shaping = (struct gd_shaping){
        .graph = graph,
        .by_route = by_route,
        .before = by_route ? graph->owner : graph->parent,
        .kind = by_route ? graph->link : graph->class_of,
        .turns = g_new0(struct gd_turn, GD_TURNS),
        .shapes = gd_shapes_new(graph),
        .shape_of = gd_column_new_small(graph->store, graph->end, 0),
        .stack = gd_column_new(graph->store, 0),
    };
}

void gd_shaping_deinit(struct gd_shaping *shaping)
{
    gd_column_clear(&shaping->shapes);
    gd_column_clear(&shaping->shape_of);
    gd_column_clear(&shaping->stack);
    g_free(shaping->turns);
}

uint32_t gd_shaping_learn(struct gd_shaping *shaping, struct gd_turn *turn, uint32_t shape,
                          uint32_t node)
{
    *turn = (struct gd_turn){shape, gd_get_small(shaping->kind, node),
                             (shaping->by_route ? gd_shapes_follow : gd_shapes_extend)(
                                 shaping->graph, shaping->shapes, shape, node)};
    return turn->to;
}

/* To a node whose shape is known, or past a root, and down again. */
struct ghcdebug_error *gd_shaping_climb(struct gd_shaping *shaping, uint32_t node, uint32_t *out)
{
    struct gd_column *stack = shaping->stack;
    for (; node && !gd_get_small(shaping->shape_of, node);
         node = gd_before(shaping->before, node)) {
        GD_TRY(gd_checkpoint(shaping->graph, "following a long path", stack->length, 0));
        gd_push(stack, node);
    }
    *out = node ? gd_get_small(shaping->shape_of, node) : GD_EMPTY_SHAPE;
    while (stack->length) {
        GD_TRY(gd_checkpoint(shaping->graph, "following a long path", stack->length, 0));
        *out = gd_shaping_step(shaping, *out, gd_pop(stack));
    }
    return NULL;
}

/* From the end up. `tail` is the hash so far, at the latest point where it could begin. */
uint64_t gd_shape_tail(const struct gd_shaping *shaping, uint32_t shape)
{
    struct ghcdebug_graph *graph = shaping->graph;
    uint64_t hash = 0, tail = 0;
    bool wants_record = true;
    for (uint32_t at = shape; at > GD_EMPTY_SHAPE;
         at = gd_shape_get(shaping->shapes, at, GD_SHAPE_BEFORE)) {
        const struct gd_link *link =
            gd_link(graph, gd_shape_get(shaping->shapes, at, GD_SHAPE_LABEL));
        bool is_container = link->inside.type && link->inside.type->kind != GD_KIND_CELL;
        if (is_container || at == shape) {
            tail = hash = gd_hash_mix(hash, gd_link_value_hash(graph, link));
            wants_record = true;
        }
        if (link->via == GD_VIA_KEY)
            hash = gd_hash_mix(hash, link->via);
        if (link->via != GD_VIA_FIELD || !gd_label(graph, link->from)->is_record)
            continue;
        hash = gd_hash_mix(hash, gd_label(graph, link->from)->hash + link->pointer);
        tail = wants_record ? hash : tail;
        wants_record = false;
    }
    return tail;
}
