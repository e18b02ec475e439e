#include "sampler/probe.h"

#include "rts/decode.h"
#include "rts/live/running.h"
#include "rts/thread.h"
#include "sampler/fold.h"

/* These bound the time for which a thread is stopped. */
#define MOST_STACK_BYTES (256 * GD_KIB)
#define MOST_CHUNKS 32
#define COPY_BYTES (MOST_STACK_BYTES + 96 * GD_KIB)
#define MOST_CALLERS 4096

struct piece {
    struct gd_extent extent;
    const uint8_t *bytes;
};

struct gd_probe {
    struct gd_subject *subject;
    const struct gd_runtime *runtime;
    struct gd_memory memory; /* The copied pieces, over the process as it is now. */
    struct gd_state state;
    struct gd_os_thread thread;
    struct gd_activity activity;
    GArray *pieces;
    guint last_piece; /* The next read is likely in it too. */
    GArray *chunks;   /* struct gd_extent: what was copied of each chunk's frames, newest first. */
    bool newest_chunk_whole;
    size_t used;
    uint8_t copy[COPY_BYTES];
};

static size_t peek(void *context, uint64_t address, void *into, size_t size)
{
    struct gd_probe *probe = context;
    for (guint tried = 0, i = probe->last_piece; tried < probe->pieces->len; tried++, i++) {
        i = i < probe->pieces->len ? i : 0;
        const struct piece *piece = &g_array_index(probe->pieces, struct piece, i);
        if (gd_within(piece->extent, address)) {
            probe->last_piece = i;
            size = MIN(size, piece->extent.end - address);
            memcpy(into, piece->bytes + (address - piece->extent.start), size);
            return size;
        }
    }
    return probe->subject->memory->peek(probe->subject->memory->context, address, into, size);
}

static enum gd_region region(void *context, uint64_t address)
{
    const struct gd_memory *memory = ((struct gd_probe *)context)->subject->memory;
    return memory->region(memory->context, address);
}

struct gd_probe *gd_probe_new(struct gd_subject *subject)
{
    struct gd_probe *probe = g_new0(struct gd_probe, 1);
    probe->subject = subject;
    probe->runtime = subject->runtime;
    probe->pieces = g_array_new(false, false, sizeof(struct piece));
    probe->chunks = g_array_new(false, false, sizeof(struct gd_extent));
    gd_memory_init(&probe->memory, subject->memory->arch, &probe->runtime->layout, peek, region,
                   probe);
    gd_state_init(&probe->state);
    return probe;
}

void gd_probe_free(struct gd_probe *probe)
{
    gd_state_deinit(&probe->state);
    gd_memory_deinit(&probe->memory);
    g_array_unref(probe->pieces);
    g_array_unref(probe->chunks);
    g_free(probe);
}

/* Returns the extent that it could copy. */
static struct gd_extent keep(struct gd_probe *probe, uint64_t address, uint64_t size)
{
    uint8_t *into = probe->copy + probe->used;
    size_t got =
        gd_subject_read(probe->subject, address, into, MIN(size, COPY_BYTES - probe->used));
    struct piece piece = {{address, address + got}, into};
    g_array_append_val(probe->pieces, piece);
    probe->used += got;
    return piece.extent;
}

/* The saved stack pointer of a running thread is out of date, and C may have taken the register. */
static bool find_frames(struct gd_probe *probe, uint64_t chunk, bool running, struct gd_extent *out)
{
    struct gd_access *access = &probe->memory.access;
    struct ghcdebug_closure closure;
    keep(probe, chunk, access->layout->stack_payload);
    if (!gd_succeeded(gd_decode_closure(access, chunk, &closure)) ||
        closure.info->type != GHCDEBUG_STACK ||
        !gd_succeeded(gd_decode_stack_range(access, &closure, &out->start, &out->end)))
        return false;
    if (running) {
        uint64_t sp = probe->thread.registers[probe->thread.arch->sp];
        out->start = chunk + access->layout->stack_payload;
        out->start = gd_within(*out, sp) ? sp : out->start;
    }
    return true;
}

/* A chunk that is not the oldest ends with a frame of two words, which names the next. */
static uint64_t older_chunk(struct gd_probe *probe, uint64_t end)
{
    struct gd_memory *memory = &probe->memory;
    uint64_t frame = end - memory->access.layout->header_size - GD_WORD;
    for (; frame < end - GD_WORD; frame += GD_WORD) {
        if (gd_peek_type(memory, frame) == GHCDEBUG_UNDERFLOW_FRAME)
            return gd_peek_word(memory, end - GD_WORD);
    }
    return 0;
}

static void copy_haskell_stack(struct gd_probe *probe)
{
    struct gd_thread thread;
    keep(probe, probe->activity.thread, probe->runtime->layout.tso_size);
    if (!gd_succeeded(gd_decode_thread(&probe->memory.access, probe->activity.thread, &thread)))
        return;
    uint64_t room = MOST_STACK_BYTES;
    for (uint64_t chunk = thread.stack; chunk && probe->chunks->len < MOST_CHUNKS;) {
        bool is_newest = !probe->chunks->len;
        struct gd_extent frames;
        if (!find_frames(probe, chunk, is_newest && probe->activity.capability, &frames))
            return;
        struct gd_extent copied = keep(probe, frames.start, MIN(frames.end - frames.start, room));
        g_array_append_val(probe->chunks, copied);
        room -= copied.end - copied.start;
        if (copied.end != frames.end)
            return;
        probe->newest_chunk_whole = true;
        chunk = older_chunk(probe, frames.end);
    }
}

static bool find_activity(struct gd_probe *probe)
{
    if (gd_find_haskell_activity(probe->runtime, &probe->memory, &probe->state, &probe->thread,
                                 &probe->activity))
        return true;
    if (!gd_read_state(probe->runtime, &probe->memory, &probe->state))
        return false;
    probe->activity =
        gd_find_activity(probe->runtime, &probe->memory, &probe->state, &probe->thread);
    return true;
}

bool gd_probe_copy(void *context, const struct gd_os_thread *stopped)
{
    struct gd_probe *probe = context;
    probe->thread = *stopped;
    probe->used = 0;
    probe->newest_chunk_whole = false;
    g_array_set_size(probe->pieces, 0);
    g_array_set_size(probe->chunks, 0);
    if (!find_activity(probe))
        return false;
    if (probe->activity.thread)
        copy_haskell_stack(probe);
    if (probe->activity.work == GD_WORK_HASKELL) {
        uint64_t sp = stopped->registers[stopped->arch->machine_sp];
        keep(probe, sp, gd_machine_stack(stopped).end - sp);
    }
    return true;
}

/* Returns the type of the last frame, or GHCDEBUG_INVALID_OBJECT if it did not get that far. */
static enum ghcdebug_type list_callers(struct gd_probe *probe, struct gd_extent frames,
                                       GArray *callers)
{
    enum ghcdebug_type type = GHCDEBUG_INVALID_OBJECT;
    struct ghcdebug_frame frame;
    for (uint64_t at = frames.start; at < frames.end; at += frame.size) {
        if (callers->len >= MOST_CALLERS ||
            !gd_succeeded(gd_decode_frame(&probe->memory.access, at, frames.end, &frame)))
            return GHCDEBUG_INVALID_OBJECT;
        type = frame.info->type;
        /* The other kinds, such as update and catch frames, are the runtime's own. */
        if (type == GHCDEBUG_RET_SMALL || type == GHCDEBUG_RET_BIG)
            gd_push_frame(callers, frame.info->pointer);
    }
    return type;
}

/* Returns whether it reached the thread's first frame. */
static bool unwind(struct gd_probe *probe, GArray *callers)
{
    struct gd_running_stack running;
    if (probe->activity.capability && probe->newest_chunk_whole &&
        gd_find_running_stack(probe->runtime, &probe->memory, probe->activity.capability,
                              &probe->thread, &running))
        g_array_index(probe->chunks, struct gd_extent, 0).start = running.frames;
    enum ghcdebug_type last = GHCDEBUG_UNDERFLOW_FRAME;
    for (guint i = 0; i < probe->chunks->len && last == GHCDEBUG_UNDERFLOW_FRAME; i++)
        last = list_callers(probe, g_array_index(probe->chunks, struct gd_extent, i), callers);
    return last == GHCDEBUG_STOP_FRAME;
}

/* An unsafe foreign call leaves no trace but on the machine's stack. */
static void look_for_foreign_call(struct gd_probe *probe, struct gd_tick *tick)
{
    uint64_t sp = gd_find_haskell_machine_sp(&probe->memory, &probe->thread);
    uint64_t caller =
        sp ? probe->thread.arch->foreign_caller(&probe->memory, probe->thread.registers, sp) : 0;
    if (caller)
        g_array_append_val(tick->callers, caller);
    if (caller || !sp)
        tick->work = GD_WORK_FOREIGN;
}

struct gd_tick gd_probe_decode(struct gd_probe *probe)
{
    struct gd_tick tick = {
        .work = probe->activity.work,
        .pc = probe->thread.registers[probe->thread.arch->pc],
        .callers = g_array_new(false, false, sizeof(uint64_t)),
    };
    if (tick.work == GD_WORK_HASKELL)
        look_for_foreign_call(probe, &tick);
    if (probe->activity.thread)
        tick.truncated = !unwind(probe, tick.callers);
    return tick;
}
