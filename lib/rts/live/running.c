#include "rts/live/running.h"

#include "rts/decode.h"
#include "rts/live/liveness.h"
#include "rts/live/procedure.h"
#include "rts/thread.h"

/* Haskell code spills registers at the bottom of 16 KiB that it keeps on the machine stack. The top
 * of that is littered by the collector. In a foreign call the frames of C lie below. */
#define SPILL_BYTES (8 * UINT64_C(1024))
#define FOREIGN_BYTES (64 * UINT64_C(1024))
/* A frame is written before the stack pointer moves down to it. */
#define UNSAVED_BYTES (16 * GD_WORD)
#define RESERVED_STACK_BYTES (21 * GD_WORD)
#define MOST_TOP_BYTES (32 * UINT64_C(1024))
#define MOST_CODE_BYTES (16 * UINT64_C(1024))
#define MOST_CODE_TABLES 8
#define MOST_CLOSURES_CHECKED 128
#define MOST_NURSERY_BLOCKS (UINT32_C(1) << 24)
#define FREE_BLOCK UINT64_MAX

enum verdict {
    DEAD,
    DOUBTFUL,
    LIVE
};

struct flight {
    const struct gd_arch *arch;
    const struct gd_runtime *runtime;
    struct gd_memory *memory;
    const struct gd_capability *capability;
    const uint64_t *registers;
    struct gd_running_stack stack;
    GHashTable *candidates; /* Words that look like pointers, to their verdicts. */
};

struct gd_extent gd_machine_stack(const struct gd_os_thread *owner)
{
    uint64_t sp = owner->registers[owner->arch->machine_sp];
    return (struct gd_extent){sp - owner->arch->red_zone, sp + FOREIGN_BYTES};
}

/* Whether whole frames lead from `at` to the end of the chunk. */
static bool frames_lead_to_end(struct gd_memory *memory, uint64_t at, uint64_t end)
{
    struct ghcdebug_frame frame;
    do {
        if (!gd_succeeded(gd_decode_frame(&memory->access, at, end, &frame)))
            return false;
        at += frame.size;
    } while (at < end);
    return frame.info->type == GHCDEBUG_STOP_FRAME || frame.info->type == GHCDEBUG_UNDERFLOW_FRAME;
}

static uint64_t first_whole_frame(struct gd_memory *memory, uint64_t sp, uint64_t end)
{
    for (uint64_t at = sp; at < end && at - sp < MOST_TOP_BYTES; at += GD_WORD) {
        if (frames_lead_to_end(memory, at, end))
            return at;
    }
    return 0;
}

/* For the first aligned word in a range. */
struct word_search {
    struct gd_extent range;
    uint64_t except;
    uint64_t found, at;
};

static void consider_word(void *context, uint64_t at, uint64_t word)
{
    struct word_search *search = context;
    if (!search->found && word % GD_WORD == 0 && word != search->except &&
        gd_within(search->range, word)) {
        search->found = word;
        search->at = at;
    }
}

/* C code that needs the register has pushed it, and the interpreter may keep it in any. The stack's
 * limit, which is in a register too, must not be taken for it. */
static uint64_t find_sp(struct gd_memory *memory, const struct gd_os_thread *owner,
                        struct gd_extent chunk)
{
    struct word_search search = {.range = chunk};
    struct gd_extent pushed = gd_machine_stack(owner);
    pushed.start = owner->registers[owner->arch->machine_sp];
    consider_word(&search, 0, owner->registers[owner->arch->sp]);
    search.except = chunk.start + RESERVED_STACK_BYTES;
    if (!search.found)
        gd_each_word(memory, pushed, consider_word, &search);
    for (int i = 0; i < owner->arch->general_count; i++)
        consider_word(&search, 0, owner->registers[i]);
    return search.found;
}

bool gd_find_running_stack(const struct gd_runtime *runtime, struct gd_memory *memory,
                           const struct gd_capability *capability, const struct gd_os_thread *owner,
                           struct gd_running_stack *out)
{
    struct gd_thread thread;
    struct ghcdebug_closure chunk;
    uint64_t saved_sp;
    if (gd_peek_type(memory, capability->thread) != GHCDEBUG_TSO ||
        !gd_succeeded(gd_decode_thread(&memory->access, capability->thread, &thread)) ||
        !gd_succeeded(gd_decode_closure(&memory->access, thread.stack, &chunk)) ||
        chunk.info->type != GHCDEBUG_STACK ||
        !gd_succeeded(gd_decode_stack_range(&memory->access, &chunk, &saved_sp, &out->end)))
        return false;
    out->chunk = chunk.address;
    out->sp = find_sp(memory, owner,
                      (struct gd_extent){chunk.address + runtime->layout.stack_payload, out->end});
    if (!out->sp)
        out->sp = saved_sp;
    out->frames = first_whole_frame(memory, out->sp, out->end);
    return out->frames != 0;
}

/* The closures met while one pointer is checked. */
struct check {
    uint64_t met[MOST_CLOSURES_CHECKED];
    size_t count;
};

static bool meet(void *context, const struct ghcdebug_edge *edge)
{
    struct check *check = context;
    for (size_t i = 0; i < check->count; i++) {
        if (check->met[i] == edge->target)
            return true;
    }
    if (check->count < MOST_CLOSURES_CHECKED)
        check->met[check->count++] = edge->target;
    return check->count < MOST_CLOSURES_CHECKED;
}

static bool may_be_static(enum ghcdebug_type type)
{
    return ghcdebug_type_family(type) == GHCDEBUG_FAMILY_CONSTRUCTOR ||
           type == GHCDEBUG_FUN_STATIC || type == GHCDEBUG_THUNK_STATIC ||
           type == GHCDEBUG_IND_STATIC;
}

static bool is_closure(struct flight *flight, uint64_t address, struct ghcdebug_closure *out)
{
    struct gd_memory *memory = flight->memory;
    if (!gd_succeeded(gd_decode_closure(&memory->access, address, out)))
        return false;
    if (!gd_within(flight->runtime->heap, address))
        return may_be_static(out->info->type) &&
               memory->region(memory->context, address) != GD_REGION_CODE;
    uint64_t free_field = gd_descriptor_of(address) + flight->runtime->layout.bdescr_free;
    return address % GD_MEGABLOCK >= GD_DESCRIPTORS_SIZE &&
           gd_peek_word(memory, free_field) != FREE_BLOCK &&
           ghcdebug_type_family(out->info->type) != GHCDEBUG_FAMILY_FRAME;
}

/* A word left over from before a collection, or a closure half built, soon leads to nonsense. */
static bool all_sound(struct flight *flight, struct check *check)
{
    for (size_t i = 0; i < check->count; i++) {
        struct ghcdebug_closure closure;
        if (!is_closure(flight, check->met[i], &closure))
            return false;
        /* Threads are roots already, and the saved top of a running one is out of date. */
        bool is_thread = closure.info->type == GHCDEBUG_TSO || closure.info->type == GHCDEBUG_STACK;
        if (!is_thread &&
            !gd_succeeded(gd_decode_edges(&flight->memory->access, &closure, meet, check)))
            return false;
    }
    return true;
}

static void add_candidate(struct flight *flight, uint64_t word, enum verdict verdict)
{
    void *key = GSIZE_TO_POINTER(gd_untag(word));
    if (verdict > GPOINTER_TO_UINT(g_hash_table_lookup(flight->candidates, key)) &&
        (gd_within(flight->runtime->heap, word) ||
         flight->memory->region(flight->memory->context, word) == GD_REGION_DATA))
        g_hash_table_insert(flight->candidates, key, GUINT_TO_POINTER(verdict));
}

static void doubt(void *flight, uint64_t address, uint64_t word)
{
    (void)address;
    add_candidate(flight, word, DOUBTFUL);
}

/* Of the newest frame all that it leads to is checked, and of the others their own slots. */
static bool is_sound_frame(struct flight *flight, const struct ghcdebug_frame *frame)
{
    struct check check = {.count = 0};
    struct ghcdebug_closure closure;
    if (!gd_succeeded(gd_decode_frame_edges(&flight->memory->access, frame, meet, &check)))
        return false;
    if (frame->address == flight->stack.frames)
        return all_sound(flight, &check);
    for (size_t i = 0; i < check.count; i++) {
        if (!is_closure(flight, check.met[i], &closure))
            return false;
    }
    return true;
}

/* Moves `frames` past those whose slots no longer hold what their bitmaps say. Returns the end of
 * the first that stays, or 0. */
static uint64_t skip_stale_frames(struct flight *flight)
{
    struct gd_running_stack *stack = &flight->stack;
    struct ghcdebug_frame frame;
    uint64_t top_end = 0;
    for (uint64_t at = stack->frames; at && at < stack->end;) {
        if (!gd_succeeded(gd_decode_frame(&flight->memory->access, at, stack->end, &frame)))
            return 0;
        if (is_sound_frame(flight, &frame)) {
            at += frame.size;
            top_end = top_end ? top_end : at;
        } else {
            at = stack->frames = first_whole_frame(flight->memory, at + GD_WORD, stack->end);
            top_end = 0;
        }
    }
    return top_end;
}

/* The CAFs that running code may yet use are named by the info tables before it. */
static void add_code_references(struct flight *flight, uint64_t pc)
{
    unsigned tables = 0;
    uint64_t step = flight->arch->info_alignment;
    for (uint64_t at = pc - pc % step; pc - at < MOST_CODE_BYTES && tables < MOST_CODE_TABLES;
         at -= step) {
        const struct gd_info *info = gd_peek_info(flight->memory, at);
        if (!info)
            continue;
        add_candidate(flight, info->public.srt, DOUBTFUL);
        enum ghcdebug_family family = ghcdebug_type_family(info->public.type);
        /* The function that it belongs to begins here. */
        if (family == GHCDEBUG_FAMILY_FUNCTION || family == GHCDEBUG_FAMILY_THUNK)
            return;
        tables++;
    }
}

static uint64_t base_register(const struct flight *flight)
{
    return flight->capability->address + flight->runtime->offsets.capability_registers;
}

/* How far up the machine stack C code has pushed a register that held `value` in Haskell. */
static uint64_t pushed_at(const struct flight *flight, struct gd_extent machine, int which,
                          uint64_t value)
{
    struct word_search search = {.range = {value, value + 1}};
    machine.start = flight->registers[flight->arch->machine_sp];
    if (flight->registers[which] == value)
        return machine.start;
    gd_each_word(flight->memory, machine, consider_word, &search);
    return search.found ? search.at : machine.end;
}

/* For a thread whose Haskell code we have not found, such as the interpreter's. */
static void doubt_everything(struct flight *flight, const struct gd_os_thread *owner,
                             uint64_t top_end)
{
    for (int i = 0; i < flight->arch->general_count; i++)
        add_candidate(flight, flight->registers[i], DOUBTFUL);
    struct gd_extent machine = gd_machine_stack(owner);
    uint64_t sp_at = pushed_at(flight, machine, flight->arch->sp, flight->stack.sp);
    uint64_t base_at = pushed_at(flight, machine, flight->arch->base, base_register(flight));
    machine.end = MIN(machine.end, MAX(sp_at, base_at) + SPILL_BYTES);
    gd_each_word(flight->memory, machine, doubt, flight);
    uint64_t floor = flight->stack.chunk + flight->runtime->layout.stack_payload;
    struct gd_extent top = {MAX(floor, flight->stack.sp - UNSAVED_BYTES), top_end};
    gd_each_word(flight->memory, top, doubt, flight);
    add_code_references(flight, flight->registers[flight->arch->pc]);
}

/* The newest frame may be the one that the code has returned to, and is about to pop or replace; or
 * one left from earlier in the room that it has just made. */
static bool is_spent(struct flight *flight, const struct gd_liveness *liveness)
{
    uint64_t index = (flight->stack.frames - liveness->start[GD_SPACE_STACK]) / GD_WORD;
    if (index >= GD_SPACE_WORDS || liveness->left_on_stack >> index & 1)
        return false;
    if (liveness->ends && !(liveness->doubtful[GD_SPACE_STACK] >> index & 1))
        return true;
    return gd_find_procedure(flight->memory, gd_peek_word(flight->memory, flight->stack.frames),
                             0) ==
           gd_find_procedure(flight->memory, flight->registers[flight->arch->pc], 0);
}

static void skip_spent_frames(struct flight *flight, const struct gd_liveness *liveness)
{
    struct gd_running_stack *stack = &flight->stack;
    struct ghcdebug_frame frame;
    while (
        gd_succeeded(gd_decode_frame(&flight->memory->access, stack->frames, stack->end, &frame)) &&
        stack->frames + frame.size < stack->end && is_spent(flight, liveness)) {
        stack->frames += frame.size;
        /* With no path to the end, only the newest can be told from a recursive call's. */
        if (!liveness->ends || liveness->lost)
            return;
    }
}

/* An info pointer stands for its SRT. */
static uint64_t closure_for(struct flight *flight, uint64_t word)
{
    const struct gd_info *info = gd_peek_info(flight->memory, word);
    return info ? info->public.srt : word;
}

static void judge_words(struct flight *flight, const struct gd_liveness *liveness,
                        enum gd_space space, uint64_t end)
{
    uint64_t doubtful = liveness->doubtful[space];
    doubtful |= space == GD_SPACE_STACK ? liveness->left_on_stack : 0;
    for (uint64_t i = 0; i < GD_SPACE_WORDS && liveness->start[space] + i * GD_WORD < end; i++) {
        enum verdict verdict = liveness->live[space] >> i & 1 ? LIVE
                               : doubtful >> i & 1            ? DOUBTFUL
                                                              : DEAD;
        if (verdict == DEAD || (space == GD_SPACE_REGISTERS && (int)i == flight->arch->hp))
            continue;
        uint64_t word = space == GD_SPACE_REGISTERS
                            ? flight->registers[i]
                            : gd_peek_word(flight->memory, liveness->start[space] + i * GD_WORD);
        add_candidate(flight, closure_for(flight, word), verdict);
    }
}

static void judge_by_code(struct flight *flight, bool in_call)
{
    struct gd_liveness liveness = gd_trace_liveness(flight->memory, flight->registers, in_call);
    skip_spent_frames(flight, &liveness);
    judge_words(flight, &liveness, GD_SPACE_REGISTERS, flight->arch->general_count * GD_WORD);
    judge_words(flight, &liveness, GD_SPACE_STACK, flight->stack.frames);
    judge_words(flight, &liveness, GD_SPACE_HEAP, UINT64_MAX);
    judge_words(flight, &liveness, GD_SPACE_SPILLS, UINT64_MAX);
    uint64_t beyond = liveness.start[GD_SPACE_STACK] + GD_SPACE_WORDS * GD_WORD;
    gd_each_word(flight->memory, (struct gd_extent){beyond, flight->stack.frames}, doubt, flight);
    for (guint i = 0; i < liveness.constants->len; i++) {
        uint64_t address = g_array_index(liveness.constants, uint64_t, i);
        add_candidate(flight, closure_for(flight, address), LIVE);
    }
    if (liveness.lost)
        add_code_references(flight, flight->registers[flight->arch->pc]);
    g_array_unref(liveness.constants);
}

/* The descriptors of the nursery blocks that are still to be filled, among those of candidates.
 * They hold the garbage of the last round. */
static GHashTable *unfilled_blocks(struct flight *flight, const struct gd_state *state)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    GHashTable *unfilled = g_hash_table_new(NULL, NULL);
    GHashTableIter candidates;
    g_hash_table_iter_init(&candidates, flight->candidates);
    for (void *key; g_hash_table_iter_next(&candidates, &key, NULL);)
        g_hash_table_add(wanted, GSIZE_TO_POINTER(gd_descriptor_of(GPOINTER_TO_SIZE(key))));
    for (guint i = 0; i < state->capabilities->len; i++) {
        uint64_t block = g_array_index(state->capabilities, struct gd_capability, i).nursery_block;
        for (uint32_t seen = 0; block && seen < MOST_NURSERY_BLOCKS; seen++) {
            block = gd_peek_word(flight->memory, block + flight->runtime->layout.bdescr_link);
            if (g_hash_table_contains(wanted, GSIZE_TO_POINTER(block)))
                g_hash_table_add(unfilled, GSIZE_TO_POINTER(block));
        }
    }
    return unfilled;
}

/* A live word need not be a pointer, and a doubtful one may be left from before a collection. */
static void add_sound_candidates(struct flight *flight, const struct gd_state *state,
                                 struct gd_settlement *settlement)
{
    g_autoptr(GHashTable) unfilled = unfilled_blocks(flight, state);
    GHashTableIter candidates;
    g_hash_table_iter_init(&candidates, flight->candidates);
    for (void *key, *verdict; g_hash_table_iter_next(&candidates, &key, &verdict);) {
        struct gd_runtime_root root = {GPOINTER_TO_SIZE(key), GHCDEBUG_ROOT_OTHER, false};
        struct check check = {.met = {root.address}, .count = 1};
        struct ghcdebug_closure closure;
        enum ghcdebug_type type = gd_peek_type(flight->memory, root.address);
        if (type == GHCDEBUG_TSO || type == GHCDEBUG_STACK ||
            g_hash_table_contains(unfilled, GSIZE_TO_POINTER(gd_descriptor_of(root.address))) ||
            !is_closure(flight, root.address, &closure))
            continue;
        bool is_live = GPOINTER_TO_UINT(verdict) == LIVE, is_sound = all_sound(flight, &check);
        if (is_live && is_sound)
            g_array_append_val(settlement->roots, root);
        else if (is_live || is_sound) /* The first is half built. */
            g_array_append_val(settlement->doubts, root.address);
    }
}

static void add_patch(GArray *patches, uint64_t address, uint64_t word)
{
    struct gd_patch patch = {address, word};
    g_array_append_val(patches, patch);
}

/* As the runtime would on saving the thread: a thunk under evaluation lets its free variables go.
 * The code of the newest frame may not have loaded them yet, so `at` is the one after it. */
static void black_hole_thunks(struct flight *flight, uint64_t at, GArray *patches)
{
    uint32_t header = flight->runtime->layout.header_size;
    struct ghcdebug_frame frame;
    for (; at < flight->stack.end &&
           gd_succeeded(gd_decode_frame(&flight->memory->access, at, flight->stack.end, &frame));
         at += frame.size) {
        if (frame.info->type != GHCDEBUG_UPDATE_FRAME)
            continue;
        uint64_t thunk = gd_peek_word(flight->memory, at + header);
        if (gd_within(flight->runtime->heap, thunk) && thunk % GD_WORD == 0 &&
            ghcdebug_type_family(gd_peek_type(flight->memory, thunk)) == GHCDEBUG_FAMILY_THUNK) {
            add_patch(patches, thunk, flight->capability->black_hole);
            add_patch(patches, thunk + header, flight->capability->thread);
        }
    }
}

bool gd_settle_running(const struct gd_runtime *runtime, struct gd_memory *memory,
                       const struct gd_state *state, const struct gd_capability *capability,
                       const struct gd_os_thread *owner, const struct gd_os_thread *unwound,
                       struct gd_settlement *settlement)
{
    g_autoptr(GHashTable) candidates = g_hash_table_new(NULL, NULL);
    struct flight flight = {owner->arch,        runtime, memory,    capability,
                            unwound->registers, {0},     candidates};
    bool in_haskell_code =
        flight.registers[flight.arch->pc] &&
        flight.registers[flight.arch->base] == base_register(&flight) &&
        gd_find_running_stack(runtime, memory, capability, unwound, &flight.stack) &&
        flight.stack.sp == flight.registers[flight.arch->sp];
    if (!in_haskell_code &&
        !gd_find_running_stack(runtime, memory, capability, owner, &flight.stack))
        return false;
    uint64_t top_end = skip_stale_frames(&flight);
    if (!top_end)
        return false;
    if (in_haskell_code) {
        judge_by_code(&flight,
                      flight.registers[flight.arch->pc] != owner->registers[flight.arch->pc]);
    } else {
        flight.registers = owner->registers;
        doubt_everything(&flight, owner, top_end);
    }
    add_patch(settlement->patches, flight.stack.chunk + runtime->layout.stack_sp,
              flight.stack.frames);
    black_hole_thunks(&flight, MAX(top_end, flight.stack.frames), settlement->patches);
    add_sound_candidates(&flight, state, settlement);
    return true;
}
