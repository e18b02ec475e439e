/* Works from the top down, and never looks inside an entry that is too small to list. Recursion is
 * on the levels of the result, of which there are at most GHCDEBUG_MAX_DOMINATOR_DEPTH. */
#include "graph/fold.h"

#include "graph/spine.h"

#define DEFAULT_LIMIT 1000
#define DEFAULT_SHARE 10000
/* A sibling stands alone if it retains this part of what all that are like it do, or more. */
#define LONERS 4

struct ghcdebug_dominators {
    GPtrArray *allocations;
    GStringChunk *strings;
    struct gd_entry top;
};

/* Children that may become one entry. */
struct group {
    struct gd_weight retained;
    uint32_t heads;
    bool has_inner; /* Some head dominates another closure. */
    uint32_t place; /* Of the largest. */
    uint64_t start; /* Of their places in `work`. */
    uint64_t next;
};

struct bucket {
    struct group all;
    struct group largest[LONERS + 1];
    unsigned loners;    /* How many of those have left `all`. */
    struct group *kept; /* What `all` became, if it is listed. */
    uint32_t label;
};

struct folder {
    struct ghcdebug_graph *graph;
    struct ghcdebug_dominators_opts opts;
    struct ghcdebug_dominators *result;
    struct gd_column *work; /* The heads of the entries that wait to be filled. */
    GArray *buckets;
    uint32_t *bucket_of; /* By label: one more than its index, or 0. */
    uint64_t visited;
};

/* Goes through what a group's heads dominate, adding up the spine and stopping at each child. */
struct cursor {
    const struct gd_spine *spine;
    uint64_t head, last_head;
    uint32_t place, end;
    struct gd_weight own;
    uint64_t cafs;
};

static void count_own(struct cursor *cursor, const struct gd_class *class)
{
    cursor->own.size += class->weight;
    cursor->own.count += class->weight != 0;
    cursor->cafs += class->caf != 0;
}

/* Returns the child's place, or 0 at the end. */
static uint32_t next_child(struct folder *folder, struct cursor *cursor, uint32_t *label)
{
    const struct gd_tree *tree = folder->graph->tree;
    for (;; cursor->place++) {
        bool is_head = cursor->place >= cursor->end;
        if (is_head && cursor->head == cursor->last_head)
            return 0;
        if (is_head) {
            cursor->place = gd_get(folder->work, cursor->head++);
            cursor->end = gd_tree_after(tree, cursor->place);
        }
        uint32_t place = cursor->place, number = gd_get(tree->class, place);
        const struct gd_class *class = gd_class(folder->graph, number);
        *label = class->label;
        if (!is_head && *label != GD_UNSEEN &&
            (number & GD_ELEMENT || !gd_spine_has(cursor->spine, *label))) {
            cursor->place = gd_tree_after(tree, place);
            return place;
        }
        count_own(cursor, class);
    }
}

/* A group of leaves, none of them a CAF, is known without another look. */
static uint32_t heads_to_visit(const struct group *group)
{
    return group->has_inner || group->retained.count < group->heads ? group->heads : 0;
}

static struct cursor cursor_over(const struct group *group, const struct gd_spine *spine)
{
    uint32_t heads = heads_to_visit(group);
    return (struct cursor){.spine = spine,
                           .head = group->start,
                           .last_head = group->start + heads,
                           .own = heads ? (struct gd_weight){0} : group->retained};
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (a->retained.size != b->retained.size)
        return a->retained.size > b->retained.size ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void keep_largest(struct folder *folder, GArray *groups)
{
    g_array_sort(groups, compare_groups);
    g_array_set_size(groups, MIN(groups->len, folder->opts.limit));
}

static void offer(struct folder *folder, GArray *groups, const struct group *group)
{
    if (!group->heads || group->retained.size < folder->opts.min_size)
        return;
    g_array_append_val(groups, *group);
    if (groups->len / 2 > folder->opts.limit)
        keep_largest(folder, groups);
}

static struct bucket *bucket_for(struct folder *folder, uint32_t label)
{
    if (!folder->bucket_of[label]) {
        g_array_append_val(folder->buckets, ((struct bucket){.label = label}));
        folder->bucket_of[label] = folder->buckets->len;
    }
    return &g_array_index(folder->buckets, struct bucket, folder->bucket_of[label] - 1);
}

static void add_to_bucket(struct bucket *bucket, struct group child)
{
    bucket->all.heads++;
    bucket->all.has_inner |= child.has_inner;
    bucket->all.retained.size += child.retained.size;
    bucket->all.retained.count += child.retained.count;
    if (bucket->largest[LONERS].heads &&
        bucket->largest[LONERS].retained.size >= child.retained.size)
        return;
    for (int i = 0; i <= LONERS && child.heads; i++) {
        if (!bucket->largest[i].heads || compare_groups(&child, &bucket->largest[i]) < 0) {
            struct group displaced = bucket->largest[i];
            bucket->largest[i] = child;
            child = displaced;
        }
    }
}

static void offer_bucket(struct folder *folder, GArray *groups, struct bucket *bucket)
{
    struct group *all = &bucket->all, *largest = bucket->largest;
    for (; bucket->loners < LONERS && all->heads > 1; bucket->loners++, largest++) {
        if (largest->retained.size < MAX(folder->opts.min_size, all->retained.size / LONERS))
            break;
        offer(folder, groups, largest);
        all->heads--;
        all->retained.size -= largest->retained.size;
        all->retained.count -= largest->retained.count;
    }
    all->place = largest->place;
    offer(folder, groups, all);
}

static struct ghcdebug_error *gather(struct folder *folder, struct cursor *cursor, GArray *groups)
{
    struct ghcdebug_graph *graph = folder->graph;
    for (uint32_t place, label; (place = next_child(folder, cursor, &label));) {
        GD_TRY(gd_checkpoint(graph, "folding the tree", folder->visited++, graph->end));
        if (!groups)
            continue;
        struct group child = {
            .retained = gd_tree_retained(graph, place), .heads = 1, .place = place};
        child.has_inner = cursor->place > place + 1;
        if (folder->opts.flags & GHCDEBUG_DOMINATORS_UNGROUPED)
            offer(folder, groups, &child);
        else
            add_to_bucket(bucket_for(folder, label), child);
    }
    if (!groups)
        return NULL;
    for (guint i = 0; i < folder->buckets->len; i++)
        offer_bucket(folder, groups, &g_array_index(folder->buckets, struct bucket, i));
    keep_largest(folder, groups);
    return NULL;
}

static bool is_loner(const struct bucket *bucket, uint32_t place)
{
    for (unsigned i = 0; i < bucket->loners; i++)
        if (bucket->largest[i].place == place)
            return true;
    return false;
}

static uint32_t label_at(struct folder *folder, uint32_t place)
{
    return gd_class(folder->graph, gd_get(folder->graph->tree->class, place))->label;
}

/* Puts the heads of each group into `work`, which takes a second pass if one has several. */
static void distribute(struct folder *folder, struct cursor cursor, GArray *groups)
{
    bool again = false;
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = &g_array_index(groups, struct group, i);
        group->start = group->next = folder->work->length;
        for (uint32_t head = 0; head < heads_to_visit(group); head++)
            gd_push(folder->work, group->place);
        if (heads_to_visit(group) > 1) {
            bucket_for(folder, label_at(folder, group->place))->kept = group;
            again = true;
        }
    }
    for (uint32_t place, label; again && (place = next_child(folder, &cursor, &label));) {
        struct bucket *bucket = bucket_for(folder, label);
        if (bucket->kept && !is_loner(bucket, place))
            gd_set(folder->work, bucket->kept->next++, place);
    }
    for (guint i = 0; i < folder->buckets->len; i++)
        folder->bucket_of[g_array_index(folder->buckets, struct bucket, i).label] = 0;
    g_array_set_size(folder->buckets, 0);
}

/* At most an indirection and a box lie between. */
static bool is_below_its_caf(struct ghcdebug_graph *graph, uint32_t place)
{
    for (uint32_t above = place; above > 0 && place - above < 3;) {
        above--;
        if (gd_class(graph, gd_get(graph->tree->class, above))->caf)
            return place < gd_tree_after(graph->tree, above);
    }
    return false;
}

static struct ghcdebug_error *name_entry(struct folder *folder, const struct group *group,
                                         struct ghcdebug_dominator *entry)
{
    struct ghcdebug_graph *graph = folder->graph;
    GStringChunk *strings = folder->result->strings;
    uint32_t node = gd_get(graph->tree->node, group->place);
    const struct gd_class *class = gd_class_of(graph, node);
    entry->address = gd_index_address(graph->index, node);
    entry->key = g_string_chunk_insert_const(strings, class->info ? class->info->key : "");
    entry->name =
        g_string_chunk_insert_const(strings, node ? gd_label(graph, class->label)->name : "heap");
    if (node && group->heads == 1)
        return gd_unless_local(gd_graph_name(graph, node, !is_below_its_caf(graph, group->place),
                                             strings, &entry->name));
    return NULL;
}

static void *allocate(struct folder *folder, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    if (memory)
        g_ptr_array_add(folder->result->allocations, memory);
    return memory;
}

static struct ghcdebug_error *fill(struct folder *folder, const struct group *group, uint64_t depth,
                                   struct gd_entry *out);

static struct ghcdebug_error *fill_children(struct folder *folder, GArray *groups, uint64_t depth,
                                            struct ghcdebug_dominator *entry)
{
    struct gd_entry *children = allocate(folder, groups->len, sizeof *children);
    const struct ghcdebug_dominator **pointers = allocate(folder, groups->len, sizeof *pointers);
    entry->children = pointers;
    entry->child_count = groups->len;
    for (guint i = 0; i < groups->len; i++) {
        GD_TRY(fill(folder, &g_array_index(groups, struct group, i), depth, &children[i]));
        pointers[i] = &children[i].public;
        entry->omitted -= children[i].public.retained;
        entry->omitted_count -= children[i].public.retained_count;
    }
    return NULL;
}

static struct ghcdebug_error *fill(struct folder *folder, const struct group *group, uint64_t depth,
                                   struct gd_entry *out)
{
    struct gd_spine spine = {0};
    if (!(folder->opts.flags & GHCDEBUG_DOMINATORS_UNFOLDED))
        spine = gd_spine_below(folder->graph, group->place);
    struct cursor cursor = cursor_over(group, &spine);
    g_autoptr(GArray) groups = depth ? g_array_new(false, false, sizeof(struct group)) : NULL;
    GD_TRY(gather(folder, &cursor, groups));

    out->place = group->place;
    out->public = (struct ghcdebug_dominator){
        .heads = group->place ? group->heads : 0,
        .count = cursor.own.count + cursor.cafs,
        .size = cursor.own.size,
        .retained = group->retained.size,
        .retained_count = group->retained.count,
        .omitted = group->retained.size - cursor.own.size,
        .omitted_count = group->retained.count - cursor.own.count,
    };
    GD_TRY(name_entry(folder, group, &out->public));
    if (!groups)
        return NULL;
    uint64_t mark = folder->work->length;
    distribute(folder, cursor_over(group, &spine), groups);
    GD_TRY(fill_children(folder, groups, depth - 1, &out->public));
    folder->work->length = mark;
    return NULL;
}

static struct ghcdebug_error *fold(struct folder *folder)
{
    struct ghcdebug_graph *graph = folder->graph;
    struct group top = {.heads = 1, .has_inner = true};
    GD_TRY(folder->opts.address ? gd_tree_find(graph, folder->opts.address, &top.place)
                                : gd_tree_require(graph));
    top.retained = gd_tree_retained(graph, top.place);
    if (!folder->opts.min_size)
        folder->opts.min_size = MAX(top.retained.size / DEFAULT_SHARE, 1);

    GD_SCRATCH *work = folder->work = gd_column_new(graph->store, 0);
    GD_FOCUS(graph->tree->sums, graph->tree->below, graph->tree->class, work);
    gd_push(work, top.place);
    GD_TRY(fill(folder, &top, folder->opts.depth, &folder->result->top));
    return gd_store_error(graph->store);
}

static struct ghcdebug_error *read_opts(const struct ghcdebug_dominators_opts *given,
                                        struct ghcdebug_dominators_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->flags & ~(uint64_t)(GHCDEBUG_DOMINATORS_UNGROUPED | GHCDEBUG_DOMINATORS_UNFOLDED))
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown flags for dominators");
    if (opts->depth > GHCDEBUG_MAX_DOMINATOR_DEPTH)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "the depth is at most %d; to see further, start from an entry's address",
                        GHCDEBUG_MAX_DOMINATOR_DEPTH);
    opts->depth = opts->depth ? opts->depth : GHCDEBUG_MAX_DOMINATOR_DEPTH;
    opts->limit = opts->limit ? opts->limit : DEFAULT_LIMIT;
    return NULL;
}

struct ghcdebug_error *ghcdebug_graph_dominators(struct ghcdebug_graph *graph,
                                                 const struct ghcdebug_dominators_opts *opts,
                                                 struct ghcdebug_dominators **out)
{
    struct folder folder = {.graph = graph};
    GD_TRY(read_opts(opts, &folder.opts));
    g_autoptr(GArray) buckets = folder.buckets = g_array_new(false, false, sizeof(struct bucket));
    g_autofree uint32_t *bucket_of = folder.bucket_of =
        g_new0(uint32_t, graph->classes.labels->len);
    folder.result = g_new0(struct ghcdebug_dominators, 1);
    folder.result->allocations = g_ptr_array_new_with_free_func(g_free);
    folder.result->strings = g_string_chunk_new(4096);
    struct ghcdebug_error *err = fold(&folder);
    if (err)
        ghcdebug_dominators_free(folder.result);
    else
        *out = folder.result;
    return err;
}

const struct ghcdebug_dominator *
ghcdebug_dominators_top(const struct ghcdebug_dominators *dominators)
{
    return &dominators->top.public;
}

void ghcdebug_dominators_free(struct ghcdebug_dominators *dominators)
{
    if (!dominators)
        return;
    g_ptr_array_unref(dominators->allocations);
    g_string_chunk_free(dominators->strings);
    g_free(dominators);
}
