/* Suspects that waste memory more than they keep it: pinned blocks, and duplicates. */
#include "leaks/suspect.h"

/* The innermost suspect that dominates the closure. Those inside others come first. */
static struct gd_suspect *host_of(struct gd_inquiry *inquiry, uint64_t address)
{
    struct gd_tree *tree = inquiry->graph->tree;
    uint32_t place = gd_get(tree->place_of, gd_index_node(inquiry->graph->index, address));
    for (guint i = 0; i < inquiry->suspects->len; i++) {
        struct gd_suspect *suspect = &g_array_index(inquiry->suspects, struct gd_suspect, i);
        uint32_t head = suspect->entry ? gd_entry_of(suspect->entry)->place : 0;
        if (head && head <= place && place < gd_tree_after(tree, head))
            return suspect;
    }
    return NULL;
}

static bool is_plain(const struct gd_suspect *suspect)
{
    return suspect && (suspect->leak == GD_LEAK_CONTAINER || suspect->leak == GD_LEAK_TABLE);
}

static bool is_survivor(void *context, const struct ghcdebug_closure *closure)
{
    return ghcdebug_memory_is_sparse(context, closure->address);
}

static const struct ghcdebug_path *commonest_path(const struct ghcdebug_retainers *retainers)
{
    const struct ghcdebug_path *best = NULL, *path;
    for (size_t i = 0; (path = ghcdebug_retainers_path(retainers, i)); i++)
        if (!best || path->count > best->count)
            best = path;
    return best;
}

struct ghcdebug_error *gd_detect_pinned(struct gd_inquiry *inquiry)
{
    uint64_t lost = ghcdebug_memory_summary(inquiry->memory)->sparse_lost;
    if (lost < inquiry->floor)
        return NULL;
    struct ghcdebug_filter bytes = {.kind = GHCDEBUG_FILTER_KEY, .text = "ARR_WORDS"};
    struct ghcdebug_retainers_opts opts = {
        .size = sizeof opts,
        .filters = &bytes,
        .filter_count = 1,
        .select = is_survivor,
        .context = inquiry->memory,
    };
    GD_TRY(ghcdebug_graph_retainers(inquiry->graph, &opts, &inquiry->survivors));
    const struct ghcdebug_path *path = commonest_path(inquiry->survivors);
    if (!path || !path->step_count)
        return NULL;
    struct gd_suspect pinned = {.leak = GD_LEAK_PINNED, .size = lost, .path = path};
    struct gd_suspect *host = host_of(inquiry, path->steps[path->step_count - 1]->address);
    if (is_plain(host) && host->size < lost)
        *host = pinned;
    else
        g_array_append_val(inquiry->suspects, pinned);
    return NULL;
}

/* One suspect for the duplicates of each host, and a last for those without one. */
static struct gd_suspect *sum_by_host(struct gd_inquiry *inquiry)
{
    guint hosts = inquiry->suspects->len;
    struct gd_suspect *sums = g_new0(struct gd_suspect, hosts + 1);
    const struct ghcdebug_duplicate *duplicate;
    for (size_t i = 0; (duplicate = ghcdebug_duplicates_entry(inquiry->duplicates, i)); i++) {
        const struct gd_suspect *host = host_of(inquiry, duplicate->address);
        struct gd_suspect *sum =
            &sums[host ? host - &g_array_index(inquiry->suspects, struct gd_suspect, 0) : hosts];
        sum->size += duplicate->wasted;
        if (!sum->values++)
            sum->duplicate = duplicate;
    }
    return sums;
}

void gd_detect_duplicates(struct gd_inquiry *inquiry)
{
    if (!inquiry->duplicates)
        return;
    guint hosts = inquiry->suspects->len;
    g_autofree struct gd_suspect *sums = sum_by_host(inquiry);
    for (guint i = 0; i <= hosts; i++) {
        struct gd_suspect *sum = &sums[i];
        struct gd_suspect *host =
            i < hosts ? &g_array_index(inquiry->suspects, struct gd_suspect, i) : NULL;
        if (sum->size < inquiry->floor || (host && host->leak == GD_LEAK_THUNK_CHAIN))
            continue;
        sum->position = host ? host->position : 0;
        sum->content = host ? host->content : 0;
        bool mostly = is_plain(host) && 3 * sum->size >= 2 * host->size;
        sum->leak = mostly ? GD_LEAK_DUPLICATES : GD_LEAK_SOME_DUPLICATES;
        /* Unless it is next to nothing else, the container would still leak with them shared. */
        if (mostly && 10 * sum->size >= 9 * host->size)
            *host = *sum;
        else
            g_array_append_val(inquiry->suspects, *sum);
    }
}
