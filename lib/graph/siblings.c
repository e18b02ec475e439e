#include "graph/siblings.h"

/* A sibling stands alone if it retains this part of what all that are like it do, or more. */
#define LONERS 4

struct head {
    struct gd_weight retained;
    uint32_t place;
    uint32_t pair; /* 0 for a leaf. */
};

struct bucket {
    struct gd_group all;
    struct head largest[LONERS + 1];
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

static inline struct head add_head(struct gd_siblings *siblings, struct gd_group *group,
                                   uint32_t place)
{
    struct head head = {gd_tree_retained(siblings->graph, place), place, 0};
    group->heads++;
    group->retained.size += head.retained.size;
    group->retained.count += head.retained.count;
    if (head.retained.count && !gd_get(siblings->graph->tree->below, place)) {
        group->leaves.size += head.retained.size;
        group->leaves.count++;
        return head;
    }
    head.pair = (uint32_t)(siblings->lists->length / 2);
    gd_push64(siblings->lists, place);
    if (group->last)
        gd_set(siblings->lists, 2 * (uint64_t)group->last + 1, head.pair);
    else
        group->first = head.pair;
    group->last = head.pair;
    return head;
}

static void remove_head(struct gd_siblings *siblings, struct gd_group *group, struct head head)
{
    group->heads--;
    group->retained.size -= head.retained.size;
    group->retained.count -= head.retained.count;
    if (head.pair) {
        gd_set(siblings->lists, 2 * (uint64_t)head.pair, GD_LEFT_THE_LIST);
    } else {
        group->leaves.size -= head.retained.size;
        group->leaves.count--;
    }
}

struct gd_group gd_siblings_one(struct gd_siblings *siblings, uint32_t place)
{
    struct gd_group group = {.place = place};
    add_head(siblings, &group, place);
    return group;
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
    if (siblings->opts->flags & GHCDEBUG_DOMINATORS_UNGROUPED) {
        offer(siblings, gd_siblings_one(siblings, place));
        return;
    }
    if (!siblings->bucket_of[kind]) {
        g_array_append_val(siblings->buckets, ((struct bucket){.kind = kind}));
        siblings->bucket_of[kind] = siblings->buckets->len;
    }
    struct bucket *bucket =
        &g_array_index(siblings->buckets, struct bucket, siblings->bucket_of[kind] - 1);
    uint32_t rank = MIN(bucket->all.heads, LONERS + 1);
    struct head head = add_head(siblings, &bucket->all, place);
    /* Places come in rising order, so of two equal heads the earlier stays ahead. */
    for (; rank && head.retained.size > bucket->largest[rank - 1].retained.size; rank--)
        if (rank <= LONERS)
            bucket->largest[rank] = bucket->largest[rank - 1];
    if (rank <= LONERS)
        bucket->largest[rank] = head;
}

static void offer_bucket(struct gd_siblings *siblings, struct bucket *bucket)
{
    struct gd_group *all = &bucket->all;
    const struct head *largest = bucket->largest;
    for (; largest < bucket->largest + LONERS && all->heads > 1; largest++) {
        if (largest->retained.size < MAX(siblings->opts->min_size, all->retained.size / LONERS))
            break;
        remove_head(siblings, all, *largest);
        offer(siblings, gd_siblings_one(siblings, largest->place));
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
