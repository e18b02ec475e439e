#include "rts/live/state.h"

#include "base/cursor.h"

#include <time.h>

#define MOST_GENERATIONS 256

void gd_state_init(struct gd_state *state)
{
    *state = (struct gd_state){
        .capabilities = g_array_new(false, false, sizeof(struct gd_capability)),
        .generations = g_array_new(false, false, sizeof(struct gd_generation)),
    };
}

void gd_state_deinit(struct gd_state *state)
{
    g_clear_pointer(&state->capabilities, g_array_unref);
    g_clear_pointer(&state->generations, g_array_unref);
}

/* The one task of a runtime without -threaded keeps its capability through a safe foreign call. */
static uint64_t owner_of(const struct gd_runtime *runtime, struct gd_memory *memory, uint64_t task)
{
    if (!task || gd_is_threaded(runtime))
        return gd_peek_word(memory, task);
    uint64_t call = gd_peek_word(memory, task + runtime->offsets.task_call);
    return call && !gd_peek_word(memory, call + runtime->offsets.call_thread);
}

/* An empty list ends in NULL or in a static closure. */
static uint64_t list_at(const struct gd_runtime *runtime, const uint8_t *field)
{
    uint64_t word = gd_load64(field);
    return gd_within(runtime->heap, word) ? word : 0;
}

/* It is always a closure. A mutex lies before it, which musl makes a word shorter on aarch64. */
static uint64_t inbox_at(const struct gd_runtime *runtime, struct gd_memory *memory,
                         const uint8_t *field)
{
    uint64_t word = gd_load64(field);
    bool is_closure =
        gd_within(runtime->heap, word) || memory->region(memory->context, word) == GD_REGION_DATA;
    return list_at(runtime, is_closure ? field : field - GD_WORD);
}

static bool read_capability(const struct gd_runtime *runtime, struct gd_memory *memory,
                            uint64_t address, struct gd_capability *out)
{
    const struct gd_runtime_layout *at = &runtime->offsets;
    uint8_t bytes[GD_MOST_RUNTIME_STRUCT];
    size_t size = MAX(at->capability_weak_list, at->capability_inbox) + GD_WORD;
    if (!gd_peek(memory, address, bytes, size) || bytes[at->capability_in_haskell] > 1)
        return false;
    *out = (struct gd_capability){
        .address = address,
        .owner = owner_of(runtime, memory, gd_load64(bytes + at->capability_task)),
        .in_haskell = bytes[at->capability_in_haskell],
        .thread = gd_load64(bytes + at->capability_thread),
        .nursery_block = gd_load64(bytes + at->capability_nursery_block),
        .black_hole = gd_load64(bytes),
        .run_queue = gd_load64(bytes + at->capability_run_queue),
        .calls = gd_load64(bytes + at->capability_calls),
        .weak_list = list_at(runtime, bytes + at->capability_weak_list),
        .inbox = at->capability_inbox ? inbox_at(runtime, memory, bytes + at->capability_inbox) : 0,
    };
    return true;
}

/* They are numbered from 0, lie in one array, and each promotes to the next or, if last, itself. */
static bool read_generations(const struct gd_runtime *runtime, struct gd_memory *memory,
                             uint64_t address, struct gd_state *state)
{
    const struct gd_runtime_layout *at = &runtime->offsets;
    uint32_t size = at->generation_size;
    for (uint32_t number = 0; number < MOST_GENERATIONS; number++, address += size) {
        uint8_t bytes[GD_MOST_RUNTIME_STRUCT];
        if (!gd_peek(memory, address, bytes, size) || gd_load32(bytes) != number)
            return false;
        struct gd_generation generation = {gd_load64(bytes + at->generation_threads),
                                           gd_load64(bytes + at->generation_weak_list), address};
        g_array_append_val(state->generations, generation);
        state->collecting |=
            gd_within(runtime->heap, gd_load64(bytes + at->generation_old_blocks)) ||
            gd_within(runtime->heap, gd_load64(bytes + at->generation_old_threads));
        uint64_t next = gd_load64(bytes + at->generation_to);
        if (next != address + size)
            return next == address;
    }
    return false;
}

static uint64_t first_generation(const struct gd_runtime *runtime, struct gd_memory *memory,
                                 uint64_t capability)
{
    uint64_t nursery = gd_peek_word(memory, capability + runtime->offsets.capability_nursery);
    return gd_peek_word(memory, gd_peek_word(memory, nursery) + runtime->layout.bdescr_gen);
}

bool gd_read_state(const struct gd_runtime *runtime, struct gd_memory *memory,
                   struct gd_state *state)
{
    g_autoptr(GArray) addresses = gd_list_capabilities(runtime, memory);
    g_array_set_size(state->capabilities, addresses->len);
    g_array_set_size(state->generations, 0);
    state->collecting = false;
    state->progress = 0;
    for (guint i = 0; i < addresses->len; i++) {
        struct gd_capability *capability =
            &g_array_index(state->capabilities, struct gd_capability, i);
        if (!read_capability(runtime, memory, g_array_index(addresses, uint64_t, i), capability))
            return false;
        if (capability->in_haskell)
            state->progress += capability->nursery_block + capability->thread;
    }
    return addresses->len &&
           read_generations(
               runtime, memory,
               first_generation(runtime, memory, g_array_index(addresses, uint64_t, 0)), state);
}

const struct gd_os_thread *gd_capability_owner(const struct gd_runtime *runtime,
                                               const struct gd_capability *capability,
                                               const GArray *threads)
{
    const struct gd_os_thread *main_thread = NULL;
    uint64_t base = capability->address + runtime->offsets.capability_registers;
    for (guint i = 0; i < threads->len; i++) {
        const struct gd_os_thread *thread = &g_array_index(threads, struct gd_os_thread, i);
        if (gd_is_threaded(runtime)
                ? gd_is_pthread(thread, capability->owner)
                : capability->in_haskell && thread->registers[thread->arch->base] == base)
            return thread;
        if (thread->is_main && !gd_is_threaded(runtime))
            main_thread = thread;
    }
    return main_thread;
}

/* A collection begins by blocking the signals in a static set, and ends by restoring the mask from
 * another. At both, every Haskell thread is saved and every closure is in one place. */
static bool at_collectors_door(const struct gd_runtime *runtime, const struct gd_state *state,
                               const uint64_t *registers)
{
    const struct gd_arch *arch = runtime->build.arch;
    if (registers[arch->call] == arch->rt_sigprocmask)
        return gd_within_any(runtime->variables, registers[arch->call_arguments[1]]);
    /* Under --install-signal-handlers=no there remains the clock, which it reads at both too. The
     * workers of a parallel collection also read it, in the middle. */
    return registers[arch->call] == arch->clock_gettime &&
           (uint32_t)registers[arch->call_arguments[0]] == CLOCK_PROCESS_CPUTIME_ID &&
           state->capabilities->len == 1 && !state->collecting;
}

/* As the scheduler does without -threaded, when no thread can run. */
static bool awaits_events(const struct gd_arch *arch, const uint64_t *registers)
{
    for (size_t i = 0; i < G_N_ELEMENTS(arch->event_waits); i++) {
        if (registers[arch->call] == (uint64_t)arch->event_waits[i])
            return true;
    }
    return false;
}

enum activity {
    IDLE = 1,
    IN_HASKELL = 2,
    AT_DOOR = 4,
    IN_SYSTEM_CALL = 8,
    IN_RUNTIME = 16,
};

static enum activity activity_of(const struct gd_runtime *runtime, const struct gd_state *state,
                                 const struct gd_capability *capability, const GArray *threads)
{
    if (capability->in_haskell)
        return IN_HASKELL;
    if (!capability->owner)
        return IDLE;
    const struct gd_os_thread *owner = gd_capability_owner(runtime, capability, threads);
    if (!owner || !gd_in_system_call(owner))
        return IN_RUNTIME;
    if (at_collectors_door(runtime, state, owner->registers))
        return AT_DOOR;
    return !gd_is_threaded(runtime) && awaits_events(owner->arch, owner->registers)
               ? IDLE
               : IN_SYSTEM_CALL;
}

enum gd_moment gd_judge_moment(const struct gd_runtime *runtime, const struct gd_state *state,
                               const GArray *threads)
{
    unsigned seen = 0;
    for (guint i = 0; i < state->capabilities->len; i++)
        seen |= activity_of(runtime, state,
                            &g_array_index(state->capabilities, struct gd_capability, i), threads);
    if ((seen & AT_DOOR) && !(seen & IN_HASKELL))
        return GD_MOMENT_SAFE;
    /* A collection holds every capability, so one that is idle or in Haskell rules it out. */
    if (!(seen & (IDLE | IN_HASKELL)) && state->collecting)
        return GD_MOMENT_COLLECTING;
    if (seen & IN_RUNTIME)
        return GD_MOMENT_SCHEDULING;
    if (seen & IN_HASKELL)
        return GD_MOMENT_RUNNING;
    return seen & IDLE ? GD_MOMENT_SAFE : GD_MOMENT_PARKED;
}
