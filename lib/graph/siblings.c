#include "graph/siblings.h"

/* A sibling stands alone if it retains this part of what all that are like it do, or more. */
#define LONERS 4
#define LEFT_THE_LIST UINT32_MAX

struct bucket {
    struct gd_group all, largest[LONERS + 1];
    uint32_t kind;
};

void gd_siblings_init(struct gd_siblings *siblings, struct ghcdebug_graph *graph,
                      const struct ghcdebug_dominators_opts *opts, uint32_t kinds)
{
    *siblings = (struct gd_siblings){
        .graph = graph,
        .opts = opts,
        .lists = gd_column_new(graph->store, 2),
        .groups = g_array_new(false, false, sizeof(struct gd_group)),
        .buckets = g_array_new(false, false, sizeof(struct bucket)),
        .bucket_of = g_new0(uint32_t, kinds),
    };
}

void gd_siblings_deinit(struct gd_siblings *siblings)
{
    gd_column_clear(&siblings->lists);
    g_array_unref(siblings->groups);
    g_array_unref(siblings->buckets);
    g_free(siblings->bucket_of);
}

struct gd_group gd_siblings_one(struct gd_siblings *siblings, uint32_t place)
{
    uint32_t pair = (uint32_t)(siblings->lists->length / 2);
    gd_push64(siblings->lists, place);
    return (struct gd_group){.retained = gd_tree_retained(siblings->graph, place),
                             .heads = 1,
                             .has_inner = gd_get(siblings->graph->tree->below, place) > 0,
                             .place = place,
                             .first = pair,
                             .last = pair};
}

bool gd_siblings_next(struct gd_siblings *siblings, uint32_t *at, uint32_t *place)
{
    for (*place = LEFT_THE_LIST; *at && *place == LEFT_THE_LIST;) {
        *place = gd_get(siblings->lists, 2 * (uint64_t)*at);
        *at = gd_get(siblings->lists, 2 * (uint64_t)*at + 1);
    }
    return *place != LEFT_THE_LIST;
}

static int compare_groups(const void *left, const void *right)
{
    const struct gd_group *a = left, *b = right;
    if (a->retained.size != b->retained.size)
        return a->retained.size > b->retained.size ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void keep_largest(struct gd_siblings *siblings)
{
    g_array_sort(siblings->groups, compare_groups);
    g_array_set_size(siblings->groups, MIN(siblings->groups->len, siblings->opts->limit));
}

static void offer(struct gd_siblings *siblings, struct gd_group group)
{
    if (group.retained.size >= siblings->opts->min_size)
        g_array_append_val(siblings->groups, group);
    if (siblings->groups->len / 2 > siblings->opts->limit)
        keep_largest(siblings);
}

void gd_siblings_add(struct gd_siblings *siblings, uint32_t place, uint32_t kind)
{
    struct gd_group child = gd_siblings_one(siblings, place);
    if (siblings->opts->flags & GHCDEBUG_DOMINATORS_UNGROUPED) {
        offer(siblings, child);
        return;
    }
    if (!siblings->bucket_of[kind]) {
        g_array_append_val(siblings->buckets, ((struct bucket){child, {child}, kind}));
        siblings->bucket_of[kind] = siblings->buckets->len;
        return;
    }
    struct bucket *bucket =
        &g_array_index(siblings->buckets, struct bucket, siblings->bucket_of[kind] - 1);
    gd_set(siblings->lists, 2 * (uint64_t)bucket->all.last + 1, child.first);
    bucket->all.last = child.first;
    bucket->all.has_inner |= child.has_inner;
    bucket->all.retained.size += child.retained.size;
    bucket->all.retained.count += child.retained.count;
    uint32_t rank = MIN(bucket->all.heads, LONERS + 1);
    bucket->all.heads++;
    for (; rank && compare_groups(&child, &bucket->largest[rank - 1]) < 0; rank--)
        if (rank <= LONERS)
            bucket->largest[rank] = bucket->largest[rank - 1];
    if (rank <= LONERS)
        bucket->largest[rank] = child;
}

static void offer_bucket(struct gd_siblings *siblings, struct bucket *bucket)
{
    struct gd_group *all = &bucket->all, *largest = bucket->largest;
    for (; largest < bucket->largest + LONERS && all->heads > 1; largest++) {
        if (largest->retained.size < MAX(siblings->opts->min_size, all->retained.size / LONERS))
            break;
        gd_set(siblings->lists, 2 * (uint64_t)largest->first, LEFT_THE_LIST);
        offer(siblings, gd_siblings_one(siblings, largest->place));
        all->heads--;
        all->retained.size -= largest->retained.size;
        all->retained.count -= largest->retained.count;
    }
    all->place = largest->place;
    offer(siblings, *all);
    siblings->bucket_of[bucket->kind] = 0;
}

GArray *gd_siblings_take(struct gd_siblings *siblings)
{
    for (guint i = 0; i < siblings->buckets->len; i++)
        offer_bucket(siblings, &g_array_index(siblings->buckets, struct bucket, i));
    g_array_set_size(siblings->buckets, 0);
    keep_largest(siblings);
    GArray *groups = g_array_copy(siblings->groups);
    g_array_set_size(siblings->groups, 0);
    return groups;
}
