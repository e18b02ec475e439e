/* rts/sm/MBlock.c keeps a high-water mark, a list of the holes below it, and a count. The three lie
 * side by side, in an order that depends on the C compiler, and they must add up. */
#include "rts/live/megablocks.h"

#define NEARBY (8 * GD_WORD)

struct hole {
    uint64_t previous, next, address, size;
};

struct search {
    const struct gd_runtime *runtime;
    struct gd_memory *memory;
    GArray *found;
    unsigned matches;
};

static bool is_nearby(struct gd_memory *memory, uint64_t variable, uint64_t value)
{
    for (uint64_t at = variable - NEARBY; at <= variable + NEARBY; at += GD_WORD) {
        if (gd_peek_word(memory, at) == value)
            return true;
    }
    return false;
}

/* Returns how many megablocks are held below `mark`, or 0 if `list` is no list of holes. */
static uint64_t read_holes(const struct search *search, uint64_t list, uint64_t mark, GArray *holes)
{
    uint64_t end = search->runtime->heap.start, held = mark - end;
    struct hole hole;
    for (uint64_t at = list; at; at = hole.next) {
        if (!gd_peek(search->memory, at, &hole, sizeof hole) || (at == list && hole.previous) ||
            (hole.address | hole.size) % GD_MEGABLOCK || hole.address < end ||
            hole.address >= mark || !hole.size || hole.size > mark - hole.address)
            return 0;
        end = hole.address + hole.size;
        held -= hole.size;
        g_array_append_vals(holes, &(struct gd_extent){hole.address, end}, 1);
    }
    g_array_append_vals(holes, &(struct gd_extent){mark, search->runtime->heap.end}, 1);
    return held / GD_MEGABLOCK;
}

static void consider_mark(void *context, uint64_t variable, uint64_t mark)
{
    struct search *search = context;
    if (mark % GD_MEGABLOCK || !gd_within(search->runtime->heap, mark - 1))
        return;
    const uint64_t neighbours[] = {variable + GD_WORD, variable - GD_WORD};
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
        g_autoptr(GArray) holes = g_array_new(false, false, sizeof(struct gd_extent));
        uint64_t list = gd_peek_word(search->memory, neighbours[i]);
        uint64_t held = read_holes(search, list, mark, holes);
        /* A neighbour that is merely 0 passes for an empty list, and then the peak for the count.
         */
        if (!held || !is_nearby(search->memory, variable, held))
            continue;
        if (!search->found || holes->len > search->found->len) {
            g_clear_pointer(&search->found, g_array_unref);
            search->found = g_steal_pointer(&holes);
            search->matches = 1;
        } else if (holes->len == search->found->len &&
                   g_array_index(search->found, struct gd_extent, holes->len - 1).start != mark) {
            search->matches++;
        }
    }
}

GArray *gd_unused_extents(const struct gd_runtime *runtime, struct gd_memory *memory)
{
    struct search search = {runtime, memory, NULL, 0};
    gd_each_candidate(runtime, memory, GD_VARIABLE_HIGH_WATER_MARK, consider_mark, &search);
    if (search.matches > 1)
        g_clear_pointer(&search.found, g_array_unref);
    return search.found;
}
