/* Immediate dominators, by the Semi-NCA form of Lengauer and Tarjan's algorithm, without recursion.
 *
 * Most closures have one referrer. So only the edges outside the depth-first tree are kept as
 * predecessors, and all after that search is done on the core: the ends of those edges and their
 * ancestors. Outside it, the parent is the dominator. The last step searches by skew-binary jump
 * pointers: the usual climb is quadratic on a long list whose elements are also held from
 * elsewhere, which is common in real heaps. */
#include "graph/tree.h"

struct search {
    struct ghcdebug_graph *graph;
    struct gd_column *number_of;
    struct gd_column *up;    /* By number: its parent in the depth-first tree. */
    struct gd_column *joins; /* Pairs of numbers: an edge outside that tree, from and to. */
    struct gd_column *stack;
    uint32_t count;
};

struct visit {
    uint32_t number, edge, end;
};

static inline struct visit enter(struct search *search, uint32_t node, uint32_t parent)
{
    struct visit visit = {.number = ++search->count};
    gd_set(search->number_of, node, visit.number);
    gd_set(search->up, visit.number, parent);
    visit.edge = gd_get(search->graph->first_edge, node);
    visit.end = gd_get(search->graph->first_edge, node + 1);
    return visit;
}

/* A visit with no edges left is not kept, so a list needs no stack. */
static void suspend(struct search *search, struct visit visit)
{
    if (visit.edge == visit.end)
        return;
    gd_push(search->stack, visit.number);
    gd_push(search->stack, visit.edge);
    gd_push(search->stack, visit.end);
}

static struct visit resume(struct search *search)
{
    struct visit visit;
    visit.end = gd_pop(search->stack);
    visit.edge = gd_pop(search->stack);
    visit.number = gd_pop(search->stack);
    return visit;
}

/* Whether the node is new. If not, notes the edge. */
static bool arrive(struct search *search, uint32_t node, uint32_t from)
{
    uint32_t number = gd_get(search->number_of, node);
    if (number && number != from) {
        gd_push(search->joins, from);
        gd_push(search->joins, number);
    }
    return !number;
}

static struct ghcdebug_error *search_from(struct search *search, uint32_t root)
{
    struct ghcdebug_graph *graph = search->graph;
    struct visit visit = enter(search, root, 0);
    while (visit.edge < visit.end || search->stack->length) {
        if (visit.edge >= visit.end) {
            visit = resume(search);
            continue;
        }
        uint32_t node = gd_get(graph->edges, visit.edge++);
        if (!node || !arrive(search, node, visit.number))
            continue;
        GD_TRY(gd_checkpoint(graph, "ordering closures", search->count, graph->end));
        suspend(search, visit);
        visit = enter(search, node, visit.number);
    }
    return NULL;
}

static struct ghcdebug_error *search_all(struct search *search)
{
    struct ghcdebug_graph *graph = search->graph;
    GD_SCRATCH *stack = search->stack = gd_column_new(graph->store, 0);
    GD_FOCUS(search->number_of, graph->first_edge, graph->edges, search->up, stack);
    for (uint64_t i = 0; i < graph->roots->length; i++) {
        uint32_t root = gd_get(graph->roots, i);
        if (arrive(search, root, 0))
            GD_TRY(search_from(search, root));
    }
    return gd_store_error(graph->store);
}

/* In `core`, each word of bits follows the count of those before it. */
static uint64_t word_for(uint32_t number)
{
    return (uint64_t)(number / 32) * 2;
}

static bool is_in_core(struct gd_column *core, uint32_t number)
{
    return gd_get(core, word_for(number) + 1) >> number % 32 & 1;
}

static uint32_t rank_in_core(struct gd_column *core, uint32_t number)
{
    uint32_t before = gd_get(core, word_for(number) + 1) & ((UINT32_C(1) << number % 32) - 1);
    return gd_get(core, word_for(number)) + gd_count_bits(before);
}

/* Numbers the core from 1, in the same order, and lists its former numbers. The joins and `core_up`
 * get the new ones. */
static struct ghcdebug_error *take_core(struct search *search, struct gd_column *numbers,
                                        struct gd_column *core_up)
{
    struct ghcdebug_graph *graph = search->graph;
    struct gd_column *joins = search->joins;
    GD_SCRATCH *core = gd_column_new(graph->store, word_for(graph->end) + 2);
    GD_FOCUS(core, search->up, joins, numbers, core_up);
    gd_set(core, 1, 1);
    for (uint64_t i = 0; i < joins->length; i++) {
        GD_TRY(gd_checkpoint(graph, "finding shared closures", i, 2 * joins->length));
        for (uint32_t at = gd_get(joins, i); at && !is_in_core(core, at);
             at = gd_get(search->up, at))
            *gd_at(core, word_for(at) + 1) |= UINT32_C(1) << at % 32;
    }
    for (uint32_t first = 0; first < graph->end; first += 32) {
        GD_TRY(gd_checkpoint(graph, "numbering shared closures", first + 31, graph->end));
        gd_set(core, word_for(first), (uint32_t)numbers->length);
        for (uint32_t bits = gd_get(core, word_for(first) + 1); bits; bits &= bits - 1) {
            uint32_t number = first + __builtin_ctz(bits);
            gd_push(numbers, number);
            gd_push(core_up, rank_in_core(core, gd_get(search->up, number)));
        }
    }
    for (uint64_t i = 0; i < joins->length; i++) {
        GD_TRY(
            gd_checkpoint(graph, "finding shared closures", joins->length + i, 2 * joins->length));
        gd_set(joins, i, rank_in_core(core, gd_get(joins, i)));
    }
    return gd_store_error(graph->store);
}

/* Turns the pairs into one list for each target: `heads` and each pair's second word lead on. */
static struct ghcdebug_error *link_joins(struct search *search, struct gd_column *heads)
{
    struct gd_column *joins = search->joins;
    for (uint64_t pair = 0; pair < joins->length / 2; pair++) {
        GD_TRY(gd_checkpoint(search->graph, "listing referrers", pair, joins->length / 2));
        uint32_t target = gd_get(joins, 2 * pair + 1);
        gd_set(joins, 2 * pair + 1, gd_get(heads, target));
        gd_set(heads, target, (uint32_t)pair + 1);
    }
    return NULL;
}

/* The least semidominator among the ancestors of `from` that come after `current`. `least` holds
 * that for the way up to `ancestor`, and the way is halved as we go. */
static uint32_t evaluate(struct gd_column *ancestor, struct gd_column *least, uint32_t from,
                         uint32_t current)
{
    uint32_t best = from;
    while (from > current) {
        uint32_t next = gd_get(ancestor, from), here = gd_get(least, from);
        if (next > current) {
            uint32_t above = gd_get(least, next);
            here = MIN(here, above);
            next = gd_get(ancestor, next);
            gd_set(least, from, here);
            gd_set(ancestor, from, next);
        }
        best = MIN(best, here);
        from = next;
    }
    return best;
}

static struct ghcdebug_error *find_semidominators(struct search *search, struct gd_column *semi)
{
    struct ghcdebug_graph *graph = search->graph;
    GD_SCRATCH *ancestor = gd_column_new(graph->store, semi->length);
    /* Until a number's turn comes, this is the head of its list of joins. */
    GD_SCRATCH *least = gd_column_new(graph->store, semi->length);
    GD_FOCUS(least, ancestor, search->joins, search->up, semi);
    GD_TRY(link_joins(search, least));
    for (uint32_t current = search->count; current > 0; current--) {
        GD_TRY(
            gd_checkpoint(graph, "finding dominators", search->count - current, 2 * search->count));
        uint32_t parent = gd_get(search->up, current), best = parent;
        for (uint64_t link = gd_get(least, current); link && best;
             link = gd_get(search->joins, 2 * link - 1)) {
            uint32_t found =
                evaluate(ancestor, least, gd_get(search->joins, 2 * link - 2), current);
            best = MIN(best, found);
        }
        gd_set(ancestor, current, parent);
        gd_set(least, current, best);
        gd_set(semi, current, best);
    }
    return gd_store_error(graph->store);
}

/* A dominator is the nearest of the parent's dominators that is no later than the semidominator.
 * They replace the parents in `up`. */
static struct ghcdebug_error *find_dominators(struct search *search, struct gd_column *semi)
{
    struct ghcdebug_graph *graph = search->graph;
    GD_SCRATCH *jump = gd_column_new(graph->store, semi->length);
    GD_SCRATCH *depth = gd_column_new(graph->store, semi->length);
    GD_FOCUS(search->up, jump, depth, semi);
    for (uint32_t current = 1; current <= search->count; current++) {
        GD_TRY(
            gd_checkpoint(graph, "finding dominators", search->count + current, 2 * search->count));
        uint32_t found = gd_get(search->up, current), bound = gd_get(semi, current);
        while (found > bound) {
            uint32_t far = gd_get(jump, found);
            found = far >= bound ? far : gd_get(search->up, found);
        }
        gd_set(search->up, current, found);
        /* Most closures are leaves, which no later search will pass. */
        if (current == search->count || gd_get(search->up, current + 1) != current)
            continue;
        uint32_t once = gd_get(jump, found), twice = gd_get(jump, once);
        uint32_t level = gd_get(depth, found), middle = gd_get(depth, once);
        gd_set(jump, current, level - middle == middle - gd_get(depth, twice) ? twice : found);
        gd_set(depth, current, level + 1);
    }
    return gd_store_error(graph->store);
}

struct ghcdebug_error *gd_dominate(struct ghcdebug_graph *graph, struct gd_column *number_of,
                                   struct gd_column *dominator)
{
    GD_SCRATCH *joins = gd_column_new(graph->store, 0);
    GD_SCRATCH *numbers = gd_column_new(graph->store, 0);
    GD_SCRATCH *up = gd_column_new(graph->store, 0);
    struct search search = {
        .graph = graph, .number_of = number_of, .up = dominator, .joins = joins};
    GD_TRY(search_all(&search));
    GD_TRY(take_core(&search, numbers, up));
    GD_SCRATCH *semi = gd_column_new(graph->store, up->length);
    search.up = up;
    search.count = (uint32_t)up->length - 1;
    GD_TRY(find_semidominators(&search, semi));
    gd_column_clear(&joins);
    GD_TRY(find_dominators(&search, semi));
    GD_FOCUS(numbers, up, dominator);
    for (uint32_t i = 1; i <= search.count; i++)
        gd_set(dominator, gd_get(numbers, i), gd_get(numbers, gd_get(up, i)));
    return gd_store_error(graph->store);
}
