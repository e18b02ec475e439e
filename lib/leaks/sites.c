/* Makes the tree of sites in one visit to each closure. The heaviest closures go first, so that if
 * the sites run out, it is the lightest that are lumped with the site above them. */
#include "leaks/sites.h"

#include "leaks/frames.h"

#define MOST_SITES 16384
#define MOST_KNOWN_STEPS (4 * MOST_SITES)
#define MOST_DEPTH 96
#define MOST_UNNAMED_STEPS 8
#define TELLING_FRAMES 32
#define WEIGHTS 64
/* Of the memory limit: the site, the steps to it, and its like in an earlier heap and for a later.
 */
#define BYTES_PER_SITE UINT64_C(1024)
#define SITES_PER_STEP 1024
#define RECENT_STEPS 2048

struct maker {
    struct gd_sites *sites;
    struct ghcdebug_graph *graph;
    GHashTable *steps; /* To the site that each leads to. */
    struct recent_step {
        struct gd_site *from, *to;
        uint32_t link, class;
    } recent[RECENT_STEPS];
    GHashTable *members;        /* The sites in each structure that recurs, by local position. */
    GPtrArray *queues[WEIGHTS]; /* Sites, by the logarithm of their `waiting_words`. */
    unsigned heaviest;
    uint64_t visited;
    struct gd_site *site; /* Whose nodes are being visited. */
    /* Of the thread at hand. */
    const struct ghcdebug_frame *frame;
    uint64_t likeness;
    unsigned frames;
    struct ghcdebug_error *err;
};

/* The way from a site to a node. */
struct step {
    enum gd_site_kind kind;
    uint64_t what, way;
    uint32_t node;
};

static inline void set_kin(struct gd_sites *sites, uint32_t node, enum gd_kin kin, uint32_t value)
{
    gd_set(sites->family, (uint64_t)node * GD_KINS + kin, value);
}

static inline uint32_t add_words(struct gd_sites *sites, uint32_t node, uint64_t more)
{
    uint32_t words = (uint32_t)MIN(gd_kin(sites, node, GD_KIN_WORDS) + more, UINT32_MAX);
    set_kin(sites, node, GD_KIN_WORDS, words);
    return words;
}

static inline void add_child(struct gd_sites *sites, uint32_t owner, uint32_t node)
{
    uint32_t words = add_words(sites, node, gd_class_of(sites->graph, node)->weight / GD_WORD);
    uint32_t first = gd_kin(sites, owner, GD_KIN_CHILD);
    add_words(sites, owner, words);
    if (first && gd_kin(sites, first, GD_KIN_WORDS) >= words) {
        set_kin(sites, node, GD_KIN_NEXT, gd_kin(sites, first, GD_KIN_NEXT));
        set_kin(sites, first, GD_KIN_NEXT, node);
    } else {
        set_kin(sites, node, GD_KIN_NEXT, first);
        set_kin(sites, owner, GD_KIN_CHILD, node);
    }
}

/* Adds each node to its owner once all of its own children are in. Roots go to node 0. Until then,
 * a node's GD_KIN_NEXT counts the children that are missing. */
static struct ghcdebug_error *weigh(struct gd_sites *sites)
{
    struct ghcdebug_graph *graph = sites->graph;
    GD_FOCUS(sites->family, graph->owner, graph->class_of);
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "weighing owners", node, 2 * (uint64_t)graph->end));
        uint32_t owner = gd_owner(graph, node);
        set_kin(sites, owner, GD_KIN_NEXT, gd_kin(sites, owner, GD_KIN_NEXT) + 1);
    }
    for (uint32_t start = 1, added = 0; start < graph->end; start++) {
        if (gd_kin(sites, start, GD_KIN_NEXT) || !gd_get(graph->owner, start))
            continue;
        for (uint32_t node = start, owner;; node = owner) {
            GD_TRY(gd_checkpoint(graph, "weighing owners", graph->end + added++,
                                 2 * (uint64_t)graph->end));
            owner = gd_owner(graph, node);
            add_child(sites, owner, node);
            uint32_t missing = gd_kin(sites, owner, GD_KIN_NEXT) - 1;
            set_kin(sites, owner, GD_KIN_NEXT, missing);
            if (!owner || missing || owner > start)
                break;
        }
    }
    return gd_store_error(graph->store);
}

static enum gd_site_kind kind_of(struct ghcdebug_graph *graph, const struct gd_class *class,
                                 const struct gd_link *link)
{
    if (link->inside.type)
        return GD_SITE_LIBRARY;
    if (class->caf)
        return GD_SITE_CAF;
    if (gd_class_is_code(class))
        return gd_class_is_thunk(class) ? GD_SITE_THUNK : GD_SITE_FUNCTION;
    /* The runtime's own constructors have no package. */
    if (gd_class_family(class) == GHCDEBUG_FAMILY_CONSTRUCTOR && strchr(class->info->key, ':'))
        return gd_label(graph, class->label)->is_record ? GD_SITE_RECORD : GD_SITE_PLAIN;
    switch (class->weight ? class->info->type : GHCDEBUG_INVALID_OBJECT) {
    case GHCDEBUG_TSO:
        return GD_SITE_THREAD;
    case GHCDEBUG_ARR_WORDS:
        return GD_SITE_BYTES;
    case GHCDEBUG_WEAK:
        return GD_SITE_WEAK;
    case GHCDEBUG_COMPACT_NFDATA:
        return GD_SITE_COMPACT;
    default:
        return GD_SITE_RUNTIME;
    }
}

/* `way` tells apart the pointers of a function or a frame, which links do not. */
static struct step step_to(struct ghcdebug_graph *graph, uint32_t node, uint64_t way)
{
    const struct gd_link *link = gd_link_of(graph, node);
    enum gd_site_kind kind = kind_of(graph, gd_class_of(graph, node), link);
    bool is_any = kind == GD_SITE_THUNK || kind == GD_SITE_RUNTIME;
    return (struct step){.kind = kind,
                         .what = is_any ? kind : gd_link_value_hash(graph, link),
                         .way = gd_hash_mix(way, (uint64_t)link->pointer << 32 | link->via),
                         .node = node};
}

static struct gd_position position_below(const struct gd_site *site, uint64_t way)
{
    if (site->kind == GD_SITE_THUNK)
        return site->position;
    uint64_t step = gd_hash_mix(site->what, way);
    struct gd_position below = {gd_hash_mix(site->position.whole, step), step, step};
    if (site->kind == GD_SITE_LIBRARY || site->kind == GD_SITE_PLAIN) {
        below.local = gd_hash_mix(site->position.local, step);
        below.near = gd_hash_mix(site->position.near, step);
    } else if (site->kind != GD_SITE_RECORD && site->kind != GD_SITE_CAF) {
        below.near = 0;
    }
    return below;
}

static struct gd_site *add_site(struct maker *maker, struct gd_site *parent, struct step step)
{
    struct gd_site *site = g_new(struct gd_site, 1);
    *site = (struct gd_site){
        .kind = step.kind, .what = step.what, .number = maker->sites->all->len, .parent = parent};
    g_ptr_array_add(maker->sites->all, site);
    if (site->number % SITES_PER_STEP == 0)
        gd_store_set_aside(maker->graph->store, (site->number + SITES_PER_STEP) * BYTES_PER_SITE);
    if (parent) {
        site->position = position_below(parent, step.way);
        site->is_lazy = parent->is_lazy || step.kind == GD_SITE_THUNK;
        site->depth = parent->depth + 1;
    }
    if (step.node) {
        const struct gd_link *link = gd_link_of(maker->graph, step.node);
        site->class = gd_class_of(maker->graph, step.node);
        site->type = link->inside.type;
        site->via = link->via;
        site->pointer = link->pointer;
    }
    return site;
}

/* The site above that a step comes back to: the same field of the same record once more, or among
 * values that no record names, such as those of JSON, the same type. */
static struct gd_site *site_again(struct gd_site *from, struct step step, uint64_t local)
{
    bool is_lazy = from->is_lazy || step.kind == GD_SITE_THUNK;
    struct gd_site *like = NULL;
    unsigned unnamed = 0;
    for (struct gd_site *site = from; site->class && site->is_lazy == is_lazy;
         site = site->parent) {
        if (site->what == step.what && site->position.local == local)
            return site;
        if (unnamed == from->depth - site->depth && site->kind >= GD_SITE_PLAIN &&
            site->kind <= GD_SITE_THUNK) {
            if (step.kind == GD_SITE_THUNK && site->kind == step.kind &&
                site->parent->what == from->what)
                return site;
            unnamed++;
            like = !like && site->what == step.what ? site : like;
        }
    }
    return unnamed >= MOST_UNNAMED_STEPS ? like : NULL;
}

/* In a structure that recurs through many constructors, a site for each order of them would be too
 * many. There each local position has one. */
static struct gd_site *find_site(struct maker *maker, struct gd_site *from, struct step step)
{
    if (from->what == step.what && from->kind != GD_SITE_LIBRARY && from->kind != GD_SITE_PLAIN)
        return from;
    uint64_t local = position_below(from, step.way).local;
    struct gd_site *site = site_again(from, step, local), *whole = from;
    if (site) {
        site->recurs = site->in_cycle = true;
        for (; from != site; from = from->parent)
            from->in_cycle = true;
        return site;
    }
    while (whole && !whole->recurs)
        whole = whole->parent;
    void *key =
        whole ? (void *)gd_hash_mix(gd_hash_mix(local + from->is_lazy, step.what), whole->number)
              : NULL;
    site = key ? g_hash_table_lookup(maker->members, key) : NULL;
    if (site || maker->sites->all->len >= MOST_SITES || from->depth >= MOST_DEPTH)
        return site;
    site = add_site(maker, from, step);
    if (key)
        g_hash_table_insert(maker->members, key, site);
    return site;
}

static inline void wait_at(struct maker *maker, struct gd_site *site, uint32_t node)
{
    gd_set_small(maker->sites->site_of, node, site->number);
    const struct gd_class *class = gd_class_of(maker->graph, node);
    site->now.own += (int64_t) class->weight;
    site->is_mutable |= site->type && class->is_mutable;
    site->now.closures++;
    if (!gd_kin(maker->sites, node, GD_KIN_CHILD) && site->kind != GD_SITE_THREAD)
        return;
    set_kin(maker->sites, node, GD_KIN_NEXT, site->waiting);
    unsigned before = site->waiting ? g_bit_storage(site->waiting_words) : 0;
    site->waiting = node;
    site->waiting_words += gd_kin(maker->sites, node, GD_KIN_WORDS);
    unsigned weight = g_bit_storage(site->waiting_words);
    if (weight != before && site != maker->site)
        g_ptr_array_add(maker->queues[weight], site);
    maker->heaviest = MAX(maker->heaviest, weight);
}

static struct gd_site *site_after(struct maker *maker, struct gd_site *from, struct step step)
{
    uint64_t way = from->kind == GD_SITE_THUNK ? 0 : step.way;
    void *key = (void *)gd_hash_mix(gd_hash_mix(way, step.what), from->number);
    struct gd_site *site = g_hash_table_lookup(maker->steps, key);
    if (!site) {
        site = find_site(maker, from, step);
        if (site && g_hash_table_size(maker->steps) < MOST_KNOWN_STEPS)
            g_hash_table_insert(maker->steps, key, site);
    }
    return site;
}

/* As site_after, for a node that is told apart by its link and class alone. */
static inline struct gd_site *site_for(struct maker *maker, struct gd_site *from, uint32_t node)
{
    uint32_t link = gd_get_small(maker->graph->link, node);
    uint32_t class = gd_get_small(maker->graph->class_of, node);
    uint32_t hash = from->number * 0x9e3779b1 + link * 0x85ebca6b + class * 0xc2b2ae35;
    struct recent_step *recent = &maker->recent[(hash >> 16) % RECENT_STEPS];
    if (recent->from == from && recent->link == link && recent->class == class)
        return recent->to;
    struct gd_site *site = site_after(maker, from, step_to(maker->graph, node, 0));
    if (site && g_hash_table_size(maker->steps) < MOST_KNOWN_STEPS)
        *recent = (struct recent_step){from, site, link, class};
    return site;
}

static void enter(struct maker *maker, struct gd_site *from, struct gd_site *site, uint32_t node)
{
    struct gd_sites *sites = maker->sites;
    from->now.parts++;
    if (!site) {
        from->lumped += gd_owned_size(sites, node);
        return;
    }
    site->now.values++;
    site->now.heads += site->parent == from || !gd_site_is_within(from, site);
    if (!site->example || (site->parent == from && gd_kin(sites, node, GD_KIN_WORDS) >
                                                       gd_kin(sites, site->example, GD_KIN_WORDS)))
        site->example = node;
    wait_at(maker, site, node);
}

static inline bool is_inside(struct maker *maker, const struct gd_site *site, uint32_t node)
{
    enum gd_via via = gd_link_of(maker->graph, node)->via;
    return via == GD_VIA_INSIDE || via == GD_VIA_BUFFER ||
           (site->kind == GD_SITE_THREAD &&
            gd_class_is(gd_class_of(maker->graph, node), GHCDEBUG_STACK));
}

/* Settles the site of a value that code points to, before the visit to that code's children. */
static void place_early(struct maker *maker, struct gd_site *from, uint32_t node, uint64_t way)
{
    if (gd_get_small(maker->sites->site_of, node) || is_inside(maker, from, node))
        return;
    struct gd_site *site = site_after(maker, from, step_to(maker->graph, node, way));
    gd_set_small(maker->sites->site_of, node, site ? site->number : 0);
}

static bool place_slot(void *context, const struct ghcdebug_edge *edge)
{
    struct maker *maker = context;
    struct ghcdebug_graph *graph = maker->graph;
    uint32_t node = gd_graph_value(graph, gd_index_node(graph->index, edge->target));
    uint32_t owner = node ? gd_owner(graph, node) : GD_NO_NODE;
    if (!owner || !gd_class_is(gd_class_of(graph, owner), GHCDEBUG_STACK))
        return true;
    uint64_t chunk = gd_index_address(graph->index, owner), frame = maker->frame->address;
    if (frame - chunk < gd_class_of(graph, owner)->weight && edge->slot)
        place_early(maker, maker->site, node,
                    gd_hash_mix(maker->frame->info->pointer, edge->slot - frame));
    return true;
}

static bool place_frame(void *context, const struct ghcdebug_frame *frame)
{
    struct maker *maker = context;
    maker->frame = frame;
    maker->site->now.frames++;
    maker->err =
        gd_unless_local(ghcdebug_frame_edges(maker->graph->reader, frame, place_slot, maker));
    return !maker->err;
}

static void place_captures(struct maker *maker, struct gd_site *site, uint32_t function)
{
    struct gd_edges_of edges = gd_edges_of(maker->graph, function);
    for (uint32_t target, pointer; gd_next_edge(&edges, &target, &pointer);) {
        target = gd_graph_value(maker->graph, target);
        if (target && gd_owner(maker->graph, target) == function)
            place_early(maker, site, target, edges.at - edges.first);
    }
}

static struct ghcdebug_error *visit(struct maker *maker, struct gd_site *site, uint32_t node)
{
    struct ghcdebug_graph *graph = maker->graph;
    if (site->kind == GD_SITE_FUNCTION) {
        place_captures(maker, site, node);
    } else if (site->kind == GD_SITE_THREAD &&
               gd_class_is(gd_class_of(graph, node), GHCDEBUG_TSO)) {
        GD_TRY(gd_check_cancel(graph->env));
        GD_TRY(gd_each_frame(graph, node, place_frame, maker));
        GD_TRY(maker->err);
    }
    for (uint32_t child = gd_kin(maker->sites, node, GD_KIN_CHILD), next; child; child = next) {
        GD_TRY(gd_checkpoint(graph, "looking for leaks", maker->visited++, graph->end));
        next = gd_kin(maker->sites, child, GD_KIN_NEXT);
        if (is_inside(maker, site, child))
            wait_at(maker, site, child);
        else if (gd_get_small(maker->sites->site_of, child))
            enter(maker, site, gd_site_of(maker->sites, child), child);
        else
            enter(maker, site, site_for(maker, site, child), child);
    }
    return NULL;
}

/* The nodes that wait lie anywhere, so the words for the next visit are asked for during this. */
GD_PREFETCHER void prefetch_visit(const struct gd_sites *sites, uint32_t node)
{
    if (!sites->family->flat)
        return;
    uint32_t child = gd_kin(sites, node, GD_KIN_CHILD);
    gd_prefetch(sites->family, (uint64_t)gd_kin(sites, node, GD_KIN_NEXT) * GD_KINS);
    gd_prefetch(sites->family, (uint64_t)child * GD_KINS);
    gd_prefetch(sites->site_of, child);
    gd_prefetch(sites->graph->link, child);
    gd_prefetch(sites->graph->class_of, child);
}

static struct ghcdebug_error *visit_all(struct maker *maker)
{
    while (maker->heaviest) {
        GPtrArray *queue = maker->queues[maker->heaviest];
        if (!queue->len) {
            maker->heaviest--;
            continue;
        }
        struct gd_site *site = g_ptr_array_steal_index_fast(queue, queue->len - 1);
        maker->site = site;
        for (uint32_t node; (node = site->waiting);) {
            site->waiting = gd_kin(maker->sites, node, GD_KIN_NEXT);
            prefetch_visit(maker->sites, site->waiting);
            site->waiting_words = site->waiting ? site->waiting_words : 0;
            GD_TRY(visit(maker, site, node));
        }
    }
    return NULL;
}

/* Threads are alike if their newest frames are of the same kinds, however often each repeats. */
static bool note_frame(void *context, const struct ghcdebug_frame *frame)
{
    struct maker *maker = context;
    maker->likeness |= UINT64_C(1) << gd_hash_mix(frame->info->pointer, 0) % 64;
    return ++maker->frames < TELLING_FRAMES;
}

static bool note_stable_pointer(void *context, const struct ghcdebug_root *root)
{
    struct maker *maker = context;
    struct ghcdebug_graph *graph = maker->graph;
    uint32_t node = gd_graph_value(graph, gd_index_node(graph->index, root->address));
    if (root->kind == GHCDEBUG_ROOT_STABLE_POINTER && node && !gd_owner(graph, node))
        gd_set_small(maker->sites->site_of, node, GD_SITE_STABLE);
    return true;
}

/* The first sites have the numbers of their kinds. */
static struct ghcdebug_error *enter_roots(struct maker *maker)
{
    struct gd_sites *sites = maker->sites;
    struct gd_site *top = add_site(maker, NULL, (struct step){.kind = GD_SITE_TOP});
    for (enum gd_site_kind kind = GD_SITE_OUTSIDE; kind <= GD_SITE_ROOTS; kind++)
        add_site(maker, top, (struct step){.kind = kind, .what = kind});
    GD_TRY(gd_unless_local(ghcdebug_heap_roots(maker->graph->heap, note_stable_pointer, maker)));
    for (uint32_t node = gd_kin(sites, 0, GD_KIN_CHILD), next; node; node = next) {
        next = gd_kin(maker->sites, node, GD_KIN_NEXT);
        struct step step = step_to(maker->graph, node, 0);
        struct gd_site *from = gd_site_of(sites, node);
        gd_set_small(sites->site_of, node, 0);
        if (step.kind == GD_SITE_THREAD && gd_flags(maker->graph, node) & GD_FLAG_ROOT) {
            GD_TRY(gd_check_cancel(maker->graph->env));
            maker->likeness = maker->frames = 0;
            GD_TRY(gd_each_frame(maker->graph, node, note_frame, maker));
            step.way = maker->likeness;
            from = top;
        } else if (from == top && step.kind != GD_SITE_CAF) {
            bool is_dying = gd_flags(maker->graph, node) & GD_FLAG_FINALIZER;
            from = gd_site_at(sites, is_dying ? GD_SITE_DYING : GD_SITE_ROOTS);
        }
        enter(maker, from, site_after(maker, from, step), node);
    }
    return NULL;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct gd_site *a = *(struct gd_site *const *)left, *b = *(struct gd_site *const *)right;
    return (a->now.size < b->now.size) - (a->now.size > b->now.size);
}

GPtrArray *gd_sites_by_size(const struct gd_sites *sites)
{
    GPtrArray *sorted = g_ptr_array_copy(sites->all, NULL, NULL);
    g_ptr_array_set_free_func(sorted, NULL);
    g_ptr_array_sort(sorted, compare_sizes);
    return sorted;
}

static void add_up(struct gd_sites *sites)
{
    for (guint i = sites->all->len; i-- > 0;) {
        struct gd_site *site = gd_site_at(sites, i);
        site->now.size += site->now.own + site->lumped;
        if (site->parent)
            site->parent->now.size += site->now.size;
    }
    g_autoptr(GPtrArray) sorted = gd_sites_by_size(sites);
    for (guint i = sorted->len; i-- > 0;) {
        struct gd_site *site = sorted->pdata[i];
        if (site->parent) {
            site->sibling = site->parent->child;
            site->parent->child = site;
        }
    }
}

static struct ghcdebug_error *make(struct maker *maker)
{
    struct gd_sites *sites = maker->sites;
    GD_TRY(gd_owners_require(maker->graph));
    GD_TRY(weigh(sites));
    GD_FOCUS(sites->site_of, maker->graph->link, maker->graph->class_of, sites->family);
    GD_TRY(enter_roots(maker));
    GD_TRY(visit_all(maker));
    add_up(sites);
    return gd_store_error(maker->graph->store);
}

struct ghcdebug_error *gd_sites_init(struct gd_sites *sites, struct ghcdebug_graph *graph)
{
    *sites =
        (struct gd_sites){.graph = graph,
                          .all = g_ptr_array_new_with_free_func(g_free),
                          .site_of = gd_column_new_small(graph->store, graph->end, MOST_SITES),
                          .family = gd_column_new(graph->store, (uint64_t)graph->end * GD_KINS)};
    g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    struct maker maker = {.sites = sites, .graph = graph, .steps = steps, .members = members};
    for (int i = 0; i < WEIGHTS; i++)
        maker.queues[i] = g_ptr_array_new();
    struct ghcdebug_error *err = make(&maker);
    for (int i = 0; i < WEIGHTS; i++)
        g_ptr_array_unref(maker.queues[i]);
    return err;
}

void gd_sites_clear(struct gd_sites *sites)
{
    g_clear_pointer(&sites->all, g_ptr_array_unref);
    gd_column_clear(&sites->site_of);
    gd_column_clear(&sites->family);
    if (sites->graph)
        gd_store_set_aside(sites->graph->store, 0);
}
