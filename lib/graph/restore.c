/* Each part of a graph as columns for the stash, and back again with all that its users rely on
 * checked. Classes and links are made anew by the code that first made them. */
#include "graph/restore.h"

#include "graph/links.h"
#include "heap/parts.h"

enum {
    TOTAL_COUNT64 = 0,
    TOTAL_SIZE64 = 2,
    TOTAL_MAX64 = 4,
    TOTAL_WORDS = 6
};
enum {
    CLASS_INFO64 = 0,
    CLASS_WEIGHT64 = 2,
    CLASS_CAF64 = 4,
    CLASS_HAS_EDGES = 6,
    CLASS_WORDS
};
#define QUESTION_WORDS 4

void gd_graph_save(struct ghcdebug_graph *graph)
{
    GD_SCRATCH *total = gd_column_new(graph->store, 0);
    GD_SCRATCH *classes = gd_column_new(graph->store, 0);
    GD_SCRATCH *counts = gd_index_counts(graph->index);
    gd_push64(total, (uint64_t)graph->summary.total.count);
    gd_push64(total, (uint64_t)graph->summary.total.size);
    gd_push64(total, (uint64_t)graph->summary.total.max);
    for (uint32_t number = 0; number < graph->classes.all->len; number++) {
        const struct gd_class *class = gd_class(graph, number);
        gd_push64(classes, class->info ? class->info->pointer : 0);
        gd_push64(classes, class->weight);
        gd_push64(classes, class->caf);
        gd_push(classes, class->has_edges);
    }
    struct gd_column *all[] = {total,
                               classes,
                               counts,
                               gd_index_column(graph->index),
                               graph->class_of,
                               graph->flags,
                               graph->roots,
                               graph->edges,
                               graph->first_edge,
                               graph->parent};
    gd_stash_save(graph, "graph", all, G_N_ELEMENTS(all));
}

static bool restore_class(struct ghcdebug_graph *graph, struct gd_column *classes, uint32_t number)
{
    uint64_t at = (uint64_t)number * CLASS_WORDS;
    const struct gd_info *info;
    struct ghcdebug_error *err =
        gd_heap_info(graph->heap, gd_get64(classes, at + CLASS_INFO64), &info);
    if (err) {
        ghcdebug_error_free(err);
        return false;
    }
    struct ghcdebug_closure closure = {gd_get64(classes, at + CLASS_CAF64),
                                       gd_get64(classes, at + CLASS_WEIGHT64), &info->public, 0};
    if (closure.address)
        closure.flags = GHCDEBUG_CLOSURE_STATIC | GHCDEBUG_CLOSURE_INDIRECTION;
    else if (!closure.size)
        closure.flags = GHCDEBUG_CLOSURE_INDIRECTION;
    return closure.size <= graph->heap->blocks.bytes_in_use &&
           gd_classes_intern(&graph->classes, &closure) == number;
}

static bool restore_classes(struct gd_stash *stash)
{
    struct ghcdebug_graph *graph = stash->graph;
    GD_SCRATCH *total = NULL;
    GD_SCRATCH *classes = NULL;
    if (!gd_stash_take(stash, TOTAL_WORDS, &total) ||
        !gd_stash_take(stash, GD_ANY_LENGTH, &classes))
        return false;
    graph->summary.total = (struct ghcdebug_stats){
        .count = (int64_t)(gd_get64(total, TOTAL_COUNT64) % GD_ADDRESS_LIMIT),
        .size = (int64_t)(gd_get64(total, TOTAL_SIZE64) % GD_ADDRESS_LIMIT),
        .max = (int64_t)(gd_get64(total, TOTAL_MAX64) % GD_ADDRESS_LIMIT)};
    for (uint32_t number = 0; number < classes->length / CLASS_WORDS; number++) {
        if (number == graph->classes.all->len && !restore_class(graph, classes, number))
            return false;
        g_array_index(graph->classes.all, struct gd_class, number).has_edges =
            gd_get(classes, (uint64_t)number * CLASS_WORDS + CLASS_HAS_EDGES);
    }
    return true;
}

bool gd_graph_restore_index(struct gd_stash *stash)
{
    struct ghcdebug_graph *graph = stash->graph;
    GD_SCRATCH *counts = NULL;
    GD_SCRATCH *column = NULL;
    if (!restore_classes(stash) ||
        !gd_stash_take(stash, gd_heap_window_count(graph->heap) + 1, &counts) ||
        !gd_stash_take(stash, GD_ANY_LENGTH, &column))
        return false;
    graph->index = gd_index_restore(graph->heap, counts, g_steal_pointer(&column));
    return graph->index;
}

bool gd_graph_restore_columns(struct gd_stash *stash)
{
    struct ghcdebug_graph *graph = stash->graph;
    return gd_stash_take_small(stash, graph->classes.all->len, &graph->class_of) &&
           !gd_get_small(graph->class_of, GD_NO_NODE) &&
           gd_stash_take(stash, graph->end / GD_FLAGS_PER_WORD + 1, &graph->flags) &&
           gd_stash_take_below(stash, GD_ANY_LENGTH, graph->end, &graph->roots) &&
           gd_stash_take_below(stash, GD_ANY_LENGTH, graph->end, &graph->edges) &&
           gd_stash_take(stash, graph->end + 1, &graph->first_edge) && stash->rises &&
           !gd_get(graph->first_edge, 1) &&
           gd_get(graph->first_edge, graph->end) == graph->edges->length &&
           gd_stash_take_forest(stash, &graph->parent);
}

/* Links go by labels, which change with the names that a command is given for the program's code.
 */
static uint64_t hash_labels(const struct ghcdebug_graph *graph)
{
    uint64_t hash = 0;
    for (uint32_t number = 0; number < graph->classes.all->len; number++)
        hash = gd_hash_mix(hash, gd_label(graph, gd_class(graph, number)->label)->hash);
    return hash;
}

void gd_owners_save(struct ghcdebug_graph *graph)
{
    GD_SCRATCH *questions = gd_column_new(graph->store, 0);
    gd_push64(questions, hash_labels(graph));
    for (guint i = 0; i < graph->links->questions->len; i++) {
        struct gd_link_question question =
            g_array_index(graph->links->questions, struct gd_link_question, i);
        gd_push(questions, question.link);
        gd_push(questions, question.class);
        gd_push(questions, question.pointer);
        gd_push(questions, question.to_class);
    }
    struct gd_column *all[] = {questions, graph->link, graph->owner};
    gd_stash_save(graph, "owners", all, G_N_ELEMENTS(all));
}

static bool could_be_asked(const struct ghcdebug_graph *graph, struct gd_link_question question)
{
    if ((question.link != GD_NO_LINK && question.link >= gd_links_end(graph)) ||
        question.class >= graph->classes.all->len || question.to_class >= graph->classes.all->len)
        return false;
    const struct gd_class *class = gd_class(graph, question.class);
    return !question.pointer || question.pointer >= GD_TIE_POINTER ||
           (class->is_positional && question.pointer < class->info->pointers);
}

static bool restore_links(struct gd_stash *stash)
{
    GD_SCRATCH *questions = NULL;
    if (!gd_stash_take(stash, GD_ANY_LENGTH, &questions) ||
        gd_get64(questions, 0) != hash_labels(stash->graph))
        return false;
    for (uint64_t at = 2; at + QUESTION_WORDS <= questions->length; at += QUESTION_WORDS) {
        struct gd_link_question question = {gd_get(questions, at), gd_get(questions, at + 1),
                                            gd_get(questions, at + 2), gd_get(questions, at + 3)};
        if (!could_be_asked(stash->graph, question))
            return false;
        gd_link_answer(stash->graph, question);
    }
    return true;
}

static bool links_fit_classes(struct ghcdebug_graph *graph)
{
    GD_FOCUS(graph->link, graph->class_of);
    for (uint32_t node = 0; node < graph->end; node++) {
        const struct gd_link *link = gd_link_of(graph, node);
        const struct gd_class *class = gd_class_of(graph, node);
        if (link->inside.type ? !class->weight : link->number && link->label != class->label)
            return false;
    }
    return true;
}

bool gd_owners_restore(struct ghcdebug_graph *graph)
{
    GD_STASH stash = gd_stash_open(graph, "owners");
    if (restore_links(&stash) && gd_stash_take_small(&stash, gd_links_end(graph), &graph->link) &&
        links_fit_classes(graph) && gd_stash_take_forest(&stash, &graph->owner))
        return true;
    gd_column_clear(&graph->link);
    gd_column_clear(&graph->owner);
    gd_links_free(graph->links);
    graph->links = gd_links_new();
    return false;
}

void gd_tree_save(struct ghcdebug_graph *graph, const struct gd_tree *tree)
{
    struct gd_column *all[] = {tree->below, tree->place_of};
    gd_stash_save(graph, "tree", all, G_N_ELEMENTS(all));
}

/* Whether all that each place dominates lies within what its dominator does. */
static bool is_nested(struct ghcdebug_graph *graph, const struct gd_tree *tree)
{
    GD_SCRATCH *ends = gd_column_new(graph->store, 0);
    GD_FOCUS(ends, tree->below);
    uint32_t end = graph->end;
    for (uint32_t place = 1; place < graph->end; place++) {
        uint32_t after = gd_tree_after(tree, place);
        if (place == end)
            end = gd_pop(ends);
        if (after > end)
            return false;
        if (after < end && after > place + 1) {
            gd_push(ends, end);
            end = after;
        }
    }
    return gd_tree_after(tree, 0) == graph->end;
}

static bool has_each_place_once(struct ghcdebug_graph *graph, const struct gd_tree *tree)
{
    GD_SCRATCH *taken = gd_column_new(graph->store, graph->end / 32 + 1);
    GD_FOCUS(taken, tree->place_of);
    for (uint32_t node = 0; node < graph->end; node++) {
        uint32_t place = gd_get(tree->place_of, node);
        if (gd_column_bit(taken, place))
            return false;
        gd_column_set_bit(taken, place);
    }
    return !gd_get(tree->place_of, GD_NO_NODE);
}

bool gd_tree_restore(struct ghcdebug_graph *graph, struct gd_tree *tree)
{
    GD_STASH stash = gd_stash_open(graph, "tree");
    if (gd_stash_take_below(&stash, graph->end, graph->end, &tree->below) &&
        is_nested(graph, tree) &&
        gd_stash_take_below(&stash, graph->end, graph->end, &tree->place_of) &&
        has_each_place_once(graph, tree))
        return true;
    gd_column_clear(&tree->below);
    gd_column_clear(&tree->place_of);
    return false;
}
