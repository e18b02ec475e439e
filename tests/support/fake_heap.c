#include "fake_heap.h"

#include "base/memory.h"
#include "heap/heap.h"
#include "rts/block.h"
#include "source/raw.h"

#include <glib.h>

#define IMAGE_BASE UINT64_C(0x400000)
#define IMAGE_SIZE (16 * GD_MIB)

struct fake_heap {
    struct gd_source source;
    struct gd_env env;
    bool has_env;
    uint8_t *heap, *image;
    size_t megablocks;
    uint64_t *fill; /* For each megablock, the offset of its next closure. */
    uint64_t image_fill;
    GArray *roots;
};

static uint8_t *bytes_at(struct fake_heap *fake, uint64_t address, size_t *left)
{
    if (address - FAKE_HEAP_BASE < fake->megablocks * GD_MEGABLOCK) {
        *left = fake->megablocks * GD_MEGABLOCK - (address - FAKE_HEAP_BASE);
        return fake->heap + (address - FAKE_HEAP_BASE);
    }
    uint64_t mapped = MIN((fake->image_fill / GD_BLOCK + 1) * GD_BLOCK, IMAGE_SIZE);
    *left = address - IMAGE_BASE < mapped ? mapped - (address - IMAGE_BASE) : 0;
    return *left ? fake->image + (address - IMAGE_BASE) : NULL;
}

void fake_write(struct fake_heap *fake, uint64_t address, const void *bytes, size_t size)
{
    size_t left;
    uint8_t *place = bytes_at(fake, address, &left);
    if (!place || size > left)
        g_error("the fake heap has no such address");
    memcpy(place, bytes, size);
}

static void put_word(struct fake_heap *fake, uint64_t address, uint64_t word)
{
    fake_write(fake, address, &word, sizeof word);
}

/* Each megablock is one full group of the old generation. */
static void describe_megablock(struct fake_heap *fake, uint64_t base)
{
    const struct gd_layout *layout = &fake->source.layout;
    uint64_t descriptor = base + GD_DESCRIPTORS_SIZE / GD_BLOCK * GD_BDESCR_SIZE;
    put_word(fake, descriptor, base + GD_DESCRIPTORS_SIZE);
    put_word(fake, descriptor + layout->bdescr_free, base + GD_MEGABLOCK);
    put_word(fake, descriptor + layout->bdescr_gen, IMAGE_BASE);
    put_word(fake, descriptor + layout->bdescr_gen_no, 1);
    put_word(fake, descriptor + layout->bdescr_blocks,
             (GD_MEGABLOCK - GD_DESCRIPTORS_SIZE) / GD_BLOCK);
}

static void expect(struct ghcdebug_error *err)
{
    if (err)
        g_error("%s", ghcdebug_error_message(err));
}

struct fake_heap *fake_heap_new(size_t megablocks)
{
    struct fake_heap *fake = g_new0(struct fake_heap, 1);
    expect(gd_layout_of_series(906, GHCDEBUG_WAY_THREADED, &fake->source.layout));
    expect(gd_map(megablocks * GD_MEGABLOCK, &fake->heap));
    expect(gd_map(IMAGE_SIZE, &fake->image));
    fake->megablocks = megablocks;
    fake->fill = g_new(uint64_t, megablocks);
    fake->roots = g_array_new(FALSE, FALSE, sizeof(struct gd_root));
    for (size_t i = 0; i < megablocks; i++) {
        fake->fill[i] = GD_DESCRIPTORS_SIZE;
        describe_megablock(fake, FAKE_HEAP_BASE + i * GD_MEGABLOCK);
    }
    return fake;
}

static uint64_t take_image(struct fake_heap *fake, size_t size)
{
    uint64_t address = IMAGE_BASE + fake->image_fill;
    fake->image_fill += gd_untag(size + GD_WORD - 1);
    return address;
}

static uint64_t new_info(struct fake_heap *fake, enum ghcdebug_type type, uint64_t layout_word,
                         uint64_t srt)
{
    uint64_t pointer = take_image(fake, 6 * GD_WORD) + 5 * GD_WORD;
    put_word(fake, pointer - 2 * GD_WORD, layout_word);
    put_word(fake, pointer - GD_WORD, type | (srt ? (srt - pointer) << 32 : 0));
    return pointer;
}

uint64_t fake_info(struct fake_heap *fake, enum ghcdebug_type type, uint32_t pointers,
                   uint32_t non_pointers, const char *name, uint64_t srt)
{
    /* As in GHC, a constructor without fields has one unused word. */
    if (name && !pointers && !non_pointers)
        non_pointers = 1;
    uint64_t pointer = new_info(fake, type, pointers | (uint64_t)non_pointers << 32, srt);
    if (name) {
        uint64_t text = take_image(fake, strlen(name) + 1);
        fake_write(fake, text, name, strlen(name));
        put_word(fake, pointer - 3 * GD_WORD, text - pointer);
    }
    return pointer;
}

uint64_t fake_frame_info(struct fake_heap *fake, enum ghcdebug_type type, uint32_t words,
                         uint64_t bits)
{
    return new_info(fake, type, words | bits << 6, 0);
}

uint64_t fake_closure(struct fake_heap *fake, size_t megablock, uint64_t info, size_t words)
{
    uint64_t address = FAKE_HEAP_BASE + megablock * GD_MEGABLOCK + fake->fill[megablock];
    fake->fill[megablock] += (1 + words) * GD_WORD;
    if (fake->fill[megablock] > GD_MEGABLOCK)
        g_error("a megablock of the fake heap is full");
    put_word(fake, address, info);
    return address;
}

uint64_t fake_static(struct fake_heap *fake, uint64_t info, size_t words)
{
    uint64_t address = take_image(fake, (1 + words) * GD_WORD);
    put_word(fake, address, info);
    return address;
}

void fake_set(struct fake_heap *fake, uint64_t closure, size_t index, uint64_t value)
{
    put_word(fake, closure + (1 + index) * GD_WORD, value);
}

void fake_root(struct fake_heap *fake, enum ghcdebug_root_kind kind, uint64_t address)
{
    g_array_append_vals(fake->roots, &(struct gd_root){address, kind, false}, 1);
}

void fake_root_list(struct fake_heap *fake, enum ghcdebug_root_kind kind, uint64_t head)
{
    g_array_append_vals(fake->roots, &(struct gd_root){head, kind, true}, 1);
}

static struct ghcdebug_error *read_fake(struct gd_source *source, struct gd_read *reads,
                                        size_t count)
{
    for (struct gd_read *read = reads; read < reads + count; read++) {
        size_t left;
        const uint8_t *bytes = bytes_at((struct fake_heap *)source, read->address, &left);
        read->got = MIN(read->size, left);
        if (bytes)
            memcpy(read->into, bytes, read->got);
    }
    return NULL;
}

static struct ghcdebug_error *list_roots(struct gd_source *source, gd_root_fn *each, void *context)
{
    const GArray *roots = ((struct fake_heap *)source)->roots;
    for (guint i = 0; i < roots->len; i++)
        GD_TRY(each(context, &g_array_index(roots, struct gd_root, i)));
    return NULL;
}

static struct ghcdebug_error *list_blocks(struct gd_source *source, gd_block_fn *each,
                                          void *context)
{
    struct gd_range run = {FAKE_HEAP_BASE, ((struct fake_heap *)source)->megablocks * GD_MEGABLOCK};
    return gd_raw_blocks(source, &run, 1, each, context);
}

static void close_fake(struct gd_source *source)
{
    (void)source;
}

struct gd_source *fake_source(struct fake_heap *fake, const struct ghcdebug_target_opts *opts)
{
    static const struct gd_source_ops ops = {
        .read = read_fake, .roots = list_roots, .blocks = list_blocks, .close = close_fake};
    if (fake->has_env)
        gd_env_deinit(&fake->env);
    expect(gd_env_init(&fake->env, opts));
    fake->has_env = true;
    fake->source = (struct gd_source){
        .ops = &ops,
        .env = &fake->env,
        .facts = {.program = "fake",
                  .origin = "fake",
                  .ghc_version = 906,
                  .way = GHCDEBUG_WAY_THREADED},
        .layout = fake->source.layout,
        .concurrent_reads = true,
        .cheap_reads = true,
    };
    return &fake->source;
}

struct ghcdebug_heap *fake_open(struct fake_heap *fake, const struct ghcdebug_target_opts *opts)
{
    struct ghcdebug_heap *heap = NULL;
    expect(gd_heap_open(fake_source(fake, opts), &heap));
    return heap;
}

void fake_heap_free(struct fake_heap *fake)
{
    if (fake->has_env)
        gd_env_deinit(&fake->env);
    g_array_unref(fake->roots);
    gd_unmap(fake->heap, fake->megablocks * GD_MEGABLOCK);
    gd_unmap(fake->image, IMAGE_SIZE);
    g_free(fake->fill);
    g_free(fake);
}
