#include "graph/shapes.h"

#define LONGEST_LOOP 32

static uint32_t add(struct gd_column *shapes)
{
    for (int i = 0; i < GD_SHAPE_WORDS; i++)
        gd_push(shapes, 0);
    return gd_shapes_end(shapes) - 1;
}

struct gd_column *gd_shapes_new(struct ghcdebug_graph *graph)
{
    struct gd_column *shapes = gd_column_new(graph->store, 0);
    while (add(shapes) < GD_EMPTY_SHAPE)
        continue;
    return shapes;
}

static uint32_t get(struct gd_column *shapes, uint32_t shape, enum gd_shape_field field)
{
    return gd_get(shapes, gd_field(shape, field));
}

/* A turn from one label to another may come twice by chance, as from an IORef to a map. The third
 * time it is a loop, and we go back to the second. A path with many steps loops sooner. */
static uint32_t find_loop(struct gd_column *shapes, uint32_t shape, uint32_t label)
{
    uint32_t from = get(shapes, shape, GD_SHAPE_LABEL), latest = 0;
    bool full = get(shapes, shape, GD_SHAPE_STEPS) >= GD_MANY_STEPS;
    uint32_t at = shape;
    for (int i = 0; i < LONGEST_LOOP && at > GD_EMPTY_SHAPE; i++) {
        uint32_t before = get(shapes, at, GD_SHAPE_BEFORE);
        if (get(shapes, at, GD_SHAPE_LABEL) == label) {
            if (full)
                return at;
            if (get(shapes, before, GD_SHAPE_LABEL) == from) {
                if (latest)
                    return latest;
                latest = at;
            }
        }
        at = before;
    }
    return 0;
}

static uint32_t add_child(struct ghcdebug_graph *graph, struct gd_column *shapes, uint32_t shape,
                          uint32_t label)
{
    uint32_t child = add(shapes), loop = find_loop(shapes, shape, label);
    uint32_t steps = get(shapes, shape, GD_SHAPE_STEPS);
    uint64_t hash = gd_get64(shapes, gd_field(shape, GD_SHAPE_HASH64));
    gd_set(shapes, gd_field(child, GD_SHAPE_LABEL), label);
    gd_set(shapes, gd_field(child, GD_SHAPE_BEFORE), shape);
    gd_set(shapes, gd_field(child, GD_SHAPE_STEPS), steps + 1);
    gd_set(shapes, gd_field(child, GD_SHAPE_BECOMES), loop ? loop : child);
    gd_set64(shapes, gd_field(child, GD_SHAPE_HASH64),
             gd_hash_mix(hash, gd_label(graph, label)->hash));
    return child;
}

/* Unlinks the child with this label, if there is one. */
static uint32_t take_child(struct gd_column *shapes, uint32_t shape, uint32_t label)
{
    uint64_t link = gd_field(shape, GD_SHAPE_CHILD);
    for (uint32_t child; (child = gd_get(shapes, link)); link = gd_field(child, GD_SHAPE_SIBLING)) {
        if (get(shapes, child, GD_SHAPE_LABEL) == label) {
            gd_set(shapes, link, get(shapes, child, GD_SHAPE_SIBLING));
            return child;
        }
    }
    return 0;
}

uint32_t gd_shapes_extend(struct ghcdebug_graph *graph, struct gd_column *shapes, uint32_t shape,
                          uint32_t node)
{
    uint32_t number = gd_get(graph->class_of, node), label = gd_class(graph, number)->label;
    if (label == GD_UNSEEN ||
        (label == get(shapes, shape, GD_SHAPE_LABEL) && !(number & GD_ELEMENT)))
        return shape;
    /* Children are kept with the latest first. */
    uint32_t child = get(shapes, shape, GD_SHAPE_CHILD);
    if (get(shapes, child, GD_SHAPE_LABEL) != label) {
        child = take_child(shapes, shape, label);
        child = child ? child : add_child(graph, shapes, shape, label);
        gd_set(shapes, gd_field(child, GD_SHAPE_SIBLING), get(shapes, shape, GD_SHAPE_CHILD));
        gd_set(shapes, gd_field(shape, GD_SHAPE_CHILD), child);
    }
    return get(shapes, child, GD_SHAPE_BECOMES);
}
