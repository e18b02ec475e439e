#include "graph/baseline.h"

#define BASELINE_PATHS 50000

struct ghcdebug_baseline {
    GArray *tallies; /* By hash. */
};

static int compare_hashes(const void *left, const void *right)
{
    const struct gd_tally *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static int compare_tails(const void *left, const void *right)
{
    const struct gd_tally *a = left, *b = right;
    return (a->tail > b->tail) - (a->tail < b->tail);
}

static int compare_growth(const void *left, const void *right)
{
    const struct gd_tally *a = left, *b = right;
    if (a->growth != b->growth)
        return a->growth > b->growth ? -1 : 1;
    return compare_hashes(a, b);
}

static struct gd_tally *find(const GArray *tallies, const struct gd_tally *like, GCompareFunc order)
{
    return tallies->len ? bsearch(like, tallies->data, tallies->len, sizeof *like, order) : NULL;
}

static struct gd_tally tally_of(const struct gd_shaping *shaping, uint32_t shape)
{
    struct gd_tally tally = {.shape = shape};
    tally.count = (int32_t)gd_shape_get(shaping->shapes, shape, GD_SHAPE_COUNT);
    tally.size = tally.growth =
        (int64_t)gd_get64(shaping->shapes, gd_field(shape, GD_SHAPE_SIZE64));
    tally.hash = gd_get64(shaping->shapes, gd_field(shape, GD_SHAPE_HASH64));
    return tally;
}

/* By tail, what the earlier routes have lost since. */
static GArray *find_losses(const struct gd_shaping *shaping, const GArray *earlier)
{
    GArray *losses = g_array_copy((GArray *)earlier);
    for (uint32_t shape = GD_EMPTY_SHAPE; shape < gd_shapes_end(shaping->shapes); shape++) {
        struct gd_tally now = tally_of(shaping, shape), *then = find(losses, &now, compare_hashes);
        if (then) {
            then->size -= MIN(then->size, now.size);
            then->count -= MIN(then->count, now.count);
        }
    }
    g_array_sort(losses, compare_tails);
    struct gd_tally *all = (struct gd_tally *)losses->data;
    guint kept = 0;
    for (guint i = 0; i < losses->len; i++) {
        if (kept && all[kept - 1].tail == all[i].tail) {
            all[kept - 1].size += all[i].size;
            all[kept - 1].count += all[i].count;
        } else {
            all[kept++] = all[i];
        }
    }
    return g_array_set_size(losses, kept);
}

/* Data that another thread or thunk now leads to has a new route, but has not grown. */
static void subtract_earlier(const struct gd_shaping *shaping, const GArray *earlier,
                             GArray *losses, struct gd_tally *tally)
{
    struct gd_tally before = {0}, *found = find(earlier, tally, compare_hashes);
    if (found) {
        before = *found;
    } else if (shaping->by_route) {
        tally->tail = gd_shape_tail(shaping, tally->shape);
        if ((found = find(losses, tally, compare_tails))) {
            found->size -= before.size = MIN(found->size, tally->size);
            found->count -= before.count = MIN(found->count, tally->count);
        }
    }
    tally->growth = tally->size - before.size;
    tally->count_growth = tally->count - before.count;
}

static void keep_largest(GArray *tallies, uint64_t limit)
{
    g_array_sort(tallies, compare_growth);
    g_array_set_size(tallies, MIN(tallies->len, limit));
}

GArray *gd_largest_shapes(const struct gd_shaping *shaping,
                          const struct ghcdebug_baseline *baseline, uint64_t limit)
{
    GArray *tallies = g_array_new(false, false, sizeof(struct gd_tally));
    g_autoptr(GArray) losses = baseline ? find_losses(shaping, baseline->tallies) : NULL;
    for (uint32_t shape = GD_EMPTY_SHAPE; shape < gd_shapes_end(shaping->shapes); shape++) {
        struct gd_tally tally = tally_of(shaping, shape);
        if (tally.count && baseline)
            subtract_earlier(shaping, baseline->tallies, losses, &tally);
        if (!tally.count || (baseline && tally.growth <= 0))
            continue;
        g_array_append_val(tallies, tally);
        if (tallies->len - tallies->len / 4 > limit)
            keep_largest(tallies, limit);
    }
    keep_largest(tallies, limit);
    return tallies;
}

struct ghcdebug_baseline *gd_baseline_new(const struct gd_shaping *shaping)
{
    struct ghcdebug_baseline *baseline = g_new0(struct ghcdebug_baseline, 1);
    baseline->tallies = gd_largest_shapes(shaping, NULL, BASELINE_PATHS);
    for (guint i = 0; shaping->by_route && i < baseline->tallies->len; i++) {
        struct gd_tally *tally = &g_array_index(baseline->tallies, struct gd_tally, i);
        tally->tail = gd_shape_tail(shaping, tally->shape);
    }
    g_array_sort(baseline->tallies, compare_hashes);
    return baseline;
}

void ghcdebug_baseline_free(struct ghcdebug_baseline *baseline)
{
    if (baseline)
        g_array_unref(baseline->tallies);
    g_free(baseline);
}
