/* Works from the top down. An entry takes in the spines below its heads; what hangs from those is
 * sorted into groups, and the largest groups become its children. So it never looks inside an entry
 * that is too small to list, and recurses at most GHCDEBUG_MAX_DOMINATOR_DEPTH deep. */
#include "graph/fold.h"

#include "graph/links.h"
#include "graph/siblings.h"
#include "graph/spine.h"

#define DEFAULT_LIMIT 1000
#define DEFAULT_SHARE 10000
#define COUNTS_PER_NODE 4

struct folder {
    struct ghcdebug_graph *graph;
    struct ghcdebug_dominators_opts opts;
    struct ghcdebug_dominators *result;
    struct gd_siblings siblings;
    struct gd_naming naming;
    uint64_t visited;
};

/* What an entry takes in: the inside of a library's type, or else what recurs below it. */
struct folding {
    const struct gd_type *type;
    struct gd_spine spine;
};

static const struct gd_link *link_at(struct folder *folder, uint32_t place)
{
    return gd_link(folder->graph,
                   folder->naming.raw ? 0 : gd_get_small(folder->graph->tree->link, place));
}

static bool folds_in(const struct folding *folding, const struct gd_class *class,
                     const struct gd_link *link)
{
    if (folding->type)
        return link->via == GD_VIA_INSIDE && link->inside.type == folding->type;
    return !class->is_element && gd_spine_has(&folding->spine, class->label);
}

static void take_in(struct ghcdebug_dominator *entry, const struct gd_class *class)
{
    entry->size += class->weight;
    entry->count += class->weight || class->caf;
    entry->omitted -= class->weight;
    entry->omitted_count -= class->weight != 0;
}

/* Goes through all that each head dominates, and passes over each child as a whole. */
static struct ghcdebug_error *visit_heads(struct folder *folder, const struct gd_group *group,
                                          bool with_children, struct ghcdebug_dominator *entry)
{
    struct ghcdebug_graph *graph = folder->graph;
    struct folding folding = {0};
    if (!(folder->opts.flags & GHCDEBUG_DOMINATORS_UNFOLDED)) {
        folding.type = link_at(folder, group->place)->inside.type;
        if (!folding.type)
            folding.spine = gd_spine_below(graph, group->place);
    }
    for (uint32_t at = group->first, head; gd_siblings_next(&folder->siblings, &at, &head);) {
        take_in(entry, gd_class_at(graph, head));
        for (uint32_t place = head + 1, end = gd_tree_after(graph->tree, head); place < end;) {
            GD_TRY(gd_checkpoint(graph, "folding the tree", folder->visited++, graph->end));
            const struct gd_class *class = gd_class_at(graph, place);
            const struct gd_link *link = link_at(folder, place);
            if (class->label == GD_UNSEEN || folds_in(&folding, class, link)) {
                take_in(entry, class);
                place++;
                continue;
            }
            if (with_children)
                gd_siblings_add(&folder->siblings, place,
                                folder->naming.raw ? class->label : link->step);
            place = gd_tree_after(graph->tree, place);
        }
    }
    return NULL;
}

static void *allocate(struct folder *folder, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(folder->result->allocations, memory);
    return memory;
}

static struct ghcdebug_error *fill(struct folder *folder, const struct gd_group *group,
                                   uint64_t depth, struct gd_entry *out)
{
    struct ghcdebug_dominator *entry = &out->public;
    out->place = group->place;
    entry->heads = group->place ? group->heads : 0;
    entry->retained = group->retained.size;
    entry->retained_count = group->retained.count;
    entry->size = group->leaves.size;
    entry->count = group->leaves.count;
    /* The rest is omitted until the entry itself or a child accounts for it. */
    entry->omitted = entry->retained - entry->size;
    entry->omitted_count = entry->retained_count - entry->count;
    uint64_t lists_before = folder->siblings.lists->length;
    GD_TRY(visit_heads(folder, group, depth > 0, entry));

    g_autoptr(GArray) groups = gd_siblings_take(&folder->siblings);
    struct gd_entry *children = out->children = allocate(folder, groups->len, sizeof *children);
    const struct ghcdebug_dominator **pointers = allocate(folder, groups->len, sizeof *pointers);
    entry->children = pointers;
    entry->child_count = groups->len;
    for (guint i = 0; i < groups->len; i++) {
        GD_TRY(fill(folder, &g_array_index(groups, struct gd_group, i), depth - 1, &children[i]));
        pointers[i] = &children[i].public;
        entry->omitted -= children[i].public.retained;
        entry->omitted_count -= children[i].public.retained_count;
    }
    folder->siblings.lists->length = lists_before;
    return NULL;
}

/* Once all is folded, since this needs other columns. */
static struct ghcdebug_error *name_all(struct gd_naming *naming, const struct gd_entry *parent,
                                       struct gd_entry *entry)
{
    GD_TRY(gd_check_cancel(naming->graph->env));
    GD_TRY(gd_name_entry(naming, parent, entry));
    for (uint64_t i = 0; i < entry->public.child_count; i++)
        GD_TRY(name_all(naming, entry, &entry->children[i]));
    return NULL;
}

static struct ghcdebug_error *fold(struct folder *folder)
{
    struct ghcdebug_graph *graph = folder->graph;
    uint32_t place = 0;
    bool raw = folder->opts.flags & GHCDEBUG_DOMINATORS_RAW;
    if (!raw) /* First, since the tree takes the memory of the columns that this needs. */
        GD_TRY(gd_owners_require(graph));
    GD_TRY(folder->opts.address ? gd_tree_find(graph, folder->opts.address, &place)
                                : gd_tree_require(graph));
    if (!folder->opts.min_size)
        folder->opts.min_size = MAX(gd_tree_retained(graph, place).size / DEFAULT_SHARE, 1);
    if (!raw)
        GD_TRY(gd_tree_require_links(graph));
    folder->naming = (struct gd_naming){graph, folder->result->strings, raw,
                                        COUNTS_PER_NODE * (uint64_t)graph->end};
    gd_siblings_init(&folder->siblings, graph, &folder->opts,
                     raw ? graph->classes.labels->len : gd_links_end(graph));
    struct gd_tree *tree = graph->tree;
    GD_FOCUS(tree->sums, tree->below, tree->class, raw ? tree->class : tree->link,
             folder->siblings.lists);
    struct gd_group top = gd_siblings_one(&folder->siblings, place);
    struct ghcdebug_error *err = fill(folder, &top, folder->opts.depth, &folder->result->top);
    gd_siblings_deinit(&folder->siblings);
    GD_TRY(err);
    GD_TRY(name_all(&folder->naming, NULL, &folder->result->top));
    return gd_store_error(graph->store);
}

static struct ghcdebug_error *read_opts(const struct ghcdebug_dominators_opts *given,
                                        struct ghcdebug_dominators_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->flags & ~(uint64_t)(GHCDEBUG_DOMINATORS_UNGROUPED | GHCDEBUG_DOMINATORS_UNFOLDED |
                                  GHCDEBUG_DOMINATORS_RAW))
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
    folder.result = g_new0(struct ghcdebug_dominators, 1);
    folder.result->allocations = g_ptr_array_new_with_free_func(g_free);
    folder.result->strings = g_string_chunk_new(4096);
    folder.result->complete = graph->summary.complete;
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
