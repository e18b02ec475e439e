#include "graph/trail.h"

#include "graph/titles.h"

#include <ghcdebug/text.h>

#define LONGEST_CYCLE 8

struct leg {
    uint32_t shape, label;
    uint32_t count, others;
    uint32_t cycle;
    uint32_t runs; /* How many of them begin a run. */
    /* On the first path: the top of the run, its bottom, and what comes after that. */
    uint32_t top, bottom, next;
};

struct gd_trail {
    struct ghcdebug_graph *graph;
    struct gd_column *shapes;
    uint32_t count;
    uint32_t root; /* Of the first path, once that is complete. */
    struct leg legs[];
};

struct gd_trail *gd_trail_new(struct ghcdebug_graph *graph, struct gd_column *shapes,
                              uint32_t shape)
{
    uint32_t count = gd_get(shapes, gd_field(shape, GD_SHAPE_STEPS));
    struct gd_trail *trail = g_malloc0(sizeof *trail + count * sizeof(struct leg));
    *trail = (struct gd_trail){.graph = graph, .shapes = shapes, .count = count};
    for (uint32_t i = count; i-- > 0;) {
        trail->legs[i].shape = shape;
        trail->legs[i].label = gd_get(shapes, gd_field(shape, GD_SHAPE_LABEL));
        shape = gd_get(shapes, gd_field(shape, GD_SHAPE_BEFORE));
    }
    return trail;
}

static struct leg *own_leg(struct gd_trail *trail, uint32_t shape)
{
    uint32_t steps = gd_get(trail->shapes, gd_field(shape, GD_SHAPE_STEPS));
    bool is_ours = steps && steps <= trail->count && trail->legs[steps - 1].shape == shape;
    return is_ours ? &trail->legs[steps - 1] : NULL;
}

/* A node inside a loop may have a shape that branches off ours. It counts for the last step with
 * its label before the branch, or else among the others at the branch. */
static struct leg *leg_for(struct gd_trail *trail, struct gd_stop stop, uint32_t label)
{
    uint32_t shape = stop.shape;
    struct leg *branch;
    while (!(branch = own_leg(trail, shape)) && shape)
        shape = gd_get(trail->shapes, gd_field(shape, GD_SHAPE_BEFORE));
    if (!branch)
        return NULL;
    for (ptrdiff_t i = branch - trail->legs; i >= 0; i--)
        if (trail->legs[i].label == label)
            return &trail->legs[i];
    branch->others += stop.times;
    return NULL;
}

void gd_trail_add(struct gd_trail *trail, struct gd_stop stop)
{
    uint32_t node = stop.node, label = gd_class_of(trail->graph, node)->label;
    struct leg *leg = label == GD_UNSEEN ? NULL : leg_for(trail, stop, label);
    if (leg && !leg->bottom) {
        leg->bottom = node;
        leg->next = stop.next;
    }
    if (leg) {
        leg->count += stop.times;
        if (gd_shape_get(trail->shapes, stop.shape_before, GD_SHAPE_LABEL) != label)
            leg->runs += stop.times;
    }
    if (trail->root)
        return;
    if (leg)
        leg->top = node;
    if (!gd_parent(trail->graph, node))
        trail->root = node;
}

static bool repeats(const struct leg *legs, uint32_t period)
{
    for (uint32_t i = 0; i < period; i++)
        if (legs[i].label != legs[period + i].label || legs[i].cycle)
            return false;
    return true;
}

/* Whether the later of two like stretches stands for more turns than one. */
static bool loops(const struct leg *legs, uint32_t period)
{
    for (uint32_t i = 0; i < period; i++)
        if (legs[period + i].count <= legs[i].count)
            return false;
    return true;
}

/* The trie spells a loop out twice. Works from the end, so that the last step stays the last. */
static void merge_cycles(struct gd_trail *trail)
{
    for (uint32_t end = trail->count; end >= 4; end--) {
        for (uint32_t period = 2; period <= LONGEST_CYCLE && 2 * period <= end; period++) {
            struct leg *first = &trail->legs[end - 2 * period];
            if (!repeats(first, period) || !loops(first, period))
                continue;
            for (uint32_t i = 0; i < period; i++) {
                first[i].count += first[period + i].count;
                first[i].others += first[period + i].others;
                first[i].bottom = first[period + i].bottom;
                first[i].next = first[period + i].next;
            }
            first->cycle = period;
            memmove(first + period, first + 2 * period, (trail->count - end) * sizeof *first);
            trail->count -= period;
            end -= 2 * period - 1;
            break;
        }
    }
}

/* "IORef -> IORef" would only puzzle. */
static void drop_boxes(struct gd_trail *trail)
{
    uint32_t kept = 0, cycle_end = 0;
    for (uint32_t i = 0; i < trail->count; i++) {
        const struct leg *leg = &trail->legs[i];
        cycle_end = leg->cycle ? i + leg->cycle : cycle_end;
        if (i < cycle_end || leg->others || i + 1 == trail->count ||
            !gd_class_is_box(gd_class_of(trail->graph, leg->top),
                             gd_class_of(trail->graph, leg[1].top)))
            trail->legs[kept++] = *leg;
    }
    trail->count = kept;
}

/* Adds to the name of a stack the frame that holds the next step. */
static struct ghcdebug_error *name_frame(struct ghcdebug_graph *graph, const struct leg *leg,
                                         GStringChunk *strings, const char **name)
{
    g_autofree char *frame = NULL;
    GD_TRY(gd_frame_name(graph, leg->bottom, leg->next, &frame));
    g_autofree char *text = frame ? g_strdup_printf("%s [%s]", *name, frame) : NULL;
    *name = text ? g_string_chunk_insert_const(strings, text) : *name;
    return NULL;
}

static struct ghcdebug_error *fill_step(struct ghcdebug_graph *graph, const struct leg *leg,
                                        bool after_caf, GStringChunk *strings,
                                        struct ghcdebug_step *step)
{
    const struct ghcdebug_info *info = gd_class_of(graph, leg->top)->info;
    *step = (struct ghcdebug_step){
        .key = g_string_chunk_insert_const(strings, info ? info->key : ""),
        .name = g_string_chunk_insert_const(strings, gd_label(graph, leg->label)->name),
        .address = gd_index_address(graph->index, leg->top),
        .count = leg->count,
        .cycle = leg->cycle,
        .others = leg->others,
    };
    if (info && info->type == GHCDEBUG_STACK && leg->next)
        return name_frame(graph, leg, strings, &step->name);
    bool is_one = leg->count == 1 || (leg->runs == 1 && gd_graph_caf_name(graph, leg->top));
    return info && is_one ? gd_graph_name(graph, leg->top, !after_caf, strings, &step->name) : NULL;
}

static const char *path_text(const struct ghcdebug_path *path, GStringChunk *strings)
{
    g_autoptr(GString) text = g_string_new(path->root);
    uint64_t cycle_end = 0;
    for (uint64_t i = 0; i < path->step_count; i++) {
        const struct ghcdebug_step *step = path->steps[i];
        g_string_append_printf(text, "%s%s%s", text->len ? " -> " : "", step->cycle ? "{" : "",
                               step->name);
        if (step->count > 1)
            g_string_append_printf(text, " x %s", ghcdebug_format_count((int64_t)step->count).text);
        if (step->others)
            g_string_append_printf(text, " among %s others",
                                   ghcdebug_format_count((int64_t)step->others).text);
        cycle_end = step->cycle ? i + step->cycle : cycle_end;
        if (cycle_end == i + 1)
            g_string_append_c(text, '}');
    }
    return g_string_chunk_insert(strings, text->str);
}

struct ghcdebug_error *gd_trail_finish(struct gd_trail *trail, struct ghcdebug_retainers *retainers,
                                       struct ghcdebug_path **out)
{
    GD_TRY(gd_store_error(trail->graph->store));
    merge_cycles(trail);
    drop_boxes(trail);
    struct ghcdebug_path *path = *out = g_new0(struct ghcdebug_path, 1);
    struct ghcdebug_step *steps = gd_retainers_allocate(retainers, trail->count, sizeof *steps);
    const struct ghcdebug_step **pointers =
        gd_retainers_allocate(retainers, trail->count + 1, sizeof *pointers);
    g_ptr_array_add(retainers->paths, path);
    path->steps = pointers;
    path->step_count = trail->count;
    for (uint32_t i = 0; i < trail->count; i++) {
        pointers[i] = &steps[i];
        bool after_caf = i && gd_class_of(trail->graph, trail->legs[i - 1].top)->caf;
        GD_TRY(gd_unless_local(
            fill_step(trail->graph, &trail->legs[i], after_caf, retainers->strings, &steps[i])));
    }
    GD_TRY(gd_root_name(trail->graph, trail->root, retainers->strings, &path->root));
    path->text = path_text(path, retainers->strings);
    return NULL;
}
