#include "source/ghc_debug/image.h"

#include <ghcdebug/text.h>

/* What a megablock costs here, in the block table and in the heap layer. */
#define BYTES_PER_MEGABLOCK 1024

void gd_image_init(struct gd_image *image, const struct gd_env *env)
{
    image->env = env;
    image->places = g_hash_table_new(NULL, NULL);
    gd_temp_init(&image->file, env->tmpdir);
}

static size_t place_of(const struct gd_image *image, uint64_t address)
{
    return GPOINTER_TO_SIZE(
        g_hash_table_lookup(image->places, GSIZE_TO_POINTER(address / GD_MEGABLOCK)));
}

static struct ghcdebug_error *make_place(struct gd_image *image, uint64_t address, size_t *place)
{
    *place = g_hash_table_size(image->places) + 1;
    if (*place * BYTES_PER_MEGABLOCK > image->env->memory_limit / 4)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "the heap is spread over more than %s; raise --memory-limit",
                        ghcdebug_format_size((int64_t)((*place - 1) * GD_MEGABLOCK)).text);
    g_hash_table_insert(image->places, GSIZE_TO_POINTER(address / GD_MEGABLOCK),
                        GSIZE_TO_POINTER(*place));
    return NULL;
}

struct ghcdebug_error *gd_image_write(struct gd_image *image, uint64_t address, const void *bytes,
                                      size_t size)
{
    for (size_t done = 0, part; done < size; done += part, address += part) {
        size_t offset = address % GD_MEGABLOCK, place = place_of(image, address);
        part = MIN(size - done, GD_MEGABLOCK - offset);
        if (!place)
            GD_TRY(make_place(image, address, &place));
        GD_TRY(gd_temp_write(&image->file, (place - 1) * GD_MEGABLOCK + offset,
                             (const char *)bytes + done, part));
    }
    return NULL;
}

struct ghcdebug_error *gd_image_read(struct gd_image *image, uint64_t address, void *into,
                                     size_t size, size_t *got)
{
    size_t done = 0;
    for (size_t place, part; done < size && (place = place_of(image, address + done));
         done += part) {
        size_t offset = (address + done) % GD_MEGABLOCK;
        part = MIN(size - done, GD_MEGABLOCK - offset);
        GD_TRY(gd_temp_read(&image->file, (place - 1) * GD_MEGABLOCK + offset, (char *)into + done,
                            part));
    }
    memset((char *)into + done, 0, size - done);
    if (got)
        *got = done;
    return NULL;
}

void gd_image_deinit(struct gd_image *image)
{
    gd_temp_deinit(&image->file);
    g_hash_table_unref(image->places);
}

struct line {
    uint64_t page; /* Its number plus one, or 0. */
    bool changed;
};

struct gd_pages {
    struct gd_image *image;
    size_t count;
    struct line *lines;
    uint8_t *bytes;
};

struct gd_pages *gd_pages_new(struct gd_image *image, size_t count)
{
    struct gd_pages *pages = g_new(struct gd_pages, 1);
    *pages =
        (struct gd_pages){image, count, g_new0(struct line, count), g_malloc(count * GD_BLOCK)};
    return pages;
}

struct ghcdebug_error *gd_pages_at(struct gd_pages *pages, uint64_t address, bool to_change,
                                   uint8_t **out)
{
    uint64_t page = address / GD_BLOCK, index = page & (pages->count - 1);
    struct line *line = &pages->lines[index];
    uint8_t *bytes = pages->bytes + index * GD_BLOCK;
    if (line->page != page + 1) {
        if (line->changed)
            GD_TRY(gd_image_write(pages->image, (line->page - 1) * GD_BLOCK, bytes, GD_BLOCK));
        *line = (struct line){0};
        GD_TRY(gd_image_read(pages->image, page * GD_BLOCK, bytes, GD_BLOCK, NULL));
        line->page = page + 1;
    }
    line->changed |= to_change;
    *out = bytes + address % GD_BLOCK;
    return NULL;
}

void gd_pages_forget(struct gd_pages *pages)
{
    memset(pages->lines, 0, pages->count * sizeof *pages->lines);
}

void gd_pages_free(struct gd_pages *pages)
{
    g_free(pages->lines);
    g_free(pages->bytes);
    g_free(pages);
}
