/* What a query works out about a heap when it is first needed: what is live, and the graph. */
#include "base/ledger.h"
#include "graph/graph.h"
#include "heap/reader.h"
#include "query/reference.h"

#include <ghcdebug/describe.h>

#define NODES_PER_CHECK 65536

struct ghcdebug_error *gd_side_walk(struct gd_side *side)
{
    side->query->used_walk = true;
    if (side->walked)
        return NULL;
    struct ghcdebug_walk_opts opts = {.size = sizeof opts, .flags = GHCDEBUG_WALK_PARALLEL};
    GD_TRY(gd_walk(side->heap, &opts, NULL, NULL, &side->walk));
    side->walked = true;
    return NULL;
}

struct ghcdebug_error *gd_side_graph(struct gd_side *side)
{
    GD_TRY(gd_side_walk(side));
    if (side->graph)
        return NULL;
    /* The two would not fit in the limit together. */
    g_clear_pointer(&side->walk.live, gd_live_free);
    struct ghcdebug_error *err = ghcdebug_heap_detach(side->heap);
    if (!err)
        err = ghcdebug_heap_graph(side->heap, &side->graph);
    if (err) {
        gd_walk_result_clear(&side->walk);
        side->walked = false;
    }
    return err;
}

struct ghcdebug_error *gd_side_name(struct gd_side *side, const struct ghcdebug_info *info,
                                    const char **out)
{
    if (info->index >= side->names->len)
        g_ptr_array_set_size(side->names, (gint)info->index + 1);
    char **name = (char **)&side->names->pdata[info->index];
    if (!*name)
        GD_TRY(ghcdebug_describe_info(side->heap, info, name));
    *out = *name;
    return NULL;
}

struct gd_sorted *gd_side_sorted(const struct gd_side *side)
{
    const struct gd_env *env = gd_heap_env(side->heap);
    return gd_sorted_new(env->tmpdir, gd_ledger_share(env, GD_SHARE_QUERY));
}

/* The walk has counted what cannot be read among what it missed. */
static inline struct ghcdebug_error *read_counted(struct gd_side *side, uint64_t address,
                                                  struct ghcdebug_closure *out, bool *found)
{
    struct ghcdebug_error *err = ghcdebug_read_closure(side->reader, address, out);
    *found = !err && !(out->flags & (GHCDEBUG_CLOSURE_STATIC | GHCDEBUG_CLOSURE_INDIRECTION));
    return gd_unless_local(err);
}

static struct ghcdebug_error *is_live(struct gd_side *side, uint64_t address, bool *out)
{
    uint32_t window = gd_heap_window_of(side->heap, address);
    *out = window != GD_NO_WINDOW && address % GD_WORD == 0;
    if (*out && side->graph) {
        struct gd_index *index = side->graph->index;
        *out = gd_index_address(index, gd_index_node(index, address)) == address;
    } else if (*out && side->walk.live) {
        GD_TRY(gd_live_has(side->walk.live, window, address, out));
    }
    return NULL;
}

struct ghcdebug_error *gd_side_look_up(struct gd_side *side, sqlite3_value *address,
                                       struct ghcdebug_closure *out, bool *found)
{
    uint64_t number;
    *found = gd_address_of(address, &number);
    number &= ~side->tag;
    if (*found)
        GD_TRY(is_live(side, number, found));
    return *found ? read_counted(side, number, out, found) : NULL;
}

/* Leaves 0 after the last. */
static inline struct ghcdebug_error *step_by_bits(struct gd_side *side, struct gd_scan *scan)
{
    while (!scan->rest) {
        if (scan->word % GD_LIVE_WORDS == 0) {
            uint32_t windows = gd_heap_window_count(side->heap);
            scan->address = 0;
            if (scan->next_window == windows)
                return NULL;
            GD_TRY(gd_check_cancel(gd_heap_env(side->heap)));
            GD_TRY(gd_live_window(side->walk.live, scan->next_window, scan->bits));
            scan->base = gd_heap_window_address(side->heap, scan->next_window++);
            scan->word = 0;
        }
        scan->rest = scan->bits[scan->word++];
    }
    uint64_t word = (scan->word - 1) * 64 + (unsigned)__builtin_ctzll(scan->rest);
    scan->address = scan->base + word * GD_WORD;
    scan->rest &= scan->rest - 1;
    return NULL;
}

/* The graph may have been built in the middle of the scan. */
static struct ghcdebug_error *step_by_node(struct ghcdebug_graph *graph, struct gd_scan *scan)
{
    if (!scan->node && scan->address)
        scan->node = gd_index_node(graph->index, scan->address);
    scan->address = ++scan->node < graph->end ? gd_index_address(graph->index, scan->node) : 0;
    if (scan->node % NODES_PER_CHECK == 0)
        GD_TRY(gd_check_cancel(graph->env));
    return gd_store_error(graph->store);
}

static struct ghcdebug_error *read_wanted(struct gd_side *side, struct gd_scan *scan,
                                          struct ghcdebug_closure *out, bool *found)
{
    uint64_t header;
    struct ghcdebug_error *err = gd_read_word(&side->reader->access, scan->address, &header);
    if (err)
        return gd_unless_local(err);
    uint64_t *unwanted = &scan->unwanted[gd_hash_pointer(header, GD_SCAN_UNWANTED)];
    if (*unwanted == header)
        return NULL;
    GD_TRY(read_counted(side, scan->address, out, found));
    if (*found && !(out->info->index < side->walk.info_count && scan->wanted[out->info->index])) {
        *unwanted = header;
        *found = false;
    }
    return NULL;
}

struct ghcdebug_error *gd_scan_next(struct gd_side *side, struct gd_scan *scan,
                                    struct ghcdebug_closure *out, bool *found)
{
    *found = false;
    if (!scan->address)
        GD_TRY(gd_side_walk(side));
    do {
        GD_TRY(side->graph ? step_by_node(side->graph, scan) : step_by_bits(side, scan));
        if (scan->address)
            GD_TRY(scan->wanted ? read_wanted(side, scan, out, found)
                                : read_counted(side, scan->address, out, found));
    } while (scan->address && !*found);
    return NULL;
}

void gd_side_deinit(struct gd_side *side)
{
    gd_walk_result_clear(&side->walk);
    ghcdebug_graph_free(side->graph);
    gd_sorted_free(side->parents);
    g_clear_pointer(&side->names, g_ptr_array_unref);
}
