/* Stack frames, as scavenge_stack in rts/sm/Scav.c reads them. All but two kinds go by the bitmap
 * in their info table, so a frame that gains or loses a field needs no change here. */
#include "base/memory.h"
#include "rts/objects.h"

#include <glib.h>
#include <inttypes.h>

/* Words from the start of a frame. */
enum {
    RET_FUN_WORDS = 1,
    RET_FUN_FUNCTION = 2,
    RET_BCO_CODE = 1
};
#define PIECE_WORDS 512

/* Where a frame has the function whose arguments fill the rest of it, or 0. */
static uint64_t function_word(enum ghcdebug_type type)
{
    return type == GHCDEBUG_RET_FUN   ? RET_FUN_FUNCTION
           : type == GHCDEBUG_RET_BCO ? RET_BCO_CODE
                                      : 0;
}

static struct ghcdebug_error *count_arguments(struct gd_access *access, uint64_t address,
                                              const struct gd_info *info, uint64_t *count)
{
    if (info->public.type == GHCDEBUG_RET_FUN)
        return gd_read_word(access, address + RET_FUN_WORDS * GD_WORD, count);
    if (info->public.type == GHCDEBUG_RET_BCO) {
        struct ghcdebug_closure code;
        GD_TRY(gd_read_word(access, address + RET_BCO_CODE * GD_WORD, &code.address));
        code.address = gd_untag(code.address);
        return read_field(access, &code, BCO_BITMAP, count);
    }
    if (info->bitmap_missing)
        return gd_error_at(GHCDEBUG_ERR_MISSING, address,
                           "the target does not describe the stack frame at 0x%" PRIx64, address);
    *count = info->bitmap_size;
    return NULL;
}

struct ghcdebug_error *gd_decode_frame(struct gd_access *access, uint64_t address, uint64_t end,
                                       struct ghcdebug_frame *out)
{
    uint64_t info_pointer, count;
    const struct gd_info *info;
    GD_TRY(gd_read_word(access, address, &info_pointer));
    GD_TRY(access->info(access, info_pointer, &info));
    if (ghcdebug_type_family(info->public.type) != GHCDEBUG_FAMILY_FRAME)
        return gd_corrupt(&info->public, address, "is a closure where a stack frame should be");
    GD_TRY(count_arguments(access, address, info, &count));
    uint64_t room = (end - address) / GD_WORD, header = 1 + function_word(info->public.type);
    if (count > room || header + count > room)
        return gd_corrupt(&info->public, address, "runs past the end of its stack");
    *out = (struct ghcdebug_frame){address, (header + count) * GD_WORD, &info->public};
    return NULL;
}

struct ghcdebug_error *gd_decode_frames(struct gd_access *access,
                                        const struct ghcdebug_closure *closure,
                                        ghcdebug_frame_fn *each, void *context)
{
    uint64_t address, end;
    GD_TRY(gd_decode_stack_range(access, closure, &address, &end));
    for (struct ghcdebug_frame frame; address < end; address += frame.size) {
        GD_TRY(gd_decode_frame(access, address, end, &frame));
        if (!each(context, &frame))
            break;
    }
    return NULL;
}

static struct ghcdebug_error *emit_frame(struct gd_edges *edges, const struct ghcdebug_frame *frame)
{
    uint64_t function = function_word(frame->info->type),
             count = frame->size / GD_WORD - 1 - function;
    if (function)
        GD_TRY(gd_emit_application(edges, GHCDEBUG_EDGE_FRAME, frame->address + function * GD_WORD,
                                   count));
    else
        GD_TRY(gd_emit_words(edges, GHCDEBUG_EDGE_FRAME, frame->address + GD_WORD, count,
                             gd_info_of(frame->info)->bitmap));
    if (frame->info->srt)
        emit_edge(edges, GHCDEBUG_EDGE_SRT, 0, frame->info->srt);
    return NULL;
}

struct ghcdebug_error *gd_decode_frame_edges(struct gd_access *access,
                                             const struct ghcdebug_frame *frame,
                                             ghcdebug_edge_fn *each, void *context)
{
    return emit_frame(&(struct gd_edges){access, each, context, false}, frame);
}

/* A deep stack is mostly one frame over and over. Emits those that repeat `frame`, as far as one
 * read reaches, and moves `address` past them. */
static struct ghcdebug_error *emit_repeats(struct gd_edges *edges,
                                           const struct ghcdebug_frame *frame, uint64_t *address,
                                           uint64_t end)
{
    uint64_t words[PIECE_WORDS], count = MIN((end - *address) / GD_WORD, PIECE_WORDS);
    uint64_t size = frame->size / GD_WORD, at = 0;
    const struct gd_info *info = gd_info_of(frame->info);
    GD_TRY(edges->access->read(edges->access, *address, words, count * GD_WORD));
    for (; at + size <= count && words[at] == info->public.pointer; at += size) {
        for (uint64_t i = 1; i < size; i++) {
            if (!gd_bit(info->bitmap, i - 1))
                emit_edge(edges, GHCDEBUG_EDGE_FRAME, *address + (at + i) * GD_WORD, words[at + i]);
        }
        if (info->public.srt)
            emit_edge(edges, GHCDEBUG_EDGE_SRT, 0, info->public.srt);
    }
    *address += at * GD_WORD;
    return NULL;
}

struct ghcdebug_error *gd_emit_stack(struct gd_edges *edges, uint64_t address, uint64_t end)
{
    const struct ghcdebug_info *previous = NULL;
    while (address < end && !edges->stopped) {
        struct ghcdebug_frame frame;
        GD_TRY(gd_decode_frame(edges->access, address, end, &frame));
        GD_TRY(emit_frame(edges, &frame));
        address += frame.size;
        if (frame.info == previous && !function_word(frame.info->type))
            GD_TRY(emit_repeats(edges, &frame, &address, end));
        previous = frame.info;
    }
    return NULL;
}
