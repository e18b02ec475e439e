/* Closures by address: the decoder, with the checks that need the block table. */
#include "base/cycle.h"
#include "base/memory.h"
#include "heap/reader.h"

#include <inttypes.h>

static bool is_in_use(const struct gd_blocks *blocks, uint64_t address)
{
    uint32_t window = gd_blocks_window(blocks, address);
    return window != GD_NO_WINDOW &&
           gd_bit(blocks->windows[window].in_use, gd_block_in_window(address));
}

static struct ghcdebug_error *read_static_closure(struct ghcdebug_reader *reader, uint64_t address,
                                                  struct ghcdebug_closure *out)
{
    struct ghcdebug_closure *known = &reader->statics[gd_hash_pointer(address, GD_READER_STATICS)];
    if (known->address != address || !known->info) {
        GD_TRY(gd_decode_closure(&reader->access, address, known));
        known->flags |= GHCDEBUG_CLOSURE_STATIC;
    }
    *out = *known;
    return NULL;
}

struct ghcdebug_error *ghcdebug_read_closure(struct ghcdebug_reader *reader, uint64_t pointer,
                                             struct ghcdebug_closure *out)
{
    const struct ghcdebug_heap *heap = reader->heap;
    uint64_t address = gd_untag(pointer);
    if (address - heap->blocks.low >= heap->blocks.span)
        return read_static_closure(reader, address, out);
    if (!is_in_use(&heap->blocks, address))
        return gd_error_at(
            heap->source->closures_only ? GHCDEBUG_ERR_MISSING : GHCDEBUG_ERR_BAD_CLOSURE, address,
            "a pointer leads to 0x%" PRIx64 ", which is in no block in use", address);
    struct ghcdebug_closure closure;
    GD_TRY(gd_decode_closure(&reader->access, address, &closure));
    if (closure.info->type != GHCDEBUG_COMPACT_NFDATA &&
        !is_in_use(&heap->blocks, address + closure.size - 1))
        return gd_corrupt(closure.info, address, "runs past the end of its block");
    *out = closure;
    return NULL;
}

struct ghcdebug_error *ghcdebug_read_value(struct ghcdebug_reader *reader, uint64_t pointer,
                                           struct ghcdebug_closure *out)
{
    struct ghcdebug_closure closure;
    struct gd_cycle cycle = {0};
    GD_TRY(ghcdebug_read_closure(reader, pointer, &closure));
    while (closure.flags & GHCDEBUG_CLOSURE_INDIRECTION) {
        GD_TRY(gd_decode_indirectee(&reader->access, &closure, &pointer));
        if (gd_cycle_closes(&cycle, pointer))
            return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, pointer,
                               "the indirection at 0x%" PRIx64 " leads back to itself", pointer);
        GD_TRY(ghcdebug_read_closure(reader, pointer, &closure));
    }
    *out = closure;
    return NULL;
}

static int compare_with_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct gd_range *range = element;
    return address < range->address ? -1 : address - range->address >= range->size;
}

static struct ghcdebug_error *read_owner(struct ghcdebug_reader *reader, uint64_t address,
                                         uint64_t *out)
{
    size_t count;
    const struct gd_range *groups = gd_heap_compact_groups(reader->heap, &count);
    const struct gd_range *group =
        count ? bsearch(&address, groups, count, sizeof *groups, compare_with_range) : NULL;
    *out = address;
    return group ? gd_read_word(&reader->access, group->address + GD_COMPACT_OWNER_OFFSET, out)
                 : NULL;
}

struct ghcdebug_error *gd_read_compact_owner(struct ghcdebug_reader *reader, uint64_t address,
                                             uint64_t *out)
{
    GD_TRY(read_owner(reader, address, out));
    if (*out == address)
        return NULL;
    uint64_t owners_owner;
    GD_TRY(read_owner(reader, *out, &owners_owner));
    if (owners_owner != *out || *out != gd_untag(*out))
        return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, address,
                           "the compact region at 0x%" PRIx64 " has no owner", address);
    return NULL;
}

const char *ghcdebug_closure_key(const struct ghcdebug_closure *closure)
{
    return closure->info->key;
}

struct ghcdebug_error *ghcdebug_closure_field(struct ghcdebug_reader *reader,
                                              const struct ghcdebug_closure *closure,
                                              uint64_t index, uint64_t *pointer)
{
    uint64_t address, count;
    GD_TRY(gd_decode_fields(&reader->access, closure, &address, &count));
    if (index >= count)
        return gd_error_at(GHCDEBUG_ERR_USAGE, closure->address,
                           "the %s at 0x%" PRIx64 " has %" PRIu64
                           " pointer fields, and none numbered %" PRIu64,
                           closure->info->key, closure->address, count, index);
    GD_TRY(gd_read_word(&reader->access, address + index * GD_WORD, pointer));
    *pointer = gd_untag(*pointer);
    return NULL;
}

struct ghcdebug_error *ghcdebug_closure_payload(struct ghcdebug_reader *reader,
                                                const struct ghcdebug_closure *closure,
                                                uint64_t *address, uint64_t *size)
{
    return gd_decode_payload(&reader->access, closure, address, size);
}

struct ghcdebug_error *ghcdebug_closure_edges(struct ghcdebug_reader *reader,
                                              const struct ghcdebug_closure *closure,
                                              ghcdebug_edge_fn *each, void *context)
{
    return gd_decode_edges(&reader->access, closure, each, context);
}

struct ghcdebug_error *ghcdebug_read_key(struct ghcdebug_reader *reader, uint64_t pointer,
                                         uint64_t *size, const char **key)
{
    struct ghcdebug_closure closure;
    GD_TRY(ghcdebug_read_value(reader, pointer, &closure));
    if (size)
        *size = closure.size;
    *key = closure.info->key;
    return NULL;
}

struct edge_arrays {
    uint64_t *targets;
    uint32_t *kinds;
    size_t capacity, count;
};

static bool store_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct edge_arrays *arrays = context;
    size_t at = arrays->count++;
    if (at < arrays->capacity)
        arrays->targets[at] = edge->target;
    if (at < arrays->capacity && arrays->kinds)
        arrays->kinds[at] = edge->kind;
    return true;
}

struct ghcdebug_error *ghcdebug_read_edges(struct ghcdebug_reader *reader, uint64_t pointer,
                                           uint64_t *targets, uint32_t *kinds, size_t capacity,
                                           size_t *count)
{
    struct ghcdebug_closure closure;
    struct edge_arrays arrays = {targets, kinds, capacity, 0};
    GD_TRY(ghcdebug_read_value(reader, pointer, &closure));
    GD_TRY(ghcdebug_closure_edges(reader, &closure, store_edge, &arrays));
    *count = arrays.count;
    return NULL;
}

struct ghcdebug_error *ghcdebug_closure_frames(struct ghcdebug_reader *reader,
                                               const struct ghcdebug_closure *closure,
                                               ghcdebug_frame_fn *each, void *context)
{
    return gd_decode_frames(&reader->access, closure, each, context);
}

struct ghcdebug_error *ghcdebug_frame_edges(struct ghcdebug_reader *reader,
                                            const struct ghcdebug_frame *frame,
                                            ghcdebug_edge_fn *each, void *context)
{
    return gd_decode_frame_edges(&reader->access, frame, each, context);
}
