/* Chooses for each node the referrer that a programmer would call its owner.
 *
 * The search is breadth first through data, in which a whole container or recursive value is one
 * step, so that its depth plays no part. Any other edge is put off until no data is left: optimised
 * code keeps on its stack the very parts that a record has names for. */
#include "graph/links.h"
#include "graph/restore.h"

#include "rts/thread.h"

#define MOST_SORTED_THREADS 65536

/* What an edge that is put off comes from. What a thunk owns is kept by thunks alone. */
enum tier {
    TIER_RUNNING,
    TIER_THUNK,
    TIER_RUNTIME,
    TIERS
};
/* What it leads to. Data that other data points to had better be reached that way. */
enum rank {
    RANK_TOP_RECORD,
    RANK_CODE,
    RANK_TOP_OTHER,
    RANK_RECORD,
    RANK_OTHER,
    RANKS
};

struct queue {
    struct gd_column *items;
    uint64_t next;
};

struct search {
    struct ghcdebug_graph *graph;
    struct gd_column *same; /* A stack of nodes of the value at hand. */
    struct gd_rounds data;
    struct queue later[TIERS * RANKS]; /* Each item is a node, its referrer and the link. */
    uint64_t done;
};

/* A node that leads nowhere is not queued. */
static inline void claim(struct search *search, struct gd_column *into, uint32_t node,
                         uint32_t owner, uint32_t link)
{
    struct ghcdebug_graph *graph = search->graph;
    if (gd_get_small(graph->link, node))
        return;
    gd_set(graph->owner, node, owner);
    gd_set_small(graph->link, node, link);
    if (gd_class_of(graph, node)->has_edges) {
        gd_prefetch(graph->first_edge, node);
        gd_push(into, node);
    }
}

static void put_off(struct search *search, enum tier tier, uint32_t node, uint32_t from,
                    uint32_t link)
{
    const struct gd_class *class = gd_class_of(search->graph, node);
    bool is_record = gd_label(search->graph, class->label)->is_record;
    enum rank rank = is_record ? RANK_TOP_RECORD : class->is_data ? RANK_TOP_OTHER : RANK_CODE;
    if (gd_flags(search->graph, node) & GD_FLAG_IN_DATA)
        rank = is_record ? RANK_RECORD : RANK_OTHER;
    struct gd_column *items = search->later[tier * RANKS + rank].items;
    gd_push(items, node);
    gd_push(items, from);
    gd_push(items, link);
}

static enum tier tier_of(struct ghcdebug_graph *graph, uint32_t from, enum gd_via via)
{
    const struct gd_class *class = gd_class_of(graph, from);
    if (via == GD_VIA_WEAK || via == GD_VIA_FINALIZER || via == GD_VIA_RUNTIME)
        return TIER_RUNTIME;
    bool has_ended = gd_class_is(class, GHCDEBUG_TSO) && !(gd_flags(graph, from) & GD_FLAG_ROOT);
    return has_ended || gd_class_is_thunk(class) ? TIER_THUNK : TIER_RUNNING;
}

static void follow(struct search *search, uint32_t from, uint32_t target, uint32_t number)
{
    struct ghcdebug_graph *graph = search->graph;
    const struct gd_link *link = gd_link(graph, number);
    bool is_same_value = link->via == GD_VIA_INSIDE || (link->label && link->label == link->from);
    if (!is_same_value && link->via <= GD_VIA_REST) {
        claim(search, search->data.next, target, from, number);
        return;
    }
    enum tier tier = is_same_value ? TIER_RUNNING : tier_of(graph, from, link->via);
    if (is_same_value ||
        (tier == TIER_RUNNING && gd_class_is(gd_class_of(graph, target), GHCDEBUG_STACK)))
        claim(search, search->same, target, from, number);
    else
        put_off(search, tier, target, from, number);
}

static void expand(struct search *search, uint32_t node)
{
    struct ghcdebug_graph *graph = search->graph;
    uint32_t link = gd_get_small(graph->link, node), class = gd_get_small(graph->class_of, node);
    struct gd_edges_of edges = gd_edges_of(graph, node);
    for (uint32_t target, pointer; gd_next_edge(&edges, &target, &pointer);) {
        target = gd_graph_value(graph, target);
        if (target && !gd_get_small(graph->link, target))
            follow(
                search, node, target,
                gd_link_follow(graph, link, class, pointer, gd_get_small(graph->class_of, target)));
    }
}

static bool is_drained(struct queue *queue)
{
    if (queue->next < queue->items->length)
        return false;
    queue->next = queue->items->length = 0;
    return true;
}

/* Takes the best edge that was put off. The outermost records all start level. */
static bool admit(struct search *search)
{
    for (unsigned i = 0; i < TIERS * RANKS; i++) {
        struct queue *queue = &search->later[i];
        for (; !is_drained(queue); queue->next += 3) {
            if (search->data.next->length && i % RANKS != RANK_TOP_RECORD)
                break;
            claim(search, search->data.next, gd_get(queue->items, queue->next),
                  gd_get(queue->items, queue->next + 1), gd_get(queue->items, queue->next + 2));
        }
        if (search->data.next->length)
            return true;
    }
    return false;
}

static uint32_t next_node(struct search *search)
{
    struct ghcdebug_graph *graph = search->graph;
    if (search->same->length)
        return gd_pop(search->same);
    gd_prefetch_edges(graph, &search->data);
    gd_prefetch(graph->class_of, gd_rounds_peek(&search->data, GD_AHEAD));
    gd_prefetch(graph->link, gd_rounds_peek(&search->data, GD_AHEAD));
    return gd_rounds_take(&search->data);
}

static struct ghcdebug_error *drain(struct search *search)
{
    do {
        for (uint32_t node; (node = next_node(search));) {
            GD_TRY(gd_checkpoint(search->graph, "choosing routes", search->done++,
                                 search->graph->end));
            expand(search, node);
        }
    } while (admit(search));
    return NULL;
}

static void start_at(struct search *search, uint32_t node)
{
    claim(search, search->data.next, node, node, gd_link_start(search->graph, node));
}

struct thread {
    uint64_t id;
    uint32_t node;
};

static int compare_threads(const void *left, const void *right)
{
    const struct thread *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

/* Addresses differ from heap to heap, so the oldest thread comes first. */
static struct ghcdebug_error *start_at_threads(struct search *search)
{
    struct ghcdebug_graph *graph = search->graph;
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread));
    for (uint64_t i = 0; i < graph->roots->length && threads->len < MOST_SORTED_THREADS; i++) {
        uint32_t node = gd_get(graph->roots, i);
        struct gd_thread thread = {0};
        if (!gd_class_is(gd_class_of(graph, node), GHCDEBUG_TSO))
            continue;
        GD_TRY(gd_unless_local(gd_decode_thread(gd_reader_access(graph->reader),
                                                gd_index_address(graph->index, node), &thread)));
        g_array_append_val(threads, ((struct thread){thread.id, node}));
    }
    g_array_sort(threads, compare_threads);
    for (guint i = 0; i < threads->len; i++)
        start_at(search, g_array_index(threads, struct thread, i).node);
    return NULL;
}

/* A route begins at a CAF, since which code uses it changes as the program runs. */
static void start_at_other_roots(struct search *search)
{
    struct ghcdebug_graph *graph = search->graph;
    for (uint32_t number = 1; number < graph->classes.all->len; number++)
        if (gd_class(graph, number)->caf)
            start_at(search, gd_index_node(graph->index, gd_class(graph, number)->caf));
    for (uint64_t i = 0; i < graph->roots->length; i++) {
        uint32_t node = gd_get(graph->roots, i);
        if (gd_class_is(gd_class_of(graph, node), GHCDEBUG_TSO))
            start_at(search, node);
        else
            put_off(search, gd_flags(graph, node) & GD_FLAG_ROOT ? TIER_RUNNING : TIER_RUNTIME,
                    node, node, gd_link_start(graph, node));
    }
}

static struct ghcdebug_error *search_all(struct search *search)
{
    struct ghcdebug_graph *graph = search->graph;
    GD_FOCUS(graph->link, graph->class_of, graph->first_edge, graph->edges, graph->owner,
             graph->flags, search->same, search->data.now, search->data.next);
    GD_TRY(start_at_threads(search));
    start_at_other_roots(search);
    GD_TRY(drain(search));
    gd_owners_save(graph);
    return gd_store_error(graph->store);
}

struct ghcdebug_error *gd_owners_require(struct ghcdebug_graph *graph)
{
    if (graph->owner || gd_owners_restore(graph))
        return NULL;
    graph->owner = gd_column_new(graph->store, graph->end);
    graph->link = gd_column_new_small(graph->store, graph->end, 0);
    GD_SCRATCH *same = gd_column_new(graph->store, 0);
    GD_SCRATCH *now = gd_column_new(graph->store, 0);
    GD_SCRATCH *next = gd_column_new(graph->store, 0);
    struct search search = {.graph = graph, .same = same, .data = {now, next}};
    for (unsigned i = 0; i < TIERS * RANKS; i++)
        search.later[i].items = gd_column_new(graph->store, 0);
    struct ghcdebug_error *err = search_all(&search);
    for (unsigned i = 0; i < TIERS * RANKS; i++)
        gd_column_clear(&search.later[i].items);
    if (err) {
        gd_column_clear(&graph->owner);
        gd_column_clear(&graph->link);
    }
    return err;
}
