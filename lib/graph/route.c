#include "graph/route.h"

#include <ghcdebug/text.h>

struct leg {
    uint32_t shape;
    const struct gd_link *link;
    uint32_t count, others;
    bool nested;
    uint32_t top, bottom, next; /* On the first route. */
};

struct gd_tracing {
    struct ghcdebug_graph *graph;
    struct gd_column *shapes;
    uint32_t count;
    uint32_t start; /* Of the first route, once that is complete. */
    uint64_t hash;
    struct leg legs[]; /* And one more, with no link. */
};

struct gd_tracing *gd_tracing_new(struct ghcdebug_graph *graph, struct gd_column *shapes,
                                  uint32_t shape)
{
    uint32_t count = gd_shape_get(shapes, shape, GD_SHAPE_STEPS);
    struct gd_tracing *tracing = g_malloc0(sizeof *tracing + (count + 1) * sizeof(struct leg));
    *tracing = (struct gd_tracing){.graph = graph, .shapes = shapes, .count = count};
    tracing->hash = gd_get64(shapes, gd_field(shape, GD_SHAPE_HASH64));
    for (uint32_t i = count; i-- > 0;) {
        tracing->legs[i].shape = shape;
        tracing->legs[i].link = gd_link(graph, gd_shape_get(shapes, shape, GD_SHAPE_LABEL));
        shape = gd_shape_get(shapes, shape, GD_SHAPE_BEFORE);
    }
    return tracing;
}

/* The step of ours that a shape is, or that it branches off from. */
static struct leg *leg_for(struct gd_tracing *tracing, uint32_t shape)
{
    for (; shape > GD_EMPTY_SHAPE; shape = gd_shape_get(tracing->shapes, shape, GD_SHAPE_BEFORE)) {
        uint32_t index = gd_shape_get(tracing->shapes, shape, GD_SHAPE_STEPS) - 1;
        if (index < tracing->count && tracing->legs[index].shape == shape)
            return &tracing->legs[index];
    }
    return NULL;
}

void gd_tracing_add(struct gd_tracing *tracing, struct gd_stop stop)
{
    const struct gd_link *link = gd_link_of(tracing->graph, stop.node);
    struct leg *leg = leg_for(tracing, stop.shape);
    bool is_first = !tracing->start;
    if (is_first && !gd_owner(tracing->graph, stop.node))
        tracing->start = stop.node;
    if (!leg || (!link->label && !link->inside.type))
        return;
    if (leg->shape != stop.shape) {
        leg->others += stop.times;
        return;
    }
    if (!leg->bottom) {
        leg->bottom = stop.node;
        leg->next = stop.next;
    }
    if (link->via == GD_VIA_INSIDE)
        return;
    leg->count += stop.times;
    leg->nested |= stop.shape_before != gd_shape_get(tracing->shapes, leg->shape, GD_SHAPE_BEFORE);
    leg->top = is_first ? stop.node : leg->top;
}

/* The frame that points to the next step, or the code nearest to a CAF on its shortest path. */
static struct ghcdebug_error *name_code(struct ghcdebug_graph *graph, const struct leg *leg,
                                        GStringChunk *strings, const char **out)
{
    uint32_t node = leg->bottom, next = leg->next;
    if (gd_class_of(graph, node)->caf) {
        next = node;
        node = gd_visible_parent(graph, next);
        while (next && gd_parent(graph, next) != node)
            next = gd_parent(graph, next);
        if (gd_class_is_code(gd_class_of(graph, node)))
            return gd_graph_name(graph, node, false, strings, out);
    }
    g_autofree char *frame = NULL;
    if (next && gd_class_is(gd_class_of(graph, node), GHCDEBUG_STACK))
        GD_TRY(gd_frame_name(graph, node, next, &frame));
    *out = frame ? g_string_chunk_insert_const(strings, frame) : NULL;
    return NULL;
}

static const char *step_text(struct ghcdebug_graph *graph, const struct ghcdebug_route_step *step,
                             const struct leg *leg, const struct gd_link *onward,
                             GStringChunk *strings)
{
    struct ghcdebug_figure count = ghcdebug_format_count((int64_t)step->count);
    bool is_code = gd_class_is_code(gd_class_of(graph, leg->top));
    g_autoptr(GString) text = g_string_new(NULL);
    if (step->field)
        gd_append_record_field(text, graph, onward);
    else
        g_string_append(text, step->name);
    gd_append_length(text, step);
    if (step->count > 1 && (leg->link->via == GD_VIA_NOTHING || step->nested || !step->via))
        g_string_append_printf(text, step->nested && !is_code ? ", nested x %s" : " x %s",
                               count.text);
    if (step->others)
        g_string_append_printf(text, ", with %s other closures between",
                               ghcdebug_format_count((int64_t)step->others).text);
    if (step->code)
        g_string_append_printf(text, ", %s %s", onward->via == GD_VIA_STACK ? "in" : "used by",
                               step->code);
    if (gd_via_word(onward->via))
        g_string_append_printf(text, " -> %s", gd_via_word(onward->via));
    return g_string_chunk_insert_const(strings, text->str);
}

/* A stack that the route only passes through is told with its thread. */
static bool has_stack_on_the_way(struct gd_tracing *tracing, const struct leg *leg)
{
    return leg + 2 < tracing->legs + tracing->count &&
           gd_class_is(gd_class_of(tracing->graph, leg[1].top), GHCDEBUG_STACK);
}

static struct ghcdebug_error *fill_step(struct gd_tracing *tracing, const struct leg *leg,
                                        const struct leg *last, GStringChunk *strings,
                                        struct ghcdebug_route_step *step)
{
    struct ghcdebug_graph *graph = tracing->graph;
    const struct gd_link *onward = last[1].link ? last[1].link : gd_link(graph, 0);
    GD_TRY(gd_name_values(graph, leg->top, leg->link, leg->count, GD_MOST_NODES, strings, step));
    GD_TRY(gd_unless_local(name_code(graph, last, strings, &step->code)));
    step->via = gd_via_name(onward->via);
    step->field = onward->via == GD_VIA_FIELD ? gd_field_name(graph, onward, strings) : NULL;
    step->nested = leg->nested;
    step->others = leg->others;
    step->text = step_text(graph, step, leg, onward, strings);
    return NULL;
}

struct ghcdebug_error *gd_tracing_finish(struct gd_tracing *tracing,
                                         struct ghcdebug_retainers *store,
                                         const struct ghcdebug_route **out)
{
    GD_TRY(gd_store_error(tracing->graph->store));
    struct ghcdebug_route *route = gd_retainers_allocate(store, 1, sizeof *route);
    struct ghcdebug_route_step *steps =
        gd_retainers_allocate(store, tracing->count + 1, sizeof *steps);
    const struct ghcdebug_route_step **pointers =
        gd_retainers_allocate(store, tracing->count + 1, sizeof *pointers);
    *route = (struct ghcdebug_route){.steps = pointers, .hash = tracing->hash};
    *out = route;

    const char *root = NULL;
    GD_TRY(gd_root_name(tracing->graph, tracing->start, store->strings, &root));
    if (root)
        steps[route->step_count++] = (struct ghcdebug_route_step){
            .kind = "root", .name = root, .text = root, .count = 1, .elements = -1};
    for (const struct leg *leg = tracing->legs, *last; leg->link; leg = last + 1) {
        last = leg + has_stack_on_the_way(tracing, leg);
        GD_TRY(fill_step(tracing, leg, last, store->strings, &steps[route->step_count++]));
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint64_t i = 0; i < route->step_count; i++) {
        pointers[i] = &steps[i];
        g_string_append_printf(text, "%s%s", i ? " -> " : "", steps[i].text);
    }
    route->text = g_string_chunk_insert(store->strings, text->str);
    return NULL;
}
