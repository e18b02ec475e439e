/* The shapes of paths, as a trie: of labels for raw paths, and of links for routes. A run of one
 * label is one step, and a path that keeps turning through the same labels loops back, so a spine
 * of any length has few shapes. */
#ifndef GD_GRAPH_SHAPES_H
#define GD_GRAPH_SHAPES_H

#include "graph/links.h"

#define GD_EMPTY_SHAPE 1
#define GD_MANY_STEPS 64
#define GD_TURNS 8192

/* The fields of a shape. Those that end in 64 take two words. */
enum gd_shape_field {
    GD_SHAPE_LABEL,  /* Or in a route, the `step` of a link. */
    GD_SHAPE_BEFORE, /* The shape without its last step. */
    GD_SHAPE_STEPS,
    GD_SHAPE_CHILD,
    GD_SHAPE_SIBLING,
    GD_SHAPE_BECOMES, /* Itself, or the earlier shape that it loops back to. */
    GD_SHAPE_COUNT,   /* This and the next are of the chosen closures that have the shape. */
    GD_SHAPE_SIZE64,
    GD_SHAPE_HASH64 = GD_SHAPE_SIZE64 + 2, /* The same in every heap. */
    GD_SHAPE_RANK = GD_SHAPE_HASH64 + 2,   /* From 1, if it is listed. */
    GD_SHAPE_WORDS
};

static inline uint64_t gd_field(uint32_t shape, enum gd_shape_field field)
{
    return (uint64_t)shape * GD_SHAPE_WORDS + field;
}

static inline uint32_t gd_shapes_end(const struct gd_column *shapes)
{
    return (uint32_t)(shapes->length / GD_SHAPE_WORDS);
}

static inline uint32_t gd_shape_get(struct gd_column *shapes, uint32_t shape,
                                    enum gd_shape_field field)
{
    return gd_get(shapes, gd_field(shape, field));
}

/* Has GD_EMPTY_SHAPE alone. */
struct gd_column *gd_shapes_new(struct ghcdebug_graph *graph);
/* The shape of a raw path that goes on to `node`. */
uint32_t gd_shapes_extend(struct ghcdebug_graph *graph, struct gd_column *shapes, uint32_t shape,
                          uint32_t node);
/* The same for a route. */
uint32_t gd_shapes_follow(struct ghcdebug_graph *graph, struct gd_column *shapes, uint32_t shape,
                          uint32_t node);

/* A node on a path, with the shape of the path up to it. */
struct gd_stop {
    uint32_t node, shape;
    uint32_t next; /* The node after it, if any. */
    uint32_t shape_before;
    uint32_t times; /* For how many alike nodes it counts. */
};

/* The shapes of many nodes, each worked out once. */
struct gd_shaping {
    struct ghcdebug_graph *graph;
    bool by_route;
    struct gd_column *before; /* The graph's `owner` or `parent`. */
    struct gd_column *kind;   /* Its `link` or `class_of`. */
    struct gd_column *shapes, *stack;
    struct gd_column *shape_of; /* By node. Small. */
    struct gd_turn {
        uint32_t from, kind, to;
    } * turns; /* From shape to shape, as they were lately taken. */
};

void gd_shaping_init(struct gd_shaping *shaping, struct ghcdebug_graph *graph, bool by_route);
void gd_shaping_deinit(struct gd_shaping *shaping);
struct ghcdebug_error *gd_shaping_climb(struct gd_shaping *shaping, uint32_t node, uint32_t *out);
GD_SLOW_WAY uint32_t gd_shaping_learn(struct gd_shaping *shaping, struct gd_turn *turn,
                                      uint32_t shape, uint32_t node);

/* 0 unless it has been found. */
static inline uint32_t gd_shape_before(const struct gd_shaping *shaping, uint32_t node)
{
    uint32_t before = gd_before(shaping->before, node);
    return before ? gd_get_small(shaping->shape_of, before) : GD_EMPTY_SHAPE;
}

/* Gives a node its shape, from the one before. */
static inline uint32_t gd_shaping_step(struct gd_shaping *shaping, uint32_t shape, uint32_t node)
{
    uint32_t kind = gd_get_small(shaping->kind, node);
    struct gd_turn *turn =
        &shaping->turns[(shape * 0x9e3779b1 + kind * 0x85ebca6b) >> 16 & (GD_TURNS - 1)];
    shape = turn->from == shape && turn->kind == kind
                ? turn->to
                : gd_shaping_learn(shaping, turn, shape, node);
    gd_set_small(shaping->shape_of, node, shape);
    return shape;
}

static inline struct ghcdebug_error *gd_shaping_find(struct gd_shaping *shaping, uint32_t node,
                                                     uint32_t *out)
{
    *out = gd_get_small(shaping->shape_of, node);
    if (*out)
        return NULL;
    uint32_t before = gd_shape_before(shaping, node);
    if (!before)
        return gd_shaping_climb(shaping, node, out);
    *out = gd_shaping_step(shaping, before, node);
    return NULL;
}

/* A hash of a route's data alone, from the last record before its first container. Unlike the whole
 * route's, it stays the same when another thread, function or thunk comes to lead there. */
uint64_t gd_shape_tail(const struct gd_shaping *shaping, uint32_t shape);

#endif
