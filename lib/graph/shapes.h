/* The shapes of shortest paths, as a trie of labels. A run of one label is one step, and a path
 * that keeps turning through the same labels loops back, so a spine of any length has few shapes.
 */
#ifndef GD_GRAPH_SHAPES_H
#define GD_GRAPH_SHAPES_H

#include "graph/graph.h"

#define GD_EMPTY_SHAPE 1
#define GD_MANY_STEPS 64

/* The fields of a shape. Those that end in 64 take two words. */
enum gd_shape_field {
    GD_SHAPE_LABEL,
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

/* Has GD_EMPTY_SHAPE alone. */
struct gd_column *gd_shapes_new(struct ghcdebug_graph *graph);
/* The shape of a path that goes on to `node`. */
uint32_t gd_shapes_extend(struct ghcdebug_graph *graph, struct gd_column *shapes, uint32_t shape,
                          uint32_t node);

#endif
