#include "graph/shapes.h"

#define LONGEST_LOOP 32
#define MOST_NESTED 5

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

/* A turn from one label to another may come twice by chance, as from an IORef to a map. The third
 * time it is a loop, and we go back to the second. A path with many steps loops sooner. */
static uint32_t find_loop(struct gd_column *shapes, uint32_t shape, uint32_t label)
{
    uint32_t from = gd_shape_get(shapes, shape, GD_SHAPE_LABEL), latest = 0;
    bool full = gd_shape_get(shapes, shape, GD_SHAPE_STEPS) >= GD_MANY_STEPS;
    uint32_t at = shape;
    for (int i = 0; i < LONGEST_LOOP && at > GD_EMPTY_SHAPE; i++) {
        uint32_t before = gd_shape_get(shapes, at, GD_SHAPE_BEFORE);
        if (gd_shape_get(shapes, at, GD_SHAPE_LABEL) == label) {
            if (full)
                return at;
            if (gd_shape_get(shapes, before, GD_SHAPE_LABEL) == from) {
                if (latest)
                    return latest;
                latest = at;
            }
        }
        at = before;
    }
    return 0;
}

static bool is_same_value(const struct gd_link *a, const struct gd_link *b)
{
    return a->label == b->label && a->inside.type == b->inside.type;
}

static bool is_code(struct ghcdebug_graph *graph, const struct gd_link *link)
{
    const struct ghcdebug_info *info = gd_label(graph, link->label)->info;
    return info && gd_info_is_code(info);
}

/* A route goes back to where it last had the same record or code. A record that code leads back to
 * is spelled out once more, since that code is why the older one lives. Containers and the like may
 * be nested by design, so they loop only after several with no record or code between. */
static uint32_t find_route_loop(struct ghcdebug_graph *graph, struct gd_column *shapes,
                                uint32_t shape, const struct gd_link *link)
{
    const struct gd_label *label = gd_label(graph, link->label);
    unsigned seen = 0, allowed = label->tells_place ? 1 : MOST_NESTED;
    uint32_t latest = 0, at = shape;
    for (int i = 0; i < GD_MANY_STEPS && at > GD_EMPTY_SHAPE; i++) {
        const struct gd_link *earlier = gd_link(graph, gd_shape_get(shapes, at, GD_SHAPE_LABEL));
        if (is_same_value(earlier, link)) {
            latest = latest ? latest : at;
            if (++seen == allowed ||
                (at == shape && !link->inside.type && link->via != GD_VIA_FIELD))
                return latest;
        } else if (label->is_record && is_code(graph, earlier)) {
            allowed = 2;
        } else if (!label->tells_place && gd_label(graph, earlier->label)->tells_place) {
            break;
        }
        at = gd_shape_get(shapes, at, GD_SHAPE_BEFORE);
    }
    return 0;
}

/* Children are kept with the latest first. Returns 0 if there is none with this label. */
static uint32_t find_child(struct gd_column *shapes, uint32_t shape, uint32_t label)
{
    uint64_t head = gd_field(shape, GD_SHAPE_CHILD), link = head;
    uint32_t child;
    while ((child = gd_get(shapes, link)) && gd_shape_get(shapes, child, GD_SHAPE_LABEL) != label)
        link = gd_field(child, GD_SHAPE_SIBLING);
    if (child && link != head) {
        gd_set(shapes, link, gd_shape_get(shapes, child, GD_SHAPE_SIBLING));
        gd_set(shapes, gd_field(child, GD_SHAPE_SIBLING), gd_get(shapes, head));
        gd_set(shapes, head, child);
    }
    return child;
}

static uint32_t add_child(struct gd_column *shapes, uint32_t shape, uint32_t label, uint64_t hash,
                          uint32_t loop)
{
    uint32_t child = add(shapes), sibling = gd_shape_get(shapes, shape, GD_SHAPE_CHILD);
    uint32_t steps = gd_shape_get(shapes, shape, GD_SHAPE_STEPS);
    hash = gd_hash_mix(gd_get64(shapes, gd_field(shape, GD_SHAPE_HASH64)), hash);
    gd_set(shapes, gd_field(child, GD_SHAPE_LABEL), label);
    gd_set(shapes, gd_field(child, GD_SHAPE_BEFORE), shape);
    gd_set(shapes, gd_field(child, GD_SHAPE_STEPS), steps + 1);
    gd_set(shapes, gd_field(child, GD_SHAPE_BECOMES), loop ? loop : child);
    gd_set64(shapes, gd_field(child, GD_SHAPE_HASH64), hash);
    gd_set(shapes, gd_field(child, GD_SHAPE_SIBLING), sibling);
    gd_set(shapes, gd_field(shape, GD_SHAPE_CHILD), child);
    return child;
}

uint32_t gd_shapes_extend(struct ghcdebug_graph *graph, struct gd_column *shapes, uint32_t shape,
                          uint32_t node)
{
    const struct gd_class *class = gd_class_of(graph, node);
    uint32_t label = class->label;
    if (label == GD_UNSEEN ||
        (label == gd_shape_get(shapes, shape, GD_SHAPE_LABEL) && !class->is_element))
        return shape;
    uint32_t child = find_child(shapes, shape, label);
    if (!child)
        child = add_child(shapes, shape, label, gd_label(graph, label)->hash,
                          find_loop(shapes, shape, label));
    return gd_shape_get(shapes, child, GD_SHAPE_BECOMES);
}

uint32_t gd_shapes_follow(struct ghcdebug_graph *graph, struct gd_column *shapes, uint32_t shape,
                          uint32_t node)
{
    const struct gd_link *link = gd_link_of(graph, node);
    if (link->via == GD_VIA_INSIDE || (!link->label && !link->inside.type))
        return shape;
    uint32_t child = find_child(shapes, shape, link->step);
    if (!child)
        child = add_child(shapes, shape, link->step, link->hash,
                          find_route_loop(graph, shapes, shape, link));
    return gd_shape_get(shapes, child, GD_SHAPE_BECOMES);
}
