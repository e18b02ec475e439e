#include "rts/live/memory.h"

#include <inttypes.h>

bool gd_within_any(const GArray *extents, uint64_t address)
{
    for (guint i = 0; i < extents->len; i++) {
        if (gd_within(g_array_index(extents, struct gd_extent, i), address))
            return true;
    }
    return false;
}

static struct ghcdebug_error *read_bytes(struct gd_access *access, uint64_t address, void *into,
                                         size_t size)
{
    if (gd_peek((struct gd_memory *)access, address, into, size))
        return NULL;
    return gd_error_at(GHCDEBUG_ERR_MISSING, address, "no memory at 0x%" PRIx64, address);
}

static void free_info(void *info)
{
    gd_info_clear(info);
    g_free(info);
}

static struct ghcdebug_error *find_info(struct gd_access *access, uint64_t pointer,
                                        const struct gd_info **out)
{
    struct gd_memory *memory = (struct gd_memory *)access;
    *out = g_hash_table_lookup(memory->infos, GSIZE_TO_POINTER(pointer));
    if (*out)
        return NULL;
    if (gd_peek_info_type(memory, pointer) == GHCDEBUG_INVALID_OBJECT)
        return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, pointer, "0x%" PRIx64 " is no info pointer",
                           pointer);
    struct gd_info *info = g_new0(struct gd_info, 1);
    struct ghcdebug_error *err = gd_info_parse(access, pointer, info);
    if (err) {
        free_info(info);
        return err;
    }
    g_hash_table_insert(memory->infos, GSIZE_TO_POINTER(pointer), info);
    *out = info;
    return NULL;
}

void gd_memory_init(struct gd_memory *memory, const struct gd_arch *arch,
                    const struct gd_layout *layout, gd_peek_fn *peek, gd_region_fn *region,
                    void *context)
{
    *memory = (struct gd_memory){
        .access = {.layout = layout, .read = read_bytes, .info = find_info},
        .arch = arch,
        .peek = peek,
        .region = region,
        .context = context,
        .infos = g_hash_table_new_full(NULL, NULL, NULL, free_info),
    };
}

void gd_memory_deinit(struct gd_memory *memory)
{
    g_clear_pointer(&memory->infos, g_hash_table_unref);
}

bool gd_peek(struct gd_memory *memory, uint64_t address, void *into, size_t size)
{
    return address >= GD_BLOCK && address < GD_ADDRESS_LIMIT &&
           memory->peek(memory->context, address, into, size) == size;
}

uint64_t gd_peek_word(struct gd_memory *memory, uint64_t address)
{
    uint64_t word;
    return gd_peek(memory, address, &word, sizeof word) ? word : 0;
}

enum ghcdebug_type gd_peek_info_type(struct gd_memory *memory, uint64_t info_pointer)
{
    /* Every info table ends with the type and the SRT, of 32 bits each, just before its code. */
    uint32_t type;
    if (info_pointer % memory->arch->info_alignment ||
        memory->region(memory->context, info_pointer) != GD_REGION_CODE ||
        !gd_peek(memory, info_pointer - GD_WORD, &type, sizeof type) || type > GHCDEBUG_ANN_FRAME)
        return GHCDEBUG_INVALID_OBJECT;
    return (enum ghcdebug_type)type;
}

const struct gd_info *gd_peek_info(struct gd_memory *memory, uint64_t pointer)
{
    const struct gd_info *info;
    return gd_succeeded(find_info(&memory->access, pointer, &info)) ? info : NULL;
}

enum ghcdebug_type gd_peek_type(struct gd_memory *memory, uint64_t closure)
{
    return gd_peek_info_type(memory, gd_peek_word(memory, gd_untag(closure)));
}

void gd_each_word(struct gd_memory *memory, struct gd_extent extent, gd_word_fn *each,
                  void *context)
{
    uint64_t words[GD_BLOCK / GD_WORD];
    uint64_t at = gd_untag(extent.start + GD_TAG_MASK);
    while (at < extent.end && extent.end - at >= GD_WORD) {
        size_t size = MIN(GD_BLOCK - at % GD_BLOCK, gd_untag(extent.end - at));
        if (!gd_peek(memory, at, words, size))
            return;
        for (size_t i = 0; i < size / GD_WORD; i++) {
            if (words[i])
                each(context, at + i * GD_WORD, words[i]);
        }
        at += size;
    }
}
