#include "rts/live/fit.h"

#include "base/cursor.h"
#include "rts/decode.h"

/* The program is stopped meanwhile. */
#define MOST_GROUPS 2048
#define MOST_CLOSURES 2048

/* The collector counts the blocks and words that it leaves in a generation, and the descriptors on
 * the generation's list tell the same. The non-moving collector keeps no such list. */
static bool counts_agree(const struct gd_runtime *runtime, struct gd_memory *memory,
                         uint64_t generation)
{
    const struct gd_layout *layout = &runtime->layout;
    uint64_t at = gd_peek_word(memory, generation + runtime->offsets.generation_blocks);
    uint64_t blocks = gd_peek_word(memory, generation + runtime->offsets.generation_block_count);
    uint64_t words = gd_peek_word(memory, generation + runtime->offsets.generation_word_count);
    if (!at)
        return true;
    for (unsigned seen = 0; at && seen < MOST_GROUPS; seen++) {
        uint8_t descriptor[GD_BDESCR_SIZE];
        if (!gd_peek(memory, at, descriptor, sizeof descriptor))
            return false;
        uint64_t start = gd_load64(descriptor);
        uint64_t size = gd_load32(descriptor + layout->bdescr_blocks);
        uint64_t used = (gd_load64(descriptor + layout->bdescr_free) - start) / GD_WORD;
        if (gd_descriptor_of(start) != at || used > size * GD_BLOCK / GD_WORD || size > blocks ||
            used > words || gd_load64(descriptor + layout->bdescr_gen) != generation)
            return false;
        blocks -= size;
        words -= used;
        at = gd_load64(descriptor + layout->bdescr_link);
    }
    return at || (!blocks && !words);
}

/* This list is what has moved in patch releases. Its head is followed by its tail, and both are
 * NULL or weak pointers, of which a finalized one is a constructor. */
static bool has_weak_list(const struct gd_runtime *runtime, struct gd_memory *memory,
                          const struct gd_capability *capability)
{
    uint64_t ends[2];
    if (!gd_peek(memory, capability->address + runtime->offsets.capability_weak_list, ends,
                 sizeof ends))
        return false;
    /* Haskell code may be about to set the second of them. */
    bool is_whole = capability->in_haskell || !ends[0] == !ends[1];
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        enum ghcdebug_type type = ends[i] ? gd_peek_type(memory, ends[i]) : GHCDEBUG_WEAK;
        is_whole &= type == GHCDEBUG_WEAK || type == GHCDEBUG_CONSTR;
    }
    return is_whole;
}

struct probe {
    GHashTable *seen;
    uint64_t queue[MOST_CLOSURES];
    size_t count;
};

static bool enqueue(struct probe *probe, uint64_t address)
{
    if (probe->count < MOST_CLOSURES &&
        g_hash_table_add(probe->seen, GSIZE_TO_POINTER(gd_untag(address))))
        probe->queue[probe->count++] = gd_untag(address);
    return probe->count < MOST_CLOSURES;
}

static bool enqueue_edge(void *probe, const struct ghcdebug_edge *edge)
{
    return enqueue(probe, edge->target);
}

/* A wrong size, bitmap or closure type soon leads to a word that is no closure. */
static bool roots_lead_to_closures(const struct gd_runtime *runtime, struct gd_memory *memory,
                                   const GArray *roots)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct probe probe = {.seen = seen};
    for (guint i = 0; i < roots->len; i++) {
        uint64_t root = g_array_index(roots, struct gd_runtime_root, i).address;
        if (gd_within(runtime->heap, root))
            enqueue(&probe, root);
    }
    for (size_t i = 0; i < probe.count; i++) {
        struct ghcdebug_closure closure;
        if (!gd_succeeded(gd_decode_closure(&memory->access, probe.queue[i], &closure)))
            return false;
        if (gd_within(runtime->heap, probe.queue[i]) &&
            !gd_succeeded(gd_decode_edges(&memory->access, &closure, enqueue_edge, &probe)))
            return false;
    }
    return true;
}

const char *gd_find_misfit(const struct gd_runtime *runtime, struct gd_memory *memory,
                           const struct gd_state *state, const GArray *roots)
{
    for (guint i = 0; i < state->generations->len; i++) {
        if (!counts_agree(runtime, memory,
                          g_array_index(state->generations, struct gd_generation, i).address))
            return "its block descriptors disagree with the runtime's count of live words";
    }
    for (guint i = 0; i < state->capabilities->len; i++) {
        if (!has_weak_list(runtime, memory,
                           &g_array_index(state->capabilities, struct gd_capability, i)))
            return "its list of new weak pointers is not where it should be";
    }
    return roots_lead_to_closures(runtime, memory, roots)
               ? NULL
               : "its threads lead to something that is no closure";
}
