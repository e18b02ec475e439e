/* The source could not tell whether a running thread still needs some closures. If the walk has
 * reached them by other ways, that makes no difference; if not, it may have missed them. */
#include "base/memory.h"
#include "walk/walker.h"

/* Less than this comes and goes within microseconds in any thread that runs. */
#define NEGLIGIBLE_BYTES GD_BLOCK

struct search {
    GArray *waiting;
    GHashTable *met;
};

static bool meet(void *context, const struct ghcdebug_edge *edge)
{
    struct search *search = context;
    if (edge->kind < GHCDEBUG_EDGE_WEAK_KEY &&
        g_hash_table_add(search->met, GSIZE_TO_POINTER(edge->target)))
        g_array_append_val(search->waiting, edge->target);
    return true;
}

static struct ghcdebug_error *add_if_unreached(struct gd_walker *walker, struct search *search,
                                               uint64_t address, uint64_t *bytes)
{
    struct ghcdebug_reader *reader = walker->workers[0]->reader;
    bool in_heap = gd_heap_window_of(walker->heap, address) != GD_NO_WINDOW, reached;
    struct ghcdebug_closure closure;
    GD_TRY(gd_read_compact_owner(reader, address, &address));
    GD_TRY(gd_walker_is_alive(walker, address, &reached));
    if (in_heap ? reached : g_hash_table_contains(walker->known_statics, GSIZE_TO_POINTER(address)))
        return NULL;
    GD_TRY(gd_decode_closure(&reader->access, address, &closure));
    *bytes += in_heap ? closure.size : 0;
    return *bytes > NEGLIGIBLE_BYTES ? NULL
                                     : gd_decode_edges(&reader->access, &closure, meet, search);
}

struct ghcdebug_error *gd_walker_check_doubts(struct gd_walker *walker)
{
    const struct gd_source *source = walker->heap->source;
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    struct search search = {waiting, met};
    uint64_t bytes = 0;
    g_array_append_vals(waiting, source->doubts, (guint)source->doubt_count);
    for (guint i = 0; i < waiting->len && bytes <= NEGLIGIBLE_BYTES; i++)
        GD_TRY(gd_unless_local(
            add_if_unreached(walker, &search, g_array_index(waiting, uint64_t, i), &bytes)));
    if (bytes <= NEGLIGIBLE_BYTES)
        return NULL;
    return gd_walker_tolerate(
        walker, gd_error(GHCDEBUG_ERR_MISSING,
                         "a thread was caught running, and we cannot tell whether it still needs "
                         "some data, which is left out; try again at another moment"));
}
