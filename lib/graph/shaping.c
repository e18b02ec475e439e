/* The shapes of many nodes. */
#include "graph/shapes.h"

void gd_shaping_init(struct gd_shaping *shaping, struct ghcdebug_graph *graph, bool by_route)
{
    *shaping = (struct gd_shaping){
        .graph = graph,
        .by_route = by_route,
        .before = by_route ? graph->owner : graph->parent,
        .shapes = gd_shapes_new(graph),
        .shape_of = gd_column_new(graph->store, graph->end),
        .stack = gd_column_new(graph->store, 0),
    };
}

void gd_shaping_deinit(struct gd_shaping *shaping)
{
    gd_column_clear(&shaping->shapes);
    gd_column_clear(&shaping->shape_of);
    gd_column_clear(&shaping->stack);
}

void gd_shaping_focus(struct gd_shaping *shaping, struct gd_column *first, struct gd_column *second)
{
    struct ghcdebug_graph *graph = shaping->graph;
    GD_FOCUS(first, shaping->shapes, second, shaping->shape_of, shaping->before,
             shaping->by_route ? graph->link : graph->class_of, shaping->stack);
}

/* Climbs to a node whose shape is known, or past a root, and comes down again. */
uint32_t gd_shaping_find(struct gd_shaping *shaping, uint32_t node)
{
    struct ghcdebug_graph *graph = shaping->graph;
    for (; node && !gd_get(shaping->shape_of, node); node = gd_before(shaping->before, node))
        gd_push(shaping->stack, node);
    uint32_t shape = node ? gd_get(shaping->shape_of, node) : GD_EMPTY_SHAPE;
    while (shaping->stack->length) {
        node = gd_pop(shaping->stack);
        shape = shaping->by_route ? gd_shapes_follow(graph, shaping->shapes, shape, node)
                                  : gd_shapes_extend(graph, shaping->shapes, shape, node);
        gd_set(shaping->shape_of, node, shape);
    }
    return shape;
}

struct gd_stop gd_shaping_stop(struct gd_shaping *shaping, uint32_t node, uint32_t next)
{
    struct gd_stop stop = {.node = node, .shape = gd_get(shaping->shape_of, node), .next = next};
    if (shaping->by_route) {
        uint32_t before = gd_before(shaping->before, node);
        stop.shape_before = before ? gd_get(shaping->shape_of, before) : GD_EMPTY_SHAPE;
    }
    return stop;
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
