/* Small pinned arrays that outlive their neighbours, and so each keep a whole block. */
#include "leaks/mechanism.h"

static struct ghcdebug_error *measure(struct gd_inquiry *inquiry)
{
    struct ghcdebug_graph *graph = inquiry->graph;
    const struct ghcdebug_memory_overview *memory = ghcdebug_memory_summary(inquiry->memory);
    if (!memory->sparse_survivors)
        return NULL;
    int64_t share = (int64_t)(memory->sparse_lost / memory->sparse_survivors);
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "measuring pinned blocks", node, graph->end));
        if (gd_class_is(gd_class_of(graph, node), GHCDEBUG_ARR_WORDS) &&
            ghcdebug_memory_is_sparse(inquiry->memory, gd_index_address(graph->index, node)))
            gd_site_of(&inquiry->sites, node)->now.lost += share;
    }
    return NULL;
}

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    (void)inquiry;
    suspect->amount = (struct gd_amount){suspect->site->now.lost, suspect->site->change.lost};
    suspect->evidence = GD_LIKELY;
    return suspect->site->now.lost;
}

static void explain(struct gd_draft *draft)
{
    const struct ghcdebug_memory_overview *memory = ghcdebug_memory_summary(draft->inquiry->memory);
    const struct gd_site *site = draft->suspect->site;
    uint64_t survivors =
        (uint64_t)site->now.lost / (memory->sparse_lost / memory->sparse_survivors);
    GD_SAY(draft,
           "%s small pinned byte arrays, %s, keep nearly empty blocks alive. In all, %s is "
           "lost in %s such blocks.",
           GD_COUNT(survivors), gd_where(draft, site), GD_SIZE(memory->sparse_lost),
           GD_COUNT(memory->sparse_blocks));
    GD_ADVISE(draft, "A ByteString is pinned, and keeps its whole 4 KiB block. Store small, "
                     "long-lived bytes as ShortByteString or Text, which are not pinned.");
    draft->payload = site;
}

const struct gd_mechanism gd_pinned = {"pinned",
                                       GD_MIB,
                                       .least_growth = 512 * GD_KIB,
                                       .is_extra = true,
                                       .measure = measure,
                                       .detect = detect,
                                       .explain = explain};
