#include "source/ghc_debug/pages.h"

struct line {
    uint64_t page; /* Its number plus one, or 0. */
    bool changed;
};

struct gd_pages {
    const struct gd_capture *capture;
    struct gd_mirror *mirror;
    size_t count;
    uint8_t *bytes; /* After the lines. */
    struct line lines[];
};

struct gd_pages *gd_pages_new(const struct gd_capture *capture, struct gd_mirror *mirror,
                              size_t count)
{
    struct gd_pages *pages = g_malloc0(sizeof *pages + count * (sizeof(struct line) + GD_BLOCK));
    *pages = (struct gd_pages){capture, mirror, count, (uint8_t *)(pages->lines + count)};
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
            GD_TRY(gd_capture_write(pages->capture, pages->mirror, (line->page - 1) * GD_BLOCK,
                                    bytes, GD_BLOCK));
        *line = (struct line){0};
        GD_TRY(gd_mirror_read_sparse(pages->mirror,
                                     &(struct gd_read){page * GD_BLOCK, GD_BLOCK, bytes, 0}));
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
