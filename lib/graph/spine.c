#include "graph/spine.h"

#define MOST_STEPS 4096
#define MOST_TURNS 128
#define MOST_CHILDREN 64
#define LEAST_RECURRENCES 3

/* Among the first few, the child that dominates the most closures; or 0. */
static uint32_t heaviest_child(const struct gd_tree *tree, uint32_t place)
{
    uint32_t end = gd_tree_after(tree, place), best = 0, most = 0;
    uint32_t child = place + 1;
    for (int i = 0; i < MOST_CHILDREN && child < end; i++) {
        uint32_t after = gd_tree_after(tree, child);
        if (after - child > most) {
            most = after - child;
            best = child;
        }
        child = after;
    }
    return best;
}

/* The labels on the way down, with each run of one label as one turn. */
static unsigned list_turns(struct ghcdebug_graph *graph, uint32_t place, uint32_t *turns)
{
    unsigned count = 0;
    for (int i = 0; place && i < MOST_STEPS && count < MOST_TURNS; i++) {
        uint32_t label = gd_class_at(graph, place)->label;
        if (label != GD_UNSEEN && (!count || turns[count - 1] != label))
            turns[count++] = label;
        place = heaviest_child(graph->tree, place);
    }
    return count;
}

static bool recurs(const uint32_t *turns, unsigned count, uint32_t label)
{
    unsigned seen = 0;
    for (unsigned i = 0; i < count; i++)
        seen += turns[i] == label;
    return seen >= LEAST_RECURRENCES;
}

struct gd_spine gd_spine_below(struct ghcdebug_graph *graph, uint32_t place)
{
    uint32_t own = gd_class_at(graph, place)->label;
    struct gd_spine spine = {.labels = {own}, .count = 1}, growing = spine;
    uint32_t turns[MOST_TURNS];
    unsigned count = own == GD_UNSEEN ? 0 : list_turns(graph, place, turns);
    for (unsigned i = 0; i < count && recurs(turns, count, turns[i]); i++) {
        if (turns[i] == own)
            spine = growing;
        if (gd_spine_has(&growing, turns[i]))
            continue;
        if (growing.count == GD_MOST_SPINE_LABELS)
            break;
        growing.labels[growing.count++] = turns[i];
    }
    return spine;
}
