/* What the files of the decoder share: the fields of rts/storage/Closures.h that no GHC since 8.10
 * has moved, as words after the header, and the means to list pointers. */
#ifndef GD_RTS_OBJECTS_H
#define GD_RTS_OBJECTS_H

#include "rts/decode.h"

enum {
    THUNK_PAYLOAD = 1, /* A thunk's first word is reserved for its result. */
    PAP_COUNTS = 0,    /* The high half counts the argument words. An AP is a PAP one word on. */
    PAP_FUNCTION = 1,
    PAP_ARGUMENTS = 2,
    AP_STACK_WORDS = 1,
    AP_STACK_FUNCTION = 2,
    AP_STACK_FRAMES = 3,
    CONTINUATION_WORDS = 2,
    CONTINUATION_FRAMES = 3,
    BCO_POINTERS = 3,
    BCO_COUNTS = 3, /* The high half counts the whole closure's words. */
    BCO_BITMAP = 4,
    ARRAY_LENGTH = 0, /* Bytes or elements. */
    ARRAY_WORDS = 1,  /* Of a large array of pointers: its elements and card table. */
    TREC_PREVIOUS = 0,
    TREC_USED = 1,
    TREC_ENTRIES = 2,
    TREC_CAPACITY = 16,
    TREC_ENTRY_POINTERS = 3,
};

static inline uint64_t word_address(const struct gd_access *access,
                                    const struct ghcdebug_closure *closure, uint64_t index)
{
    return closure->address + access->layout->header_size + index * GD_WORD;
}

static inline struct ghcdebug_error *read_field(struct gd_access *access,
                                                const struct ghcdebug_closure *closure,
                                                uint64_t index, uint64_t *word)
{
    return gd_read_word(access, word_address(access, closure, index), word);
}

struct gd_edges {
    struct gd_access *access;
    ghcdebug_edge_fn *each;
    void *context;
    bool stopped;
};

static inline void emit_edge(struct gd_edges *edges, enum ghcdebug_edge_kind kind, uint64_t slot,
                             uint64_t pointer)
{
    struct ghcdebug_edge edge = {gd_untag(pointer), slot, kind};
    edges->stopped = edges->stopped || !edges->each(edges->context, &edge);
}

/* Emits `count` words in a row, less those whose bit is set if there is a bitmap. */
struct ghcdebug_error *gd_emit_words(struct gd_edges *edges, enum ghcdebug_edge_kind kind,
                                     uint64_t address, uint64_t count, const uint64_t *bitmap);
/* Emits the function at `slot`, and those of the `count` words after it that it takes as pointers.
 */
struct ghcdebug_error *gd_emit_application(struct gd_edges *edges, enum ghcdebug_edge_kind kind,
                                           uint64_t slot, uint64_t count);
/* Emits the edges of the frames that fill a range. */
struct ghcdebug_error *gd_emit_stack(struct gd_edges *edges, uint64_t start, uint64_t end);

#endif
