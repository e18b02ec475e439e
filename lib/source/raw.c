#include "source/raw.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "rts/block.h"
#include "rts/thread.h"

#include <glib.h>
#include <inttypes.h>

#define BATCH_MEGABLOCKS 256
#define SCAN_BYTES GD_MIB
#define MOST_MEGABLOCKS (UINT64_C(1) << 20)
#define MOST_STABLE_POINTERS (UINT64_C(1) << 32)

struct block_listing {
    struct gd_source *source;
    gd_block_fn *each;
    void *context;
    uint64_t listed_until;
    uint8_t *descriptors;
    struct gd_read reads[BATCH_MEGABLOCKS];
    size_t count;
};

static struct ghcdebug_error *list_megablock(struct block_listing *listing,
                                             const struct gd_read *read)
{
    struct ghcdebug_block groups[GD_BLOCKS_PER_MEGABLOCK];
    size_t count = read->got < read->size ? 0
                                          : gd_parse_megablock(&listing->source->layout,
                                                               read->address, read->into, groups);
    /* The size in a free descriptor may be stale, and cover megablocks that are in use again. */
    if (!count || (count == 1 && groups[0].flags & GHCDEBUG_BLOCK_FREE)) {
        groups[0] = (struct ghcdebug_block){.address = read->address + GD_DESCRIPTORS_SIZE,
                                            .size = GD_MEGABLOCK - GD_DESCRIPTORS_SIZE,
                                            .flags = GHCDEBUG_BLOCK_FREE};
        count = 1;
    }
    for (size_t i = 0; i < count; i++)
        GD_TRY(listing->each(listing->context, &groups[i]));
    listing->listed_until = groups[count - 1].address + groups[count - 1].size;
    return NULL;
}

static struct ghcdebug_error *list_batch(struct block_listing *listing)
{
    GD_TRY(gd_check_cancel(listing->source->env));
    GD_TRY(listing->source->ops->read(listing->source, listing->reads, listing->count));
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->reads[i].address >= listing->listed_until)
            GD_TRY(list_megablock(listing, &listing->reads[i]));
    }
    listing->count = 0;
    return NULL;
}

static struct ghcdebug_error *list_runs(struct block_listing *listing, const struct gd_range *runs,
                                        size_t run_count)
{
    uint64_t megablocks = 0;
    /* A batch saves round trips, but a small one stays in the processor's cache. */
    size_t batch = listing->source->cheap_reads ? 1 : BATCH_MEGABLOCKS;
    for (size_t i = 0; i < run_count; i++) {
        megablocks += runs[i].size / GD_MEGABLOCK;
        if (megablocks > MOST_MEGABLOCKS || runs[i].address >= GD_ADDRESS_LIMIT)
            return gd_error(GHCDEBUG_ERR_LIMIT, "the heap is larger than the limit of 1 TiB");
        for (uint64_t offset = 0; offset < runs[i].size; offset += GD_MEGABLOCK) {
            if (runs[i].address + offset < listing->listed_until)
                continue;
            listing->reads[listing->count] =
                (struct gd_read){runs[i].address + offset, GD_DESCRIPTORS_SIZE,
                                 listing->descriptors + listing->count * GD_DESCRIPTORS_SIZE, 0};
            if (++listing->count == batch)
                GD_TRY(list_batch(listing));
        }
    }
    return listing->count ? list_batch(listing) : NULL;
}

struct ghcdebug_error *gd_raw_blocks(struct gd_source *source, const struct gd_range *runs,
                                     size_t run_count, gd_block_fn *each, void *context)
{
    struct block_listing listing = {.source = source, .each = each, .context = context};
    GD_TRY(gd_map(BATCH_MEGABLOCKS * GD_DESCRIPTORS_SIZE, &listing.descriptors));
    struct ghcdebug_error *err = list_runs(&listing, runs, run_count);
    gd_unmap(listing.descriptors, BATCH_MEGABLOCKS * GD_DESCRIPTORS_SIZE);
    return err;
}

struct ghcdebug_error *gd_raw_stable_pointers(struct gd_source *source, uint64_t table,
                                              uint64_t entries, gd_root_fn *each, void *context)
{
    if (entries > MOST_STABLE_POINTERS)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "there are more stable pointers than the limit of 2^32");
    uint64_t size = entries * GD_WORD;
    g_autofree uint64_t *words = g_malloc(MIN(size, SCAN_BYTES));
    for (uint64_t offset = 0; offset < size; offset += SCAN_BYTES) {
        struct gd_read read = {table + offset, MIN(size - offset, SCAN_BYTES), words, 0};
        GD_TRY(source->ops->read(source, &read, 1));
        if (read.got < read.size)
            return gd_error_at(GHCDEBUG_ERR_MISSING, table,
                               "cannot read the stable pointer table at 0x%" PRIx64, table);
        for (size_t i = 0; i < read.size / GD_WORD; i++) {
            /* A free entry points to the next free one, or nowhere. */
            if (words[i] && words[i] - table >= size)
                GD_TRY(each(context,
                            &(struct gd_root){words[i], GHCDEBUG_ROOT_STABLE_POINTER, false}));
        }
    }
    return NULL;
}

struct caf_search {
    struct gd_source *source;
    const struct gd_range *runs;
    size_t run_count;
    gd_root_fn *each;
    void *context;
    uint64_t ind_static; /* The one info pointer of evaluated CAFs, once it is met. */
};

static bool in_heap(const struct caf_search *search, uint64_t address)
{
    const struct gd_range *last = &search->runs[search->run_count - 1];
    return address >= search->runs[0].address && address < last->address + last->size;
}

static struct ghcdebug_error *try_caf(struct caf_search *search, uint64_t address,
                                      const uint8_t *bytes)
{
    const uint8_t *fields = bytes + search->source->layout.header_size;
    uint64_t info = gd_load64(bytes);
    if ((gd_load64(fields + GD_CAF_LINK_OFFSET) & GD_TAG_MASK) != GD_KEPT_CAF_TAG ||
        !in_heap(search, gd_load64(fields)) || !info || info % GD_WORD || in_heap(search, info))
        return NULL;
    if (!search->ind_static) {
        uint32_t type;
        struct gd_read read = {info - GD_WORD, sizeof type, &type, 0};
        GD_TRY(search->source->ops->read(search->source, &read, 1));
        if (read.got == sizeof type && type == GHCDEBUG_IND_STATIC)
            search->ind_static = info;
    }
    if (info != search->ind_static)
        return NULL;
    return search->each(search->context, &(struct gd_root){address, GHCDEBUG_ROOT_CAF, false});
}

static struct ghcdebug_error *search_segment(struct caf_search *search,
                                             const struct gd_segment *segment)
{
    size_t caf_size = search->source->layout.header_size + GD_CAF_LINK_OFFSET + GD_WORD;
    uint64_t end = segment->address + segment->size;
    g_autofree uint8_t *bytes = g_malloc(SCAN_BYTES + caf_size);
    for (uint64_t address = gd_untag(segment->address); address < end; address += SCAN_BYTES) {
        struct gd_read read = {address, MIN(end - address, SCAN_BYTES + caf_size - GD_WORD), bytes,
                               0};
        GD_TRY(search->source->ops->read(search->source, &read, 1));
        for (size_t at = 0; at + caf_size <= read.got; at += GD_WORD)
            GD_TRY(try_caf(search, address + at, bytes + at));
        if (read.got < read.size)
            break;
    }
    return NULL;
}

struct ghcdebug_error *gd_raw_kept_cafs(struct gd_source *source, const struct gd_range *runs,
                                        size_t run_count, gd_root_fn *each, void *context)
{
    struct caf_search search = {source, runs, run_count, each, context, 0};
    for (size_t m = 0; run_count && m < source->module_count; m++) {
        const struct gd_module *module = &source->modules[m];
        for (size_t i = 0; i < module->segment_count; i++) {
            if (module->segments[i].writable)
                GD_TRY(search_segment(&search, &module->segments[i]));
        }
    }
    return NULL;
}
