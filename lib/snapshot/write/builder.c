/* Picks the kept closures out of a window, redacts them if asked to, and feeds the encoder. */
#include "snapshot/write/encoder.h"
#include "snapshot/write/writer.h"

#include "rts/provenance.h"
#include "rts/structure.h"

#define KNOWN_BITS 11

struct known_info {
    uint64_t pointer;
    const struct gd_info *info;
    struct gd_outline outline;
};

struct gd_window_builder {
    struct gd_access access; /* Serves the window's own bytes from `in`. */
    struct gd_snapshot_writer *writer;
    struct ghcdebug_reader *reader;
    struct gd_encoder *encoder;
    GHashTable *cost_centres;
    uint64_t last_cost_centre;
    uint64_t base, end;     /* Nothing outside these is written. */
    struct gd_range loaded; /* What `in` holds. */
    uint64_t shift;         /* From the closure's own address to that in the snapshot. */
    uint64_t *in;
    uint64_t *out; /* The same as `in`, unless redacting. */
    struct known_info known[1 << KNOWN_BITS];
    uint64_t bits[GD_LIVE_WORDS];
};

static struct ghcdebug_error *read_bytes(struct gd_access *access, uint64_t address, void *into,
                                         size_t size)
{
    struct gd_window_builder *builder = (struct gd_window_builder *)access;
    uint64_t offset = address - builder->loaded.address;
    if (offset >= builder->loaded.size || size > builder->loaded.size - offset)
        return ghcdebug_read_bytes(builder->reader, address, into, size);
    memcpy(into, (const char *)builder->in + (address - builder->base), size);
    return NULL;
}

static inline struct ghcdebug_error *look_up(struct gd_window_builder *builder, uint64_t pointer,
                                             const struct known_info **out)
{
    struct known_info *known =
        &builder->known[pointer * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KNOWN_BITS)];
    if (G_UNLIKELY(known->pointer != pointer || !known->info)) {
        const struct gd_info *info;
        GD_TRY(gd_heap_info(builder->writer->heap, pointer, &info));
        *known = (struct known_info){pointer, info, gd_fixed_outline(builder->access.layout, info)};
    }
    *out = known;
    return NULL;
}

static struct ghcdebug_error *find_info(struct gd_access *access, uint64_t pointer,
                                        const struct gd_info **out)
{
    const struct known_info *known;
    GD_TRY(look_up((struct gd_window_builder *)access, pointer, &known));
    *out = known->info;
    return NULL;
}

/* The part of a range that falls in the window once it is shifted, as offsets in bytes. */
static struct gd_range clip(const struct gd_window_builder *builder, uint64_t address,
                            uint64_t size)
{
    address += builder->shift;
    uint64_t start = MAX(address, builder->base);
    uint64_t end = MIN(address + size, builder->end);
    return start < end ? (struct gd_range){start - builder->base, end - start}
                       : (struct gd_range){0};
}

typedef void encode_fn(struct gd_encoder *encoder, size_t offset, size_t count);

static void encode(struct gd_window_builder *builder, encode_fn *how, uint64_t start, uint64_t end)
{
    struct gd_range part = clip(builder, start, end - start);
    how(builder->encoder, part.address / GD_WORD, part.size / GD_WORD);
}

static void copy_part(void *context, uint64_t address, uint64_t size, bool pointers)
{
    struct gd_window_builder *builder = context;
    struct gd_range part = clip(builder, address, size);
    if (!pointers) {
        memcpy((char *)builder->out + part.address, (char *)builder->in + part.address, part.size);
        return;
    }
    for (size_t i = part.address / GD_WORD; i < (part.address + part.size) / GD_WORD; i++)
        builder->out[i] = gd_placed_pointer(&builder->writer->statics, builder->in[i]);
}

struct frames {
    struct gd_window_builder *builder;
    uint64_t end; /* Of the last one. */
};

static bool encode_frame(void *context, const struct ghcdebug_frame *frame)
{
    struct frames *frames = context;
    struct gd_window_builder *builder = frames->builder;
    frames->end = frame->address + frame->size;
    encode(builder, gd_encode_object, frame->address, frames->end);
    return frames->end < builder->end;
}

static struct ghcdebug_error *encode_stack(struct gd_window_builder *builder,
                                           const struct ghcdebug_closure *stack)
{
    uint64_t start = stack->address, end;
    struct frames frames = {.builder = builder};
    encode(builder, gd_encode_object, start, start + builder->access.layout->stack_payload);
    GD_TRY(gd_decode_stack_range(&builder->access, stack, &frames.end, &end));
    struct ghcdebug_error *err = NULL;
    if (start >= builder->base)
        err = gd_decode_frames(&builder->access, stack, encode_frame, &frames);
    encode(builder, gd_encode_literals, frames.end, end);
    return err;
}

static struct ghcdebug_error *encode_array(struct gd_window_builder *builder,
                                           const struct ghcdebug_closure *array)
{
    uint64_t elements, count;
    GD_TRY(gd_decode_fields(&builder->access, array, &elements, &count));
    /* A small one is like the last of its size. A large one's card table is left out. */
    if (count <= 8) {
        encode(builder, gd_encode_object, array->address, elements + count * GD_WORD);
        return NULL;
    }
    encode(builder, gd_encode_object, array->address, elements);
    encode(builder, gd_encode_steps, elements, elements + count * GD_WORD);
    return NULL;
}

static struct ghcdebug_error *encode_closure(struct gd_window_builder *builder,
                                             const struct ghcdebug_closure *closure)
{
    enum ghcdebug_type type = closure->info->type;
    if (type == GHCDEBUG_STACK)
        return encode_stack(builder, closure);
    if (ghcdebug_type_family(type) == GHCDEBUG_FAMILY_ARRAY)
        return encode_array(builder, closure);
    encode(builder, type == GHCDEBUG_ARR_WORDS ? gd_encode_literals : gd_encode_object,
           closure->address, closure->address + gd_own_size(builder->access.layout, closure));
    return NULL;
}

static void note_cost_centre(struct gd_window_builder *builder, uint64_t stack)
{
    if (stack != builder->last_cost_centre)
        g_hash_table_add(builder->cost_centres, GSIZE_TO_POINTER(stack));
    builder->last_cost_centre = stack;
}

/* A closure that cannot be decoded is left out, and so stays undecodable. */
static struct ghcdebug_error *add_closure(struct gd_window_builder *builder, uint64_t address)
{
    struct ghcdebug_closure closure;
    GD_TRY(gd_decode_closure(&builder->access, address, &closure));
    if (builder->cost_centres) {
        uint64_t stack;
        GD_TRY(gd_read_cost_centre_word(&builder->access, address, &stack));
        note_cost_centre(builder, stack);
    }
    if (builder->writer->redact)
        GD_TRY(gd_unless_local(gd_structure_parts(&builder->access, &closure, copy_part, builder)));
    return encode_closure(builder, &closure);
}

/* A byte array that is kept as it is, if it ends in the window. */
static inline bool add_bytes(struct gd_window_builder *builder, size_t word)
{
    enum {
        HEADER_WORDS = 2
    };
    if (builder->writer->redact || builder->cost_centres || word + HEADER_WORDS > GD_WINDOW_WORDS ||
        builder->in[word + 1] > (GD_WINDOW_WORDS - word - HEADER_WORDS) * GD_WORD)
        return false;
    gd_encode_literals(builder->encoder, word,
                       HEADER_WORDS + (builder->in[word + 1] + GD_WORD - 1) / GD_WORD);
    return true;
}

/* As add_closure, but faster for the many whose info table tells their outline. */
static inline struct ghcdebug_error *add_closure_at(struct gd_window_builder *builder, size_t word)
{
    const struct known_info *known;
    GD_TRY(look_up(builder, builder->in[word], &known));
    size_t count = known->outline.size / GD_WORD;
    uint64_t address = builder->base + word * GD_WORD;
    if (!count && known->info->public.type == GHCDEBUG_ARR_WORDS && add_bytes(builder, word))
        return NULL;
    if (!count || count > GD_WINDOW_WORDS - word || builder->cost_centres)
        return add_closure(builder, address);
    if (builder->writer->redact) {
        builder->out[word] = known->pointer;
        copy_part(builder, address + known->outline.first_pointer,
                  known->outline.pointers * GD_WORD, true);
    } else if (known->outline.first_pointer > GD_WORD && count > 1) {
        builder->in[word + 1] = 0; /* A thunk's room for its value holds a dead closure's word. */
    }
    gd_encode_object(builder->encoder, word, count);
    return NULL;
}

/* The last closure of an earlier window, which may run on into this one; or 0. */
static struct ghcdebug_error *find_overhang(struct gd_window_builder *builder, uint32_t window,
                                            uint64_t *address)
{
    struct gd_kept *kept = &builder->writer->kept;
    uint32_t first = kept->first_windows[window];
    *address = 0;
    if (first == window)
        return NULL;
    GD_TRY(gd_kept_window(kept, first, builder->bits));
    for (size_t i = GD_LIVE_WORDS; i-- > 0 && !*address;) {
        if (builder->bits[i])
            *address = gd_heap_window_address(kept->heap, first) +
                       (i * 64 + 63 - (size_t)__builtin_clzll(builder->bits[i])) * GD_WORD;
    }
    return NULL;
}

/* The first of `count` rising structs of `size` bytes whose leading address is `address` or more.
 */
static size_t lower_bound(const void *structs, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (gd_load64((const char *)structs + middle * size) < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The compact groups that begin in the window. Their headers lead to their regions. */
struct groups {
    const struct gd_range *next, *end;
};

static struct groups compact_groups(const struct gd_window_builder *builder)
{
    size_t count;
    const struct gd_range *all = gd_heap_compact_groups(builder->writer->heap, &count);
    if (!count)
        return (struct groups){0};
    return (struct groups){
        all + lower_bound(all, count, sizeof *all, builder->base),
        all + lower_bound(all, count, sizeof *all, builder->base + GD_MEGABLOCK),
    };
}

static void add_group_headers(struct gd_window_builder *builder, struct groups *groups,
                              uint64_t before)
{
    for (; groups->next != groups->end && groups->next->address < before; groups->next++) {
        uint64_t start = groups->next->address;
        if (builder->writer->redact)
            copy_part(builder, start, GD_COMPACT_GROUP_HEADER, false);
        encode(builder, gd_encode_literals, start, start + GD_COMPACT_GROUP_HEADER);
    }
}

static struct ghcdebug_error *add_heap(struct gd_window_builder *builder, uint32_t window)
{
    uint64_t overhang, any = 0;
    struct groups groups = compact_groups(builder);
    GD_TRY(find_overhang(builder, window, &overhang));
    GD_TRY(gd_kept_window(&builder->writer->kept, window, builder->bits));
    for (size_t i = 0; i < GD_LIVE_WORDS; i++)
        any |= builder->bits[i];
    if (!any && !overhang && groups.next == groups.end)
        return NULL;
    GD_TRY(gd_heap_read_window(builder->writer->heap, window, (uint8_t *)builder->in));
    builder->loaded = (struct gd_range){builder->base, GD_MEGABLOCK};
    if (overhang)
        GD_TRY(gd_unless_local(add_closure(builder, overhang)));
    for (size_t i = 0; i < GD_LIVE_WORDS; i++) {
        add_group_headers(builder, &groups, builder->base + (i + 1) * 64 * GD_WORD);
        for (uint64_t bits = builder->bits[i]; bits; bits &= bits - 1) {
            struct ghcdebug_error *err =
                add_closure_at(builder, i * 64 + (size_t)__builtin_ctzll(bits));
            if (err)
                GD_TRY(gd_unless_local(err));
        }
    }
    return NULL;
}

static struct ghcdebug_error *add_statics(struct gd_window_builder *builder)
{
    const GArray *placed = builder->writer->statics.placed;
    const struct gd_static *all = (const struct gd_static *)placed->data;
    size_t first = lower_bound(all, placed->len, sizeof *all, builder->base);
    for (size_t i = first - (first > 0);
         i < placed->len && all[i].address < builder->base + GD_MEGABLOCK; i++) {
        builder->shift = all[i].address - all[i].original;
        builder->end = MIN(all[i].address + all[i].size, builder->base + GD_MEGABLOCK);
        struct gd_range part = clip(builder, all[i].original, all[i].size);
        if (!part.size)
            continue;
        char *into = memset((char *)builder->in + part.address, 0, part.size);
        uint64_t from = builder->base + part.address - builder->shift;
        GD_TRY(gd_unless_local(ghcdebug_read_bytes(builder->reader, from, into, part.size)));
        GD_TRY(gd_unless_local(add_closure(builder, all[i].original)));
    }
    return NULL;
}

struct ghcdebug_error *gd_build_window(struct gd_window_builder *builder, uint64_t address,
                                       const uint8_t **plain, size_t *size)
{
    builder->base = address;
    builder->end = address + GD_MEGABLOCK;
    builder->loaded.size = builder->shift = 0;
    if (builder->writer->redact)
        memset(builder->out, 0, GD_MEGABLOCK);
    gd_encoder_start(builder->encoder, builder->out);
    uint32_t window = gd_heap_window_of(builder->writer->heap, address);
    GD_TRY(window == GD_NO_WINDOW ? add_statics(builder) : add_heap(builder, window));
    *plain = gd_encoder_finish(builder->encoder, size);
    return NULL;
}

struct gd_window_builder *gd_window_builder_new(struct gd_snapshot_writer *writer)
{
    struct gd_window_builder *builder = g_new0(struct gd_window_builder, 1);
    builder->access = (struct gd_access){gd_heap_layout(writer->heap), read_bytes, find_info};
    builder->writer = writer;
    builder->reader = gd_reader_new(writer->heap);
    builder->encoder = gd_encoder_new();
    if (gd_is_profiled(builder->access.layout))
        builder->cost_centres = g_hash_table_new(NULL, NULL);
    builder->in = g_malloc0(GD_MEGABLOCK);
    builder->out = writer->redact ? g_malloc(GD_MEGABLOCK) : builder->in;
    return builder;
}

static void add_to_set(void *key, void *value, void *set)
{
    (void)value;
    g_hash_table_add(set, key);
}

void gd_window_builder_free(struct gd_window_builder *builder)
{
    if (builder->cost_centres) {
        g_hash_table_foreach(builder->cost_centres, add_to_set, builder->writer->cost_centres);
        g_hash_table_unref(builder->cost_centres);
    }
    gd_reader_free(builder->reader);
    gd_encoder_free(builder->encoder);
    if (builder->out != builder->in)
        g_free(builder->out);
    g_free(builder->in);
    g_free(builder);
}
