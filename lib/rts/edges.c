/* The pointers of closures: those that rts/sm/Scav.c follows. */
#include "base/memory.h"
#include "rts/objects.h"
#include "rts/thread.h"

#include <glib.h>
#include <inttypes.h>

#define PIECE_WORDS 256
/* A function is evaluated before it is applied, so it lies behind one indirection or none. */
#define MOST_FUNCTION_INDIRECTIONS 16

struct ghcdebug_error *gd_emit_words(struct gd_edges *edges, enum ghcdebug_edge_kind kind,
                                     uint64_t address, uint64_t count, const uint64_t *bitmap)
{
    /* A copy, because the callback may move the reader on. */
    uint64_t words[PIECE_WORDS];
    for (uint64_t done = 0; done < count && !edges->stopped; done += PIECE_WORDS) {
        uint64_t piece = MIN(count - done, PIECE_WORDS);
        GD_TRY(
            edges->access->read(edges->access, address + done * GD_WORD, words, piece * GD_WORD));
        for (uint64_t i = 0; i < piece; i++) {
            if (!bitmap || !gd_bit(bitmap, done + i))
                emit_edge(edges, kind, address + (done + i) * GD_WORD, words[i]);
        }
    }
    return NULL;
}

static struct ghcdebug_error *emit_word(struct gd_edges *edges, enum ghcdebug_edge_kind kind,
                                        uint64_t slot)
{
    return gd_emit_words(edges, kind, slot, 1, NULL);
}

static struct ghcdebug_error *emit_bytecode_arguments(struct gd_edges *edges,
                                                      enum ghcdebug_edge_kind kind,
                                                      const struct ghcdebug_closure *code,
                                                      uint64_t address, uint64_t count)
{
    uint64_t size, bits;
    GD_TRY(read_field(edges->access, code, BCO_BITMAP, &size));
    if (count > size)
        return gd_corrupt(code->info, code->address, "is applied to too many words");
    for (uint64_t done = 0; done < count && !edges->stopped; done += 64) {
        GD_TRY(read_field(edges->access, code, BCO_BITMAP + 1 + done / 64, &bits));
        GD_TRY(gd_emit_words(edges, kind, address + done * GD_WORD, MIN(count - done, 64), &bits));
    }
    return NULL;
}

struct ghcdebug_error *gd_emit_application(struct gd_edges *edges, enum ghcdebug_edge_kind kind,
                                           uint64_t slot, uint64_t count)
{
    uint64_t pointer;
    GD_TRY(gd_read_word(edges->access, slot, &pointer));
    emit_edge(edges, kind, slot, pointer);
    if (!count)
        return NULL;
    struct ghcdebug_closure function;
    GD_TRY(gd_decode_closure(edges->access, gd_untag(pointer), &function));
    for (int i = 0; i < MOST_FUNCTION_INDIRECTIONS && function.flags & GHCDEBUG_CLOSURE_INDIRECTION;
         i++) {
        GD_TRY(gd_decode_indirectee(edges->access, &function, &pointer));
        GD_TRY(gd_decode_closure(edges->access, pointer, &function));
    }
    if (function.info->type == GHCDEBUG_BCO)
        return emit_bytecode_arguments(edges, kind, &function, slot + GD_WORD, count);
    const struct gd_info *info = gd_info_of(function.info);
    if (info->bitmap_missing)
        return gd_error_at(GHCDEBUG_ERR_MISSING, slot,
                           "the target does not tell which arguments at 0x%" PRIx64 " are pointers",
                           slot);
    if (count > info->bitmap_size)
        return gd_corrupt(function.info, function.address, "is applied to too many words");
    return gd_emit_words(edges, kind, slot + GD_WORD, count, info->bitmap);
}

static struct ghcdebug_error *emit_thread(struct gd_edges *edges, uint64_t address)
{
    const struct gd_layout *layout = edges->access->layout;
    const uint32_t always[] = {layout->tso_link, layout->tso_stack, layout->tso_trec,
                               layout->tso_blocked_exceptions, layout->tso_bq};
    struct gd_thread thread;
    GD_TRY(gd_decode_thread(edges->access, address, &thread));
    for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
        GD_TRY(emit_word(edges, GHCDEBUG_EDGE_FIELD, address + always[i]));
    if (thread.blocked_on)
        emit_edge(edges, GHCDEBUG_EDGE_FIELD, address + layout->tso_block_info, thread.blocked_on);
    if (thread.label)
        emit_edge(edges, GHCDEBUG_EDGE_FIELD, address + layout->tso_label, thread.label);
    return NULL;
}

static struct ghcdebug_error *emit_weak(struct gd_edges *edges, uint64_t address)
{
    const struct gd_layout *layout = edges->access->layout;
    GD_TRY(emit_word(edges, GHCDEBUG_EDGE_FIELD, address + layout->weak_cfinalizers));
    GD_TRY(emit_word(edges, GHCDEBUG_EDGE_WEAK_KEY, address + layout->weak_key));
    GD_TRY(emit_word(edges, GHCDEBUG_EDGE_WEAK_VALUE, address + layout->weak_value));
    return emit_word(edges, GHCDEBUG_EDGE_WEAK_FINALIZER, address + layout->weak_finalizer);
}

static struct ghcdebug_error *emit_transaction(struct gd_edges *edges,
                                               const struct ghcdebug_closure *chunk)
{
    struct gd_access *access = edges->access;
    uint64_t used, entries = word_address(access, chunk, TREC_ENTRIES);
    GD_TRY(read_field(access, chunk, TREC_USED, &used));
    if (used > TREC_CAPACITY)
        return gd_corrupt(chunk->info, chunk->address, "has more entries than room");
    GD_TRY(emit_word(edges, GHCDEBUG_EDGE_FIELD, word_address(access, chunk, TREC_PREVIOUS)));
    for (uint64_t i = 0; i < used; i++)
        GD_TRY(gd_emit_words(edges, GHCDEBUG_EDGE_FIELD,
                             entries + i * access->layout->trec_entry_size, TREC_ENTRY_POINTERS,
                             NULL));
    return NULL;
}

/* For a closure that ends with a function, at word `index`, and its arguments. */
static struct ghcdebug_error *emit_partial(struct gd_edges *edges,
                                           const struct ghcdebug_closure *closure, uint64_t index)
{
    uint64_t slot = word_address(edges->access, closure, index);
    return gd_emit_application(edges, GHCDEBUG_EDGE_FIELD, slot,
                               (closure->address + closure->size - slot) / GD_WORD - 1);
}

static struct ghcdebug_error *emit_frames(struct gd_edges *edges,
                                          const struct ghcdebug_closure *closure)
{
    uint64_t start, end;
    GD_TRY(gd_decode_stack_range(edges->access, closure, &start, &end));
    return gd_emit_stack(edges, start, end);
}

static struct ghcdebug_error *emit_closure(struct gd_edges *edges,
                                           const struct ghcdebug_closure *closure)
{
    struct gd_access *access = edges->access;
    uint64_t address, count;
    switch (closure->info->type) {
    case GHCDEBUG_IND:
    case GHCDEBUG_IND_STATIC:
    case GHCDEBUG_BLACKHOLE:
        return emit_word(edges, GHCDEBUG_EDGE_FIELD, word_address(access, closure, 0));
    case GHCDEBUG_BCO:
        return gd_emit_words(edges, GHCDEBUG_EDGE_FIELD, word_address(access, closure, 0),
                             BCO_POINTERS, NULL);
    case GHCDEBUG_PAP:
        return emit_partial(edges, closure, PAP_FUNCTION);
    case GHCDEBUG_AP:
        return emit_partial(edges, closure, THUNK_PAYLOAD + PAP_FUNCTION);
    case GHCDEBUG_AP_STACK:
        GD_TRY(emit_word(edges, GHCDEBUG_EDGE_FIELD,
                         word_address(access, closure, AP_STACK_FUNCTION)));
        return emit_frames(edges, closure);
    case GHCDEBUG_STACK:
    case GHCDEBUG_CONTINUATION:
        return emit_frames(edges, closure);
    case GHCDEBUG_TSO:
        return emit_thread(edges, closure->address);
    case GHCDEBUG_WEAK:
        return emit_weak(edges, closure->address);
    case GHCDEBUG_TREC_CHUNK:
        return emit_transaction(edges, closure);
    default:
        GD_TRY(gd_decode_fields(access, closure, &address, &count));
        GD_TRY(gd_emit_words(edges, GHCDEBUG_EDGE_FIELD, address, count, NULL));
        if (closure->info->srt)
            emit_edge(edges, GHCDEBUG_EDGE_SRT, 0, closure->info->srt);
        return NULL;
    }
}

struct ghcdebug_error *gd_decode_edges(struct gd_access *access,
                                       const struct ghcdebug_closure *closure,
                                       ghcdebug_edge_fn *each, void *context)
{
    struct gd_edges edges = {access, each, context, false};
    struct ghcdebug_error *err = emit_closure(&edges, closure);
    /* A caller that stopped may hold an error of its own, and does not expect a second. */
    if (edges.stopped)
        g_clear_pointer(&err, ghcdebug_error_free);
    return err;
}
