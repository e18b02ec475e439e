#include "rts/live/roots.h"

#include "rts/decode.h"
#include "rts/thread.h"

/* Lists are untrusted, and may be cycles. */
#define MOST_THREADS (UINT32_C(1) << 24)
#define MOST_CALLS 4096
/* The tag of each link on a list of CAFs. Alone, it is the end. */
#define CAF_LIST_TAG 3

struct field_check {
    struct gd_memory *memory;
    bool sound;
};

static bool check_field(void *context, const struct ghcdebug_edge *edge)
{
    struct field_check *check = context;
    return check->sound = gd_peek_type(check->memory, edge->target) != GHCDEBUG_INVALID_OBJECT;
}

/* Threads are what changes most between releases, and a field that has moved holds no closure. */
static bool has_sound_fields(struct gd_memory *memory, uint64_t address)
{
    struct ghcdebug_closure thread;
    struct field_check check = {memory, true};
    return gd_succeeded(gd_decode_closure(&memory->access, address, &thread)) &&
           gd_succeeded(gd_decode_edges(&memory->access, &thread, check_field, &check)) &&
           check.sound;
}

static bool decode_thread(const struct gd_runtime *runtime, struct gd_memory *memory,
                          uint64_t address, struct gd_thread *out)
{
    if (gd_peek_type(memory, address) != GHCDEBUG_TSO ||
        !gd_succeeded(gd_decode_thread(&memory->access, address, out)) ||
        !gd_within(runtime->heap, out->stack))
        return false;
    struct ghcdebug_closure stack;
    uint64_t start, end;
    return gd_succeeded(gd_decode_closure(&memory->access, out->stack, &stack)) &&
           stack.info->type == GHCDEBUG_STACK &&
           gd_succeeded(gd_decode_stack_range(&memory->access, &stack, &start, &end));
}

static enum gd_threads_check find_live_thread(const struct gd_runtime *runtime,
                                              struct gd_memory *memory,
                                              const struct gd_state *state)
{
    for (guint i = state->generations->len; i-- > 0;) {
        uint64_t address = g_array_index(state->generations, struct gd_generation, i).threads;
        for (uint32_t seen = 0; gd_within(runtime->heap, address); seen++) {
            struct gd_thread thread;
            if (seen == MOST_THREADS || !decode_thread(runtime, memory, address, &thread))
                return GD_THREADS_STRANGE;
            if (!thread.finished)
                return has_sound_fields(memory, address) ? GD_THREADS_SOUND : GD_THREADS_STRANGE;
            address = thread.next;
        }
    }
    return GD_THREADS_NONE;
}

static void add_if_nonmoving(const struct gd_runtime *runtime, struct gd_memory *memory,
                             uint64_t thread, GHashTable *threads)
{
    if (gd_within(runtime->heap, thread) &&
        gd_peek_block_flags(runtime, memory, thread) & GHCDEBUG_BLOCK_NONMOVING)
        g_hash_table_add(threads, GSIZE_TO_POINTER(thread));
}

/* Those in the nonmoving heap that a capability runs, will run next, or has in a foreign call. */
static GHashTable *scheduled_old_threads(const struct gd_runtime *runtime, struct gd_memory *memory,
                                         const struct gd_state *state)
{
    GHashTable *threads = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < state->capabilities->len; i++) {
        const struct gd_capability *capability =
            &g_array_index(state->capabilities, struct gd_capability, i);
        add_if_nonmoving(runtime, memory, capability->in_haskell ? capability->thread : 0, threads);
        add_if_nonmoving(runtime, memory, capability->run_queue, threads);
        uint64_t call = capability->calls;
        for (unsigned seen = 0; call && seen < MOST_CALLS; seen++) {
            add_if_nonmoving(runtime, memory,
                             gd_peek_word(memory, call + runtime->offsets.call_thread), threads);
            call = gd_peek_word(memory, call + runtime->offsets.call_next);
        }
    }
    return threads;
}

/* Concurrent marking moves the old threads to a list of its own. The I/O and timer managers are as
 * old as any and always scheduled, so it shows by their absence. */
static bool is_marking(const struct gd_runtime *runtime, struct gd_memory *memory,
                       const struct gd_state *state)
{
    g_autoptr(GHashTable) missing = scheduled_old_threads(runtime, memory, state);
    for (guint i = 0; i < state->generations->len; i++) {
        uint64_t thread = g_array_index(state->generations, struct gd_generation, i).threads;
        for (uint32_t seen = 0;
             g_hash_table_size(missing) && gd_within(runtime->heap, thread) && seen < MOST_THREADS;
             seen++) {
            g_hash_table_remove(missing, GSIZE_TO_POINTER(thread));
            thread = gd_peek_word(memory, thread + runtime->layout.tso_global_link);
        }
    }
    return g_hash_table_size(missing) > 0;
}

enum gd_threads_check gd_check_threads(const struct gd_runtime *runtime, struct gd_memory *memory,
                                       const struct gd_state *state)
{
    if (is_marking(runtime, memory, state))
        return GD_THREADS_MARKING;
    return find_live_thread(runtime, memory, state);
}

struct finder {
    const struct gd_runtime *runtime;
    struct gd_memory *memory;
    GArray *roots;
};

static void add_root(struct finder *finder, uint64_t address, enum ghcdebug_root_kind kind)
{
    struct gd_runtime_root root = {address, kind, kind != GHCDEBUG_ROOT_OTHER};
    if (kind == GHCDEBUG_ROOT_CAF || gd_within(finder->runtime->heap, address))
        g_array_append_val(finder->roots, root);
}

static void consider_caf_list(void *context, uint64_t at, uint64_t word)
{
    (void)at;
    struct finder *finder = context;
    uint64_t link = gd_untag(word) + finder->runtime->layout.header_size + GD_WORD;
    if ((word & GD_TAG_MASK) == CAF_LIST_TAG && !gd_within(finder->runtime->heap, word) &&
        gd_peek_type(finder->memory, word) == GHCDEBUG_IND_STATIC &&
        (gd_peek_word(finder->memory, link) & GD_TAG_MASK) == CAF_LIST_TAG)
        add_root(finder, word, GHCDEBUG_ROOT_CAF);
}

/* By 9.6 the nonmoving collector keeps the weak pointers that survive on a list of its own. */
static void consider_weak_list(void *context, uint64_t at, uint64_t word)
{
    (void)at;
    struct finder *finder = context;
    if (gd_within(finder->runtime->heap, word) &&
        gd_peek_block_flags(finder->runtime, finder->memory, word) & GHCDEBUG_BLOCK_NONMOVING &&
        gd_peek_type(finder->memory, word) == GHCDEBUG_WEAK) {
        for (guint i = 0; i < finder->roots->len; i++) {
            if (g_array_index(finder->roots, struct gd_runtime_root, i).address == word)
                return;
        }
        add_root(finder, word, GHCDEBUG_ROOT_WEAK);
    }
}

void gd_runtime_roots(const struct gd_runtime *runtime, struct gd_memory *memory,
                      const struct gd_state *state, GArray *roots)
{
    struct finder finder = {runtime, memory, roots};
    for (guint i = 0; i < state->generations->len; i++) {
        const struct gd_generation *generation =
            &g_array_index(state->generations, struct gd_generation, i);
        add_root(&finder, generation->threads, GHCDEBUG_ROOT_THREAD);
        add_root(&finder, generation->weak_list, GHCDEBUG_ROOT_WEAK);
    }
    for (guint i = 0; i < state->capabilities->len; i++) {
        const struct gd_capability *capability =
            &g_array_index(state->capabilities, struct gd_capability, i);
        add_root(&finder, capability->weak_list, GHCDEBUG_ROOT_WEAK);
        add_root(&finder, capability->inbox, GHCDEBUG_ROOT_OTHER);
    }
    gd_each_candidate(runtime, memory, GD_VARIABLE_NONMOVING_WEAKS, consider_weak_list, &finder);
    gd_each_candidate(runtime, memory, GD_VARIABLE_DYNAMIC_CAFS, consider_caf_list, &finder);
    /* Without the first symbol, that search has found both lists. */
    if (runtime->symbols[GD_VARIABLE_DYNAMIC_CAFS])
        gd_each_candidate(runtime, memory, GD_VARIABLE_REVERTIBLE_CAFS, consider_caf_list, &finder);
}
