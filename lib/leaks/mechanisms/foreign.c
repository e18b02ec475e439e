/* Memory outside the Haskell heap, and the ForeignPtrs that may stand for it. */
#include "leaks/mechanism.h"

#define MANY 16
#define OUTSIDE_PER_LIVE 4
/* The code of a FunPtr to Haskell can take a page, which is the stable pointers' doing. */
#define MOST_PER_WRAPPER (4 * (int64_t)GD_KIB)
#define MORE_THAN_ANY_CODE (256 * (int64_t)GD_MIB)

static struct ghcdebug_error *measure(struct gd_inquiry *inquiry)
{
    struct ghcdebug_graph *graph = inquiry->graph;
    const struct ghcdebug_memory_portion *part =
        ghcdebug_memory_part(inquiry->memory, GHCDEBUG_PART_OUTSIDE);
    struct gd_site *outside = gd_site_at(&inquiry->sites, GD_SITE_OUTSIDE);
    outside->now.size = outside->now.own = part->known ? part->size : 0;
    outside->now.heads = part->known;
    g_autofree bool *may_count = g_new0(bool, graph->classes.all->len);
    for (uint32_t number = 0; number < graph->classes.all->len; number++) {
        const struct gd_class *class = gd_class(graph, number);
        may_count[number] = gd_class_is(class, GHCDEBUG_WEAK) ||
                            (class->weight && gd_is_foreign_memory(class->info));
    }
    for (uint32_t node = 1; part->known && node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "counting ForeignPtrs", node, graph->end));
        if (may_count[gd_get_small(graph->class_of, node)] &&
            (!gd_class_is(gd_class_of(graph, node), GHCDEBUG_WEAK) ||
             gd_flags(graph, node) & GD_FLAG_FINALIZER))
            gd_site_of(&inquiry->sites, node)->now.foreign++;
    }
    return NULL;
}

static int64_t pointers_at(const struct gd_inquiry *inquiry, const struct gd_site *site)
{
    return inquiry->by_growth ? site->change.foreign : site->now.foreign;
}

/* The program's code is outside too, so one heap tells only what dwarfs both. */
static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    if (site->kind != GD_SITE_OUTSIDE || site->change.heads)
        return false;
    suspect->amount = (struct gd_amount){site->now.size, site->change.size};
    const struct gd_site *stable = gd_site_at(&inquiry->sites, GD_SITE_STABLE)->child;
    for (; stable; stable = stable->sibling) {
        suspect->amount.size -= gd_site_is_code(stable) * stable->now.heads * MOST_PER_WRAPPER;
        suspect->amount.growth -= gd_site_is_code(stable) * stable->change.heads * MOST_PER_WRAPPER;
    }
    if (suspect->amount.size >= MAX(MORE_THAN_ANY_CODE, OUTSIDE_PER_LIVE * site->parent->now.size))
        suspect->evidence = GD_POSSIBLE;
    int64_t most = MANY - 1;
    for (guint i = 1; i < inquiry->sites.all->len; i++) {
        struct gd_site *other = gd_site_at(&inquiry->sites, i);
        if (pointers_at(inquiry, other) > most) {
            most = pointers_at(inquiry, other);
            suspect->other = other;
        }
    }
    return suspect->amount.size > 0;
}

static void explain_pointers(struct gd_draft *draft, const struct gd_site *pointers)
{
    draft->payload = draft->held = pointers;
    if (gd_site_is_within(pointers, gd_site_at(&draft->inquiry->sites, GD_SITE_DYING))) {
        GD_SAY(draft, " %s finalizers are due, but wait for a major collection.",
               GD_COUNT(pointers->now.foreign));
        GD_ADVISE(draft, "The collector does not see C's memory, and so is in no hurry. Free each "
                         "buffer when its work ends, with finalizeForeignPtr or bracket.");
        return;
    }
    GD_SAY(draft, " %s ForeignPtrs to memory from C are %s", GD_COUNT(pointers->now.foreign),
           gd_where(draft, pointers));
    if (draft->inquiry->by_growth)
        GD_SAY(draft, ", %s more than before", GD_COUNT(pointers->change.foreign));
    GD_SAY(draft, ".");
    GD_ADVISE(draft,
              "A finalizer runs only once its ForeignPtr is dead. Drop each one when its work "
              "ends, or call finalizeForeignPtr.");
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    if (draft->inquiry->by_growth)
        GD_SAY(draft, "Memory outside the Haskell heap grew by %s.", GD_SIZE(site->change.size));
    else
        GD_SAY(draft, "%s of the process is outside the Haskell heap.", GD_SIZE(site->now.size));
    if (draft->suspect->other) {
        explain_pointers(draft, draft->suspect->other);
        return;
    }
    GD_SAY(draft, " No ForeignPtrs go with it, so C code or a bare Ptr has it.");
    GD_ADVISE(draft,
              "Free what malloc or a C library gives you, with bracket or a ForeignPtr's "
              "finalizer. A profiler for C, such as heaptrack, shows which call allocates it.");
}

const struct gd_mechanism gd_foreign = {"foreign",        .least_growth = 4 * GD_MIB,
                                        .is_extra = true, .measure = measure,
                                        .detect = detect, .explain = explain};
