#include "rts/live/activity.h"

#include "base/cursor.h"
#include "rts/live/running.h"

/* Of an InCall, in rts/Task.h. */
#define CALL_TASK 40
#define MOST_CALLS 256

/* Without -threaded there is one capability, and nothing says which thread holds it. */
static bool is_owner(const struct gd_runtime *runtime, const struct gd_os_thread *thread,
                     uint64_t owner)
{
    return gd_is_threaded(runtime) ? gd_is_pthread(thread, owner) : owner && thread->is_main;
}

/* The TSO whose safe foreign call the thread is making, among those of one capability. */
static uint64_t find_caller(const struct gd_runtime *runtime, struct gd_memory *memory,
                            uint64_t call, const struct gd_os_thread *thread)
{
    for (int seen = 0; call && seen < MOST_CALLS; seen++) {
        uint64_t task = gd_peek_word(memory, call + CALL_TASK);
        if (is_owner(runtime, thread, gd_is_threaded(runtime) ? gd_peek_word(memory, task) : task))
            return gd_peek_word(memory, call + runtime->offsets.call_thread);
        call = gd_peek_word(memory, call + runtime->offsets.call_next);
    }
    return 0;
}

static bool runs_on(const struct gd_runtime *runtime, const struct gd_capability *capability,
                    const struct gd_os_thread *thread)
{
    uint64_t base = capability->address + runtime->offsets.capability_registers;
    return is_owner(runtime, thread, capability->owner) ||
           (!gd_is_threaded(runtime) && capability->in_haskell &&
            thread->registers[thread->arch->base] == base);
}

struct gd_activity gd_find_activity(const struct gd_runtime *runtime, struct gd_memory *memory,
                                    const struct gd_state *state, const struct gd_os_thread *owner)
{
    const struct gd_capability *first = (const void *)state->capabilities->data;
    const struct gd_capability *end = first + state->capabilities->len;
    for (const struct gd_capability *at = first; at < end; at++) {
        if (!runs_on(runtime, at, owner))
            continue;
        if (at->in_haskell)
            return (struct gd_activity){GD_WORK_HASKELL, at->thread, at};
        return (struct gd_activity){.work =
                                        state->collecting ? GD_WORK_COLLECTOR : GD_WORK_RUNTIME};
    }
    for (const struct gd_capability *at = first; at < end; at++) {
        uint64_t thread = find_caller(runtime, memory, at->calls, owner);
        if (thread)
            return (struct gd_activity){.work = GD_WORK_FOREIGN, .thread = thread};
    }
    return (struct gd_activity){.work = GD_WORK_OTHER};
}

bool gd_find_haskell_activity(const struct gd_runtime *runtime, struct gd_memory *memory,
                              struct gd_state *state, const struct gd_os_thread *owner,
                              struct gd_activity *out)
{
    const struct gd_runtime_layout *at = &runtime->offsets;
    uint64_t address = owner->registers[owner->arch->base] - at->capability_registers;
    for (guint i = 0; i < state->capabilities->len; i++) {
        struct gd_capability *capability =
            &g_array_index(state->capabilities, struct gd_capability, i);
        uint8_t bytes[GD_MOST_RUNTIME_STRUCT];
        if (capability->address != address ||
            !gd_peek(memory, address, bytes, at->capability_in_haskell + 1) ||
            bytes[at->capability_in_haskell] != 1)
            continue;
        /* The register outlasts the capability in a safe foreign call. */
        uint64_t task = gd_load64(bytes + at->capability_task);
        if (gd_is_threaded(runtime) && !is_owner(runtime, owner, gd_peek_word(memory, task)))
            return false;
        capability->thread = gd_load64(bytes + at->capability_thread);
        *out = (struct gd_activity){GD_WORK_HASKELL, capability->thread, capability};
        return true;
    }
    return false;
}

static bool is_code(struct gd_memory *memory, uint64_t address)
{
    return memory->region(memory->context, address) == GD_REGION_CODE;
}

uint64_t gd_find_haskell_machine_sp(struct gd_memory *memory, const struct gd_os_thread *owner)
{
    uint64_t end = gd_machine_stack(owner).end - owner->arch->run_frame_bytes, word;
    for (uint64_t sp = owner->registers[owner->arch->machine_sp];
         sp < end && gd_peek(memory, sp + owner->arch->run_frame_bytes, &word, sizeof word);
         sp += GD_WORD) {
        if (is_code(memory, word) && owner->arch->follows_call_of_stg_run(memory, word))
            return sp;
    }
    return 0;
}

bool gd_is_collector_function(const char *name)
{
    static const char *const prefixes[] = {
        "GarbageCollect",
        "gcWorkerThread",
        "scheduleDoGC",
        "waitForGcThreads",
        "releaseGCThreads",
        "evacuate",
        "scavenge",
        "eval_thunk_selector",
        "copy_tag",
        "alloc_todo_block",
        "todo_block_full",
        "markCapability",
        "markStable",
        "markCAFs",
        "markWeakPtrList",
        "markQueue",
        "mark_",
        "nonmoving",
        "resetNurseries",
        "resizeNurser",
        "traverseWeakPtrList",
        "tidyWeakList",
        "gcStableNameTable",
        "pruneSparkQueue",
        "stat_startGC",
        "stat_endGC",
        "update_fwd",
        "update_bkwd",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    }
    return false;
}
