/* Tries each mechanism at each site, and ranks the suspects: by their evidence on one heap, and by
 * their growth on several. No byte belongs to two of them. */
#include "leaks/mechanism.h"

#define LEAST_GROWTH (64 * (int64_t)GD_KIB)
#define LEAST_GROWTH_OF_FAULT (4 * (int64_t)GD_KIB)
#define SIZE_PER_GROWTH 100
#define CERTAINTY 4

/* The most specific first: what one has taken, the later ones do not see. */
static const struct gd_mechanism *const mechanisms[] = {
    &gd_threads,     &gd_finished_threads, &gd_stack,          &gd_timers,     &gd_stable_pointers,
    &gd_finalizers,  &gd_due_finalizers,   &gd_unread_channel, &gd_caf_stream, &gd_closure_chain,
    &gd_thunk_chain, &gd_held_stream,      &gd_lazy_values,    &gd_capture,    &gd_slices,
    &gd_pinned,      &gd_foreign,          &gd_lazy_value,     &gd_duplicates, &gd_caf_table,
    &gd_container,   &gd_new_container,    &gd_compact,        &gd_buffer,     &gd_other_growth,
};

struct ghcdebug_error *gd_measure(struct gd_inquiry *inquiry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mechanisms); i++)
        if (mechanisms[i]->measure)
            GD_TRY(mechanisms[i]->measure(inquiry));
    return NULL;
}

bool gd_is_noise(const struct gd_suspect *suspect)
{
    return suspect->amount.growth < suspect->amount.size / SIZE_PER_GROWTH;
}

/* What one heap shows to be a fault need hardly grow at all. Nor need a series allow for noise. */
static bool is_worth_telling(const struct gd_inquiry *inquiry, const struct gd_suspect *suspect)
{
    const struct gd_mechanism *mechanism = suspect->mechanism;
    const struct gd_amount *amount = &suspect->amount;
    bool is_large = amount->size >= (inquiry->min_size ? inquiry->min_size : mechanism->least);
    if (mechanism == &gd_largest || !inquiry->by_growth)
        return is_large && (suspect->evidence || mechanism == &gd_largest);
    if (inquiry->min_size)
        return amount->growth >= inquiry->min_size;
    if (is_large && suspect->evidence >= GD_LIKELY)
        return amount->growth >= MAX(LEAST_GROWTH_OF_FAULT, mechanism->least_growth);
    return amount->growth >= MAX(LEAST_GROWTH, mechanism->least_growth) &&
           (inquiry->is_series || !gd_is_noise(suspect));
}

static void cover(struct gd_inquiry *inquiry, const struct gd_site *site, int64_t crowd)
{
    inquiry->claims[site->number].is_covered = true;
    for (const struct gd_site *child = site->child; child; child = child->sibling)
        if (!gd_is_bystander(child, crowd))
            cover(inquiry, child, crowd);
}

void gd_claim(struct gd_inquiry *inquiry, const struct gd_suspect *suspect)
{
    if (suspect->mechanism->is_extra)
        return;
    cover(inquiry, suspect->site, suspect->crowd);
    for (const struct gd_site *site = suspect->site; site; site = site->parent) {
        inquiry->claims[site->number].inside.size += suspect->amount.size;
        inquiry->claims[site->number].inside.growth += suspect->amount.growth;
    }
}

/* One field of one record is one leak, however many ways lead to such records. */
static void add(GArray *suspects, guint first, const struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    for (guint i = first; i < suspects->len; i++) {
        struct gd_suspect *like = &g_array_index(suspects, struct gd_suspect, i);
        if (like->site->position.local != site->position.local || like->site->what != site->what ||
            like->site->now.heads == 1 || site->now.heads == 1)
            continue;
        struct gd_amount sum = {like->amount.size + suspect->amount.size,
                                like->amount.growth + suspect->amount.growth};
        *like = like->amount.size < suspect->amount.size ? *suspect : *like;
        like->amount = sum;
        return;
    }
    g_array_append_val(suspects, *suspect);
}

static struct ghcdebug_error *try_everywhere(struct gd_inquiry *inquiry,
                                             const struct gd_mechanism *mechanism, GArray *out)
{
    guint count = inquiry->sites.all->len, first = out->len;
    int64_t least = inquiry->min_size ? inquiry->min_size : LEAST_GROWTH;
    for (guint i = 1; i < count; i++) {
        struct gd_site *site = gd_site_at(&inquiry->sites, mechanism->inner_first ? count - i : i);
        struct gd_suspect suspect = {.mechanism = mechanism, .site = site};
        if (site->now.size + site->now.lost < least / 4 ||
            inquiry->claims[site->number].is_covered || !mechanism->detect(inquiry, &suspect) ||
            !is_worth_telling(inquiry, &suspect))
            continue;
        gd_claim(inquiry, &suspect);
        add(out, first, &suspect);
    }
    return gd_graph_progress(inquiry->graph, "weighing the evidence", 0, 0);
}

/* What may be meant comes after all else. Among faults, a far larger one may pass a surer one. */
static int compare_evidence(const void *left, const void *right)
{
    const struct gd_suspect *a = left, *b = right;
    if ((a->evidence >= GD_LIKELY) != (b->evidence >= GD_LIKELY))
        return a->evidence > b->evidence ? -1 : 1;
    int64_t a_weight = a->amount.size * (a->evidence == GD_NEAR_CERTAIN ? CERTAINTY : 1);
    int64_t b_weight = b->amount.size * (b->evidence == GD_NEAR_CERTAIN ? CERTAINTY : 1);
    return (a_weight < b_weight) - (a_weight > b_weight);
}

static int compare_growth(const void *left, const void *right)
{
    const struct gd_suspect *a = left, *b = right;
    return (a->amount.growth < b->amount.growth) - (a->amount.growth > b->amount.growth);
}

struct ghcdebug_error *gd_rank_suspects(struct gd_inquiry *inquiry, bool by_growth, GArray *out)
{
    g_free(inquiry->claims);
    inquiry->claims = g_new0(struct gd_claim, inquiry->sites.all->len);
    inquiry->by_growth = by_growth;
    for (size_t i = 0; i < G_N_ELEMENTS(mechanisms); i++)
        GD_TRY(try_everywhere(inquiry, mechanisms[i], out));
    g_array_sort(out, by_growth ? compare_growth : compare_evidence);
    GD_TRY(gd_find_second_owners(inquiry, out));
    g_array_sort(out, by_growth ? compare_growth : compare_evidence);
    return NULL;
}

struct ghcdebug_error *gd_rank_largest(struct gd_inquiry *inquiry, GArray *out)
{
    GD_TRY(try_everywhere(inquiry, &gd_largest, out));
    g_array_sort(out, compare_evidence);
    GD_TRY(gd_find_second_owners(inquiry, out));
    g_array_sort(out, compare_evidence);
    return NULL;
}
