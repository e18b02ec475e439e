/* Stored thunks that form no chain, but keep far more than their results would take. Thunks are the
 * last to be given what they point to, so all that they own is kept by thunks alone. */
#include "leaks/mechanism.h"

#include "haskell/records/records.h"

#define MANY 16
#define LEAST_KEPT_EACH 512
#define LEAST_KEPT_EACH_IF_GROWING 128
#define KEPT_PER_RESULT 4
#define SIZE_OF_NUMBER 16
#define LEAST_KEPT ((int64_t)GD_MIB)

/* The latest update of a cell keeps the value before it, which its result will mostly share. */
static bool is_pending_update(const struct gd_site *site)
{
    const struct gd_site *kept = site->child;
    if (!gd_site_is(site->parent, GD_KIND_CELL) && site->parent->kind != GD_SITE_FUNCTION)
        return false;
    return kept && kept->now.heads <= site->now.heads && kept->type != &gd_type_list &&
           !gd_site_is(kept, GD_KIND_STRING) && kept->kind != GD_SITE_BYTES;
}

/* A thread's own thunks are its work in hand, and those behind another thunk are that one's doing.
 */
static bool is_stored(const struct gd_site *site)
{
    if (site->kind != GD_SITE_THUNK || site->parent->kind < GD_SITE_CAF ||
        site->parent->kind == GD_SITE_RUNTIME)
        return false;
    for (site = site->parent; site->is_lazy; site = site->parent)
        if (site->kind == GD_SITE_THUNK &&
            (site->now.heads >= MANY ||
             (site->parent->kind >= GD_SITE_CAF && !is_pending_update(site))))
            return false;
    return true;
}

/* The mean size of the values in the same position that are evaluated, or 0. */
static int64_t result_size(const struct gd_site *site)
{
    int64_t size = 0, count = 0;
    for (const struct gd_site *like = site->parent->child; like; like = like->sibling) {
        if (like != site && like->position.whole == site->position.whole) {
            size += like->now.size;
            count += like->now.heads;
        }
    }
    return count ? size / count : 0;
}

static bool detect_many(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (!is_stored(site) || site->now.heads < MANY)
        return false;
    suspect->amount = gd_unclaimed(inquiry, site);
    int64_t each = suspect->amount.size / site->now.heads, result = result_size(site);
    if (each >= LEAST_KEPT_EACH)
        suspect->evidence = result || each >= 2 * LEAST_KEPT_EACH ? GD_LIKELY : GD_POSSIBLE;
    return each >= LEAST_KEPT_EACH_IF_GROWING && each >= KEPT_PER_RESULT * result &&
           suspect->amount.size >= 3 * site->now.own;
}

/* A record of a kind that holds the thunks, among what they keep. */
static const struct gd_site *older_version(const struct gd_site *thunks, const struct gd_site *kept)
{
    for (; kept && 2 * kept->now.size >= thunks->now.size; kept = kept->child)
        for (const struct gd_site *above = thunks->parent; above; above = above->parent)
            if (kept->kind == GD_SITE_RECORD && above->what == kept->what &&
                above->now.heads < MANY)
                return kept;
    return NULL;
}

/* One large thing, which a few thunks keep, or many between them. */
static bool detect_few(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (!is_stored(site) || site->via == GD_VIA_REST || is_pending_update(site))
        return false;
    suspect->amount = gd_unclaimed(inquiry, site);
    if (older_version(site, site->child))
        suspect->evidence = GD_LIKELY;
    else if (suspect->amount.size >= (inquiry->min_size ? inquiry->min_size : LEAST_KEPT))
        suspect->evidence = GD_POSSIBLE;
    if (site->now.heads >= MANY)
        return site->child && gd_is_bystander(site->child, site->now.heads) &&
               3 * site->child->now.size >= 2 * site->now.size;
    return suspect->amount.size / site->now.heads >= KEPT_PER_RESULT * result_size(site);
}

static void explain_form(struct gd_draft *draft, const struct gd_class *class)
{
    if (gd_class_is(class, GHCDEBUG_THUNK_SELECTOR)) {
        GD_SAY(draft, " A lazy pattern, fst or field selector keeps the whole value that it is to "
                      "select from.");
        GD_ADVISE(draft, "Match the value with case or a bang pattern, and store only the part. ");
    } else if (gd_class_is(class, GHCDEBUG_AP_STACK)) {
        GD_SAY(draft, " An exception or a timeout interrupted the evaluation, and the thunk keeps "
                      "its stack so that it can go on.");
        GD_ADVISE(draft, "Do not store a result whose evaluation was given up. ");
    }
}

static const struct gd_site *outermost_thunks(const struct gd_site *site)
{
    while (site->parent->is_lazy)
        site = site->parent;
    return site;
}

static bool may_have_lazy_parts(struct gd_draft *draft, const struct gd_site *site, int64_t result)
{
    const struct gd_field *field = site->via == GD_VIA_FIELD && site->parent->kind == GD_SITE_RECORD
                                       ? gd_declaration_above(draft, site)
                                       : NULL;
    if (field && field->type)
        return strpbrk(field->type, " [(") || strcmp(field->type, "String") == 0;
    return site->via != GD_VIA_REST && (!result || result > SIZE_OF_NUMBER);
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site, *older = older_version(site, site->child);
    const char *from = gd_from(draft, site->example), *where = gd_where(draft, site);
    int64_t each = draft->suspect->amount.size / site->now.heads, result = result_size(site);
    if (site->now.heads == 1)
        GD_SAY(draft, "One thunk%s, %s, keeps %s alive until it is evaluated.", from, where,
               GD_SIZE(each));
    else if (site->child && gd_is_bystander(site->child, site->now.heads))
        GD_SAY(draft, "%s thunks%s, %s, keep %s alive until they are all evaluated.",
               GD_COUNT(site->now.heads), from, where, GD_SIZE(draft->suspect->amount.size));
    else
        GD_SAY(draft, "%s thunks%s, %s, each keep %s alive until they are evaluated.",
               GD_COUNT(site->now.heads), from, where, GD_SIZE(each));
    if (result)
        GD_SAY(draft, " An evaluated value there takes %s.", GD_SIZE(result));
    draft->payload = older ? older : draft->payload;
    if (older)
        GD_SAY(draft, " That includes an older version: %s.",
               gd_counted(draft, older->now.values, older));
    else
        gd_say_payload(draft, "That includes");
    explain_form(draft, gd_class_of(draft->inquiry->graph, site->example));
    gd_advise_forcing(draft, site);
    if (may_have_lazy_parts(draft, site, result))
        GD_ADVISE(
            draft,
            " If the result has lazy parts, as a list or a Maybe has, evaluate it with force.");
    if (draft->suspect->other) {
        GD_SAY(draft, " Thunks %s keep it too.",
               gd_where(draft, outermost_thunks(draft->suspect->other)));
        GD_ADVISE(draft, " Do the same for the other thunks, or nothing is freed.");
    }
}

const struct gd_mechanism gd_lazy_values = {"lazy-value", 256 * GD_KIB, .may_share = true,
                                            .detect = detect_many, .explain = explain};
const struct gd_mechanism gd_lazy_value = {"lazy-value", 256 * GD_KIB, .may_share = true,
                                           .detect = detect_few, .explain = explain};
