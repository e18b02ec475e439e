/* Picks from a path the two or three steps by which a programmer would know the place. */
#include "leaks/suspect.h"

enum role {
    NO_ROLE = 0,
    RECORD = 1,
    CELL = 2,
    CODE = 4,
    ANCHOR = 8,
};

bool gd_class_is_record(const struct gd_class *class)
{
    return gd_class_family(class) == GHCDEBUG_FAMILY_CONSTRUCTOR &&
           !gd_is_from_library(class->info);
}

const struct gd_type *gd_container_type(const struct gd_class *class)
{
    const struct gd_type *type = class->weight ? gd_type_of(class->info) : NULL;
    return type && type->kind == GD_KIND_CONTAINER ? type : NULL;
}

static enum role role_of(const struct gd_class *class)
{
    if (class->caf || gd_class_is(class, GHCDEBUG_TSO))
        return ANCHOR;
    if (gd_class_is_mutable(class))
        return CELL;
    if (gd_class_is_thunk(class) || gd_class_family(class) == GHCDEBUG_FAMILY_FUNCTION ||
        gd_class_is(class, GHCDEBUG_STACK))
        return CODE;
    return gd_class_is_record(class) ? RECORD : NO_ROLE;
}

/* Says which field of its parent the step is, if that is a record with several. */
static void append_field(GString *text, struct ghcdebug_graph *graph,
                         const struct ghcdebug_step *step)
{
    uint32_t node = gd_index_node(graph->index, step->address);
    uint32_t parent = gd_visible_parent(graph, node);
    const struct gd_class *class = gd_class_of(graph, parent);
    if (role_of(class) != RECORD || class->info->pointers < 2)
        return;
    struct ghcdebug_closure record = {.address = gd_index_address(graph->index, parent),
                                      .size = class->weight,
                                      .info = class->info};
    for (uint32_t i = 0; i < class->info->pointers; i++) {
        uint64_t pointer;
        struct ghcdebug_error *err = ghcdebug_closure_field(graph->reader, &record, i, &pointer);
        bool found = !err && gd_graph_value(graph, gd_index_node(graph->index, pointer)) == node;
        ghcdebug_error_free(err);
        if (found) {
            g_string_append_printf(text, "boxed field %u of ", i + 1);
            return;
        }
    }
}

void gd_append_holder(GString *text, struct ghcdebug_graph *graph, const struct ghcdebug_path *path,
                      uint64_t steps)
{
    unsigned told = 0;
    const char *joint = "";
    for (uint64_t i = steps; i-- > 0 && !(told & ANCHOR);) {
        const struct ghcdebug_step *step = path->steps[i];
        uint32_t node = gd_index_node(graph->index, step->address);
        const struct gd_class *class = gd_class_of(graph, node);
        enum role role = !i && gd_graph_caf_name(graph, node) ? ANCHOR : role_of(class);
        if (!(role & ~told) && !(i + 1 == steps && gd_container_type(class)))
            continue;
        g_string_append(text, joint);
        if (role == RECORD && i + 1 < path->step_count && !step->others)
            append_field(text, graph, path->steps[i + 1]);
        g_string_append(text, step->name);
        joint = " under ";
        /* A record on each side of a cell: the state, and the environment that it is part of. */
        told = role == CELL ? (told | CELL) & ~(unsigned)RECORD : told | role;
        /* Code tells the place only where no record does. */
        told |= role == RECORD ? CODE : 0;
    }
    if (!(told & ANCHOR))
        g_string_append_printf(text, "%s%s", joint, path->root ? path->root : "a root");
}
