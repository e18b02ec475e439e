#include "leaks/past.h"

#include "census/trend.h"

#define MOST_POINTS 16
#define MOST_RIVALS 64

/* The surest pairs go first, so that of two like maps the one that has not changed is not taken for
 * the one that has. */
enum likeness {
    SAME_WAY_AND_LAZINESS,
    SAME_WAY,
    SAME_NEIGHBOURS_AND_SIZE,
    SAME_NEIGHBOURS,
    /* No site is matched by this one. Such are the two lists of a queue. */
    SAME_RECORD_AND_TYPES,
    LIKENESSES
};

/* A site of an earlier heap. */
struct gd_past_site {
    uint64_t keys[LIKENESSES];
    union gd_tally now;
    struct growth *growth; /* NULL in the first heap. */
};

struct growth {
    union gd_tally change;
    int32_t kib[MOST_POINTS]; /* At each point of the series. */
};

/* A long series keeps every `stride`th heap as a point, and its latest heap. */
struct gd_past {
    uint32_t count, points;
    uint64_t stride, heaps[MOST_POINTS];
    struct growth *growths;
    struct gd_past_site sites[];
};

/* Where no record tells the position, what the site is mostly made of has to. */
static uint64_t contents_of(const struct gd_site *site)
{
    while (site->kind != GD_SITE_RECORD && site->child &&
           site->child->now.size >= site->now.own / 8)
        site = site->child;
    return site->kind == GD_SITE_RECORD ? site->what : 0;
}

static bool is_in_field(const struct gd_site *site)
{
    for (site = site->parent; site && site->kind != GD_SITE_RECORD; site = site->parent)
        if (site->kind == GD_SITE_FUNCTION)
            return false;
    return site;
}

static uint64_t sibling_key(const struct gd_site *site)
{
    const struct gd_site *above = site->parent;
    while (above && gd_site_is(above, GD_KIND_CELL))
        above = above->parent;
    if (!above || !gd_site_has_entries(site) ||
        (above->kind != GD_SITE_RECORD && above->kind != GD_SITE_PLAIN))
        return gd_hash_mix(site->position.whole, site->what);
    return gd_hash_mix(gd_hash_mix(above->position.whole, site->what),
                       site->child ? site->child->what : 0);
}

static uint64_t key_of(const struct gd_site *site, enum likeness likeness)
{
    if (likeness == SAME_RECORD_AND_TYPES)
        return sibling_key(site);
    if (likeness <= SAME_WAY)
        return gd_hash_mix(site->position.whole + (likeness < SAME_WAY && site->is_lazy),
                           site->what);
    uint64_t key = gd_hash_mix(site->position.near, site->kind == GD_SITE_THREAD ? 0 : site->what);
    if (!is_in_field(site))
        key = gd_hash_mix(key, contents_of(site));
    return likeness == SAME_NEIGHBOURS ? key : gd_hash_mix(key, (uint64_t)site->now.size);
}

/* Gives each site without a match the free one with its key that is closest in size. */
static void match(GPtrArray *largest_first, const struct gd_past *earlier, bool *taken,
                  enum likeness likeness)
{
    g_autoptr(GHashTable) first = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *next = g_new(uint32_t, earlier->count);
    for (uint32_t i = earlier->count; i-- > 0;) {
        void *key = (void *)earlier->sites[i].keys[likeness];
        next[i] = GPOINTER_TO_UINT(g_hash_table_lookup(first, key));
        if (!taken[i])
            g_hash_table_insert(first, key, GUINT_TO_POINTER(i + 1));
    }
    for (guint i = 0; i < largest_first->len; i++) {
        struct gd_site *site = largest_first->pdata[i];
        if (site->earlier)
            continue;
        uint32_t link =
            GPOINTER_TO_UINT(g_hash_table_lookup(first, (void *)key_of(site, likeness)));
        for (int rivals = 0; link && rivals < MOST_RIVALS; link = next[link - 1], rivals++) {
            const struct gd_past_site *rival = &earlier->sites[link - 1];
            if (!taken[link - 1] &&
                (!site->earlier || labs(rival->now.size - site->now.size) <
                                       labs(site->earlier->now.size - site->now.size)))
                site->earlier = rival;
        }
        if (site->earlier)
            taken[site->earlier - earlier->sites] = true;
    }
}

static void add(union gd_tally *sum, const union gd_tally *more, int sign)
{
    for (int i = 0; i < GD_MEASURES; i++)
        sum->measures[i] += sign * more->measures[i];
}

static union gd_tally *sum_for(GHashTable *sums, uint64_t key)
{
    union gd_tally *sum = g_hash_table_lookup(sums, (void *)key);
    if (!sum)
        g_hash_table_insert(sums, (void *)key, sum = g_new0(union gd_tally, 1));
    return sum;
}

/* Data that went from one thread or owner to another has not grown. So no site changes by more than
 * all those that are like it do together. */
static void discount_moves(struct gd_sites *sites, const struct gd_past *earlier, const bool *taken,
                           enum likeness likeness)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t i = 0; i < earlier->count; i++)
        if (!taken[i])
            add(sum_for(sums, earlier->sites[i].keys[likeness]), &earlier->sites[i].now, -1);
    for (guint i = 0; i < sites->all->len; i++) {
        struct gd_site *site = gd_site_at(sites, i);
        add(sum_for(sums, key_of(site, likeness)), &site->change, 1);
    }
    for (guint i = 0; i < sites->all->len; i++) {
        struct gd_site *site = gd_site_at(sites, i);
        const int64_t *sum = sum_for(sums, key_of(site, likeness))->measures;
        for (int j = 0; j < GD_MEASURES; j++)
            site->change.measures[j] =
                CLAMP(site->change.measures[j], MIN(sum[j], 0), MAX(sum[j], 0));
    }
}

/* Nor has a site grown by more than its parts, or an entry by more than its whole collection: there
 * one form has only taken the place of another. */
static void discount_turnover(struct gd_sites *sites)
{
    for (guint i = sites->all->len; i-- > 0;) {
        struct gd_site *site = gd_site_at(sites, i);
        int64_t parts = site->change.own + site->lumped;
        for (const struct gd_site *child = site->child; child; child = child->sibling)
            parts += child->change.size;
        site->change.size = MIN(site->change.size, MAX(parts, 0));
    }
    for (guint i = 1; i < sites->all->len; i++) {
        struct gd_site *site = gd_site_at(sites, i), *parent = site->parent;
        if (parent->class && (gd_site_has_entries(parent) || parent->now.values > 1))
            site->change.size = MIN(site->change.size, MAX(parent->change.size, 0));
    }
}

void gd_past_compare(struct gd_sites *sites, const struct gd_past *earlier, bool is_series)
{
    g_autofree bool *taken = g_new0(bool, earlier->count);
    g_autoptr(GPtrArray) largest_first = gd_sites_by_size(sites);
    for (enum likeness likeness = 0; likeness <= SAME_NEIGHBOURS; likeness++)
        match(largest_first, earlier, taken, likeness);
    for (guint i = 0; i < sites->all->len; i++) {
        struct gd_site *site = gd_site_at(sites, i);
        site->change = site->now;
        if (site->earlier)
            add(&site->change, &site->earlier->now, -1);
    }
    discount_moves(sites, earlier, taken, SAME_NEIGHBOURS);
    discount_moves(sites, earlier, taken, SAME_RECORD_AND_TYPES);
    discount_turnover(sites);
    for (guint i = 0; is_series && i < sites->all->len; i++) {
        struct gd_site *site = gd_site_at(sites, i);
        if (site->earlier && site->earlier->growth)
            add(&site->change, &site->earlier->growth->change, 1);
    }
}

/* Chooses the points of the series that stay, and adds this heap's. Returns them as bits. */
static unsigned carry_points(struct gd_past *past, const struct gd_past *series)
{
    unsigned kept = 0;
    past->stride = series->stride * (series->points == MOST_POINTS ? 2 : 1);
    for (uint32_t i = 0; i < series->points; i++) {
        if (series->heaps[i] % past->stride)
            continue;
        kept |= 1U << i;
        past->heaps[past->points++] = series->heaps[i];
    }
    past->heaps[past->points++] = series->heaps[series->points - 1] + 1;
    return kept;
}

struct gd_past *gd_past_new(const struct gd_sites *sites, const struct gd_past *earlier,
                            bool is_series)
{
    static const struct gd_past one_heap = {.points = 1, .stride = 1};
    const struct gd_past *series = is_series || !earlier ? earlier : &one_heap;
    struct gd_past *past = g_malloc0(sizeof *past + sites->all->len * sizeof *past->sites);
    past->count = sites->all->len;
    past->stride = 1;
    past->points = !series;
    past->growths = series ? g_new0(struct growth, past->count) : NULL;
    unsigned kept = series ? carry_points(past, series) : 0;
    for (uint32_t i = 0; i < past->count; i++) {
        const struct gd_site *site = gd_site_at(sites, i);
        struct gd_past_site *memory = &past->sites[i];
        for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++)
            memory->keys[likeness] = key_of(site, likeness);
        memory->now = site->now;
        if (!series)
            continue;
        const struct growth *before = is_series && site->earlier ? site->earlier->growth : NULL;
        memory->growth = &past->growths[i];
        memory->growth->change = site->change;
        for (uint32_t from = 0, to = 0; before && from < series->points; from++)
            if (kept & 1U << from)
                memory->growth->kib[to++] = before->kib[from];
        memory->growth->kib[past->points - 1] =
            (int32_t)((site->change.size + site->change.lost) / (int64_t)GD_KIB);
    }
    return past;
}

/* Its growth goes on in the second half, and came in more than one step. */
bool gd_past_is_steady(const struct gd_past *past, const struct gd_site *site)
{
    const int32_t *grown = past->growths[site->number].kib;
    struct gd_trend_point points[MOST_POINTS];
    int64_t lowest = 0, step = 0, total = grown[past->points - 1];
    for (uint32_t i = 0; i < past->points; i++) {
        lowest = MIN(lowest, grown[i]);
        step = MAX(step, i ? grown[i] - grown[i - 1] : 0);
    }
    for (uint32_t i = 0; i < past->points; i++)
        points[i] = (struct gd_trend_point){(double)past->heaps[i], grown[i] - lowest};
    return 4 * gd_trend_growth(points, past->points) >= total && 10 * step <= 9 * total;
}

void gd_past_free(struct gd_past *past)
{
    if (past)
        g_free(past->growths);
    g_free(past);
}
