/* Goes down the folded dominator tree, and stops where memory fans out: at a long spine, a wide
 * array, a deep stack or a crowd of threads. What a suspect further down keeps is not counted
 * again for the one above it. */
#include "leaks/suspect.h"

#include "graph/spine.h"

#define FAN_OUT 8
#define LEAST_CHAIN 8
#define LEAST_STREAM 64
#define LEAST_SHARED 64
#define LEAST_THREADS 100
#define LEAST_STACK (128 * GD_KIB)
#define MOST_CHILDREN 64
#define MOST_CELLS_AHEAD 100000

/* What lies above an entry. */
struct context {
    const struct ghcdebug_dominator *parent;
    const char *caf; /* Its name, unless a mutable cell lies between. */
    uint64_t position;
    bool in_suspect, in_chain;
};

/* The heaviest child that carries the spine on; or 0. */
static uint32_t next_link(struct ghcdebug_graph *graph, uint32_t place,
                          const struct gd_spine *spine, bool any_thunk)
{
    uint32_t end = gd_tree_after(graph->tree, place), best = 0, most = 0;
    uint32_t child = place + 1;
    for (int i = 0; i < MOST_CHILDREN && child < end; i++) {
        uint32_t after = gd_tree_after(graph->tree, child);
        uint32_t number = gd_get(graph->tree->class, child);
        const struct gd_class *class = gd_class(graph, number);
        bool links = class->is_indirection || (any_thunk && gd_class_is_thunk(class)) ||
                     (gd_spine_has(spine, class->label) && !(number & GD_ELEMENT));
        if (links && after - child > most) {
            most = after - child;
            best = child;
        }
        child = after;
    }
    return best;
}

static void count_thunk(struct gd_chain *chain, uint32_t label)
{
    chain->thunks++;
    for (int i = 0; i < GD_CHAIN_LABELS; i++) {
        if (!chain->labels[i] || chain->labels[i] == label) {
            chain->labels[i] = label;
            chain->counts[i]++;
            return;
        }
    }
}

/* When two lazy fields both refer to the previous record, neither thunk dominates it. So a link
 * also counts if it is reached through a thunk. */
static struct gd_chain follow_spine(struct ghcdebug_graph *graph, uint32_t head)
{
    struct gd_spine spine = gd_spine_below(graph, head);
    bool any_thunk = gd_class_is_thunk(gd_class(graph, gd_get(graph->tree->class, head)));
    struct gd_chain chain = {0};
    for (uint32_t place = head; place; place = next_link(graph, place, &spine, any_thunk)) {
        uint32_t node = gd_get(graph->tree->node, place);
        const struct gd_class *class = gd_class(graph, gd_get(graph->tree->class, place));
        if (class->is_indirection)
            continue;
        if (!gd_class_is_thunk(class) && chain.links) {
            uint32_t parent = gd_visible_parent(graph, node);
            class = parent == chain.last ? class : gd_class_of(graph, parent);
        }
        if (gd_class_is_thunk(class))
            count_thunk(&chain, class->label);
        chain.links++;
        chain.last = node;
    }
    return chain;
}

/* Whether the last field of a cell leads, past more such cells, to what is yet to be computed. */
static struct ghcdebug_error *is_unfinished(struct ghcdebug_graph *graph, uint32_t node, bool *out)
{
    struct ghcdebug_closure cell;
    GD_TRY(ghcdebug_read_closure(graph->reader, gd_index_address(graph->index, node), &cell));
    const struct ghcdebug_info *first = cell.info;
    if (ghcdebug_type_family(first->type) != GHCDEBUG_FAMILY_CONSTRUCTOR || !first->pointers)
        return NULL;
    for (int i = 0; i < MOST_CELLS_AHEAD && cell.info == first; i++) {
        uint64_t next;
        GD_TRY(ghcdebug_closure_field(graph->reader, &cell, first->pointers - 1, &next));
        GD_TRY(ghcdebug_read_value(graph->reader, next, &cell));
    }
    *out = cell.info == first || cell.info->type == GHCDEBUG_BLACKHOLE ||
           ghcdebug_type_family(cell.info->type) == GHCDEBUG_FAMILY_THUNK;
    return NULL;
}

static bool fans_out(const struct gd_inquiry *inquiry, const struct ghcdebug_dominator *entry)
{
    if (entry->count >= FAN_OUT * entry->heads || entry->size / entry->count >= inquiry->floor)
        return true;
    for (uint64_t i = 0; i < entry->child_count; i++)
        if (entry->children[i]->heads >= FAN_OUT * entry->count)
            return true;
    return false;
}

static bool is_chain(struct gd_inquiry *inquiry, const struct context *context,
                     struct gd_suspect *suspect)
{
    const struct ghcdebug_dominator *entry = suspect->entry;
    bool lone_thunk = entry->heads == 1 && gd_class_is_thunk(gd_entry_class(inquiry->graph, entry));
    if (context->in_chain || !(lone_thunk || entry->count >= LEAST_CHAIN / 2 * entry->heads))
        return false;
    suspect->chains = entry->heads;
    suspect->chain = follow_spine(inquiry->graph, gd_entry_of(entry)->place);
    return suspect->chain.thunks >= LEAST_CHAIN &&
           4 * suspect->chain.thunks >= suspect->chain.links;
}

static struct ghcdebug_error *classify_caf(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    bool unfinished = false;
    if (suspect->chain.links >= LEAST_STREAM)
        GD_TRY(gd_unless_local(is_unfinished(inquiry->graph, suspect->chain.last, &unfinished)));
    suspect->leak = unfinished ? GD_LEAK_STREAM : GD_LEAK_TABLE;
    return NULL;
}

static bool classify(struct gd_inquiry *inquiry, const struct context *context,
                     struct gd_suspect *suspect)
{
    const struct ghcdebug_dominator *entry = suspect->entry;
    const struct gd_class *class = gd_entry_class(inquiry->graph, entry);
    suspect->leak = GD_LEAK_THUNK_CHAIN;
    if (is_chain(inquiry, context, suspect))
        return true;
    /* Inside a suspect, only what stands out from its siblings is one of its own. */
    if (context->in_suspect && entry->heads > 1)
        return false;
    if (gd_class_is(class, GHCDEBUG_TSO)) {
        suspect->leak = GD_LEAK_THREADS;
        return entry->heads >= LEAST_THREADS && !context->parent->heads;
    }
    if (gd_class_is(class, GHCDEBUG_STACK)) {
        suspect->leak = GD_LEAK_STACK;
        return entry->size / entry->heads >= LEAST_STACK;
    }
    /* The runtime's queues of waiting threads, and a chain that goes on. */
    if (!class->weight || gd_class_is(class, GHCDEBUG_PRIM) ||
        gd_class_is(class, GHCDEBUG_MUT_PRIM) || (context->in_chain && gd_class_is_thunk(class)))
        return false;
    suspect->leak = GD_LEAK_CONTAINER;
    suspect->shared = !context->parent->heads && entry->heads >= LEAST_SHARED;
    return suspect->shared || fans_out(inquiry, entry);
}

static uint64_t label_hash(struct ghcdebug_graph *graph, const struct ghcdebug_dominator *entry)
{
    return gd_label(graph, gd_entry_class(graph, entry)->label)->hash;
}

/* Which thunk tops a chain is chance, so it plays no part. */
static uint64_t content_hash(struct ghcdebug_graph *graph, const struct gd_suspect *suspect)
{
    uint64_t hash = 0;
    const struct ghcdebug_dominator *entry = suspect->entry;
    for (int i = 0; i < 2 && entry && suspect->leak != GD_LEAK_THUNK_CHAIN; i++) {
        hash = gd_hash_mix(hash, label_hash(graph, entry));
        entry = entry->child_count ? entry->children[0] : NULL;
    }
    return hash;
}

static struct context descend(struct ghcdebug_graph *graph, struct context context,
                              const struct ghcdebug_dominator *entry)
{
    const struct gd_class *class = gd_entry_class(graph, entry);
    context.parent = entry;
    if (!gd_class_is_thunk(class))
        context.position = gd_hash_mix(context.position, label_hash(graph, entry));
    const char *caf =
        entry->heads == 1 ? gd_graph_caf_name(graph, gd_entry_node(graph, entry)) : NULL;
    if (gd_class_is_mutable(class))
        context.caf = NULL;
    else if (caf)
        context.caf = caf;
    return context;
}

/* Like chains in one container are one leak, though the largest stand alone in the tree. */
static bool join_chains(struct gd_inquiry *inquiry, const struct gd_suspect *suspect)
{
    if (suspect->leak != GD_LEAK_THUNK_CHAIN || suspect->parent->count == 1)
        return false;
    for (guint i = 0; i < inquiry->suspects->len; i++) {
        struct gd_suspect *other = &g_array_index(inquiry->suspects, struct gd_suspect, i);
        if (other->leak == suspect->leak && other->parent == suspect->parent &&
            other->chain.labels[0] == suspect->chain.labels[0]) {
            other->size += suspect->size;
            other->chains += suspect->chains;
            return true;
        }
    }
    return false;
}

/* Adds to `explained` the bytes of the suspects in and below the entry. */
static struct ghcdebug_error *detect(struct gd_inquiry *inquiry, const struct context *context,
                                     const struct ghcdebug_dominator *entry, uint64_t *explained)
{
    GD_TRY(gd_check_cancel(inquiry->graph->env));
    GD_TRY(gd_store_error(inquiry->graph->store));
    struct gd_suspect suspect = {
        .entry = entry, .parent = context->parent, .position = context->position};
    bool suspected = classify(inquiry, context, &suspect);
    struct context inner = descend(inquiry->graph, *context, entry);
    inner.in_suspect |= suspected;
    inner.in_chain |= suspected && suspect.leak == GD_LEAK_THUNK_CHAIN;

    uint64_t below = 0;
    for (uint64_t i = 0; i < entry->child_count; i++)
        GD_TRY(detect(inquiry, &inner, entry->children[i], &below));
    suspect.size = entry->retained - below;
    if (!suspected || suspect.size < inquiry->floor) {
        *explained += below;
        return NULL;
    }
    suspect.caf = inner.caf;
    if (suspect.leak == GD_LEAK_CONTAINER && suspect.caf)
        GD_TRY(classify_caf(inquiry, &suspect));
    suspect.content = content_hash(inquiry->graph, &suspect);
    if (!join_chains(inquiry, &suspect))
        g_array_append_val(inquiry->suspects, suspect);
    *explained += entry->retained;
    return NULL;
}

struct ghcdebug_error *gd_detect_tree(struct gd_inquiry *inquiry)
{
    struct ghcdebug_dominators_opts opts = {
        .size = sizeof opts, .flags = GHCDEBUG_DOMINATORS_RAW, .min_size = inquiry->floor / 2};
    GD_TRY(ghcdebug_graph_dominators(inquiry->graph, &opts, &inquiry->tree));
    const struct ghcdebug_dominator *top = ghcdebug_dominators_top(inquiry->tree);
    struct context context = {.parent = top};
    uint64_t explained = 0;
    for (uint64_t i = 0; i < top->child_count; i++)
        GD_TRY(detect(inquiry, &context, top->children[i], &explained));
    return NULL;
}
