#include "rts/live/counters.h"

/* The start of RtsFlags. Stacks are in words, and heaps in blocks. */
struct gc_flags {
    uint64_t stats_file;
    uint32_t give_stats, most_stack;
    uint32_t first_stack, stack_chunk, stack_buffer;
    uint32_t max_heap, nursery, large_limit, nursery_chunk, least_old, suggestion, automatic;
    double old_factor;
};
#define USUAL_FIRST_STACK 128
#define USUAL_STACK_CHUNK 4096
#define MOST_GIVE_STATS 4

struct search {
    struct gd_memory *memory;
    struct gd_heap_flags found;
};

/* A stripped program has no symbol for them, but hardly any changes both -ki and -kc. */
static void consider(void *context, uint64_t address, uint64_t word)
{
    struct search *search = context;
    struct gc_flags flags;
    if (word >> 32 != USUAL_STACK_CHUNK && (uint32_t)word != USUAL_FIRST_STACK)
        return;
    if (gd_peek(search->memory, address - offsetof(struct gc_flags, first_stack), &flags,
                sizeof flags) &&
        flags.give_stats <= MOST_GIVE_STATS && flags.stack_buffer &&
        flags.stack_buffer <= flags.stack_chunk / 2 && flags.nursery && flags.old_factor > 1 &&
        flags.old_factor < 1000)
        search->found = (struct gd_heap_flags){(uint64_t)flags.max_heap * GD_BLOCK,
                                               (uint64_t)flags.nursery * GD_BLOCK};
}

struct gd_heap_flags gd_find_heap_flags(const struct gd_runtime *runtime, struct gd_memory *memory)
{
    struct search search = {memory, {0}};
    for (guint i = 0; i < runtime->variables->len; i++)
        gd_each_word(memory, g_array_index(runtime->variables, struct gd_extent, i), consider,
                     &search);
    return search.found;
}
