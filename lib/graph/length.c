/* The inside of a long list, IntMap or HashMap lies all over the heap, where the graph has it at
 * hand. At anything unusual the count from the graph gives up, and the heap is read after all. */
#include "graph/length.h"

#define LEAST_KEPT_LENGTH 64
#define MOST_KEPT_LENGTHS 4096
#define SHORT 16384
#define STEPS_PER_ELEMENT 4

struct count {
    struct ghcdebug_graph *graph;
    const struct gd_type *type;
    struct gd_column *stack;
    struct gd_length length;
};

/* A static closure without pointers is no node, so only the heap tells that it is a [] or a Nil. */
static bool leads_to_nothing(struct ghcdebug_graph *graph, uint32_t node, uint32_t pointer)
{
    struct gd_term term, part = {0};
    struct ghcdebug_error *err =
        gd_term_read(graph->reader, gd_index_address(graph->index, node), &term);
    if (!err)
        err = gd_term_field(&term, pointer, &part);
    bool is_empty = !err && gd_term_type(&part) == gd_term_type(&term) && gd_term_is_nullary(&part);
    ghcdebug_error_free(err);
    return is_empty;
}

static bool take_array(struct count *count, uint32_t node)
{
    struct ghcdebug_graph *graph = count->graph;
    const struct gd_class *class = gd_class_of(graph, node);
    uint64_t cells = (class->weight - gd_heap_layout(graph->heap)->header_size) / GD_WORD - 1;
    struct gd_edges_of edges = gd_edges_of(graph, node);
    for (uint32_t target, pointer; gd_next_edge(&edges, &target, &pointer); cells--)
        gd_push(count->stack, target);
    return !cells;
}

static bool take_node(struct count *count, uint32_t node)
{
    const struct gd_class *class = gd_class_of(count->graph, node);
    const struct gd_form *form = class->weight ? gd_form_of(class->info) : NULL;
    if (!form) {
        count->length.is_exact = false;
        return gd_class_is_thunk(class);
    }
    if (!class->is_positional)
        return class->is_data && count->type != &gd_type_list && take_array(count, node);
    struct gd_edges_of edges = gd_edges_of(count->graph, node);
    for (uint32_t i = 0; i < class->info->pointers; i++) {
        struct gd_inside inside = gd_inside_of(form);
        enum gd_role role = gd_inside_step(&inside, i, NULL);
        bool is_more = role == GD_ROLE_REST;
        uint32_t edge = edges.first + i;
        uint32_t target = is_more && edge < edges.ties ? gd_get(edges.edges, edge) : 0;
        if (target)
            gd_push(count->stack, target);
        else if (role == GD_ROLE_VALUE || role == GD_ROLE_ELEMENT)
            count->length.count++;
        else if (role != GD_ROLE_KEY && (!is_more || !leads_to_nothing(count->graph, node, i)))
            return false;
    }
    return form->type == count->type && class->info->pointers;
}

static struct ghcdebug_error *count_in_graph(struct ghcdebug_graph *graph,
                                             const struct gd_term *term, uint64_t most,
                                             struct gd_length *out, bool *is_done)
{
    GD_SCRATCH *stack = gd_column_new(graph->store, 0);
    struct count count = {graph, gd_term_type(term), stack, {.is_exact = true}};
    GD_FOCUS(stack, graph->class_of, graph->first_edge, graph->edges);
    gd_push(stack, gd_index_node(graph->index, term->closure.address));
    for (uint64_t steps = 0; stack->length; steps++) {
        GD_TRY(gd_checkpoint(graph, "counting elements", steps, 0));
        if (!take_node(&count, gd_graph_value(graph, gd_pop(stack))) ||
            count.length.count >= MIN(most, graph->end) ||
            steps > STEPS_PER_ELEMENT * count.length.count + SHORT)
            return NULL;
    }
    *out = count.length;
    *is_done = true;
    return gd_store_error(graph->store);
}

static struct ghcdebug_error *measure(struct ghcdebug_graph *graph, const struct gd_term *term,
                                      uint64_t most, struct gd_length *out)
{
    GD_TRY(gd_term_length(term, MIN(most, SHORT), out));
    bool is_done = out->is_exact || out->count < SHORT || most <= SHORT;
    if (!is_done && gd_term_is(term, GD_KIND_CONTAINER) && !gd_term_type(term)->traits &&
        term->form == gd_form_of(term->closure.info))
        GD_TRY(count_in_graph(graph, term, most, out, &is_done));
    return is_done ? NULL : gd_term_length(term, most, out);
}

/* Many routes pass one container, so long ones are counted once. */
struct ghcdebug_error *gd_graph_length(struct ghcdebug_graph *graph, uint32_t node,
                                       const struct gd_term *term, uint64_t most,
                                       struct gd_length *out)
{
    void *key = GUINT_TO_POINTER(node);
    const struct gd_length *known = g_hash_table_lookup(graph->lengths, key);
    if (known) {
        *out = *known;
        return NULL;
    }
    GD_TRY(measure(graph, term, most, out));
    if (g_hash_table_size(graph->lengths) == MOST_KEPT_LENGTHS)
        g_hash_table_remove_all(graph->lengths);
    if (out->count >= LEAST_KEPT_LENGTH && (out->is_exact || out->count < most))
        g_hash_table_insert(graph->lengths, key, g_memdup2(out, sizeof *out));
    return NULL;
}
