/* Memory outside the heap: static closures, info tables and names, through a small page cache. */
#include "base/ledger.h"
#include "heap/parts.h"

#define MOST_CACHED_PAGES 16384
#define NEAR_READ_AHEAD 4
/* Over a slow link a program of a few MiB then takes a few round trips. */
#define REMOTE_READ_AHEAD 512

struct gd_statics {
    struct gd_access access;
    struct ghcdebug_heap *heap;
    GMutex lock;
    size_t lines;
    uint64_t *addresses; /* Page 0 is never mapped, so 0 marks an empty line. */
    uint8_t (*pages)[GD_PAGE];
};

static size_t line_of(const struct gd_statics *statics, uint64_t page)
{
    return page / GD_PAGE % statics->lines;
}

/* Pages are asked for one by one, since any of them may be unmapped. */
static struct ghcdebug_error *read_around(struct gd_statics *statics, uint64_t page)
{
    struct ghcdebug_heap *heap = statics->heap;
    size_t count = gd_fetch_is_remote(heap) ? REMOTE_READ_AHEAD : NEAR_READ_AHEAD;
    uint64_t first = page - page % (count * GD_PAGE);
    g_autofree uint8_t *bytes = g_malloc(count * GD_PAGE);
    g_autofree struct gd_read *reads = g_new(struct gd_read, count);
    for (size_t i = 0; i < count; i++)
        reads[i] = (struct gd_read){first + i * GD_PAGE, GD_PAGE, bytes + i * GD_PAGE, 0};
    GD_TRY(gd_fetch_from_source(heap, reads, count));
    for (const struct gd_read *read = reads; read < reads + count; read++) {
        if (read->got < GD_PAGE)
            continue;
        if (heap->fetch.keep_statics)
            GD_TRY(gd_mirror_write(heap->fetch.mirror, read->address, read->into, GD_PAGE));
        if (read->address == page || line_of(statics, read->address) != line_of(statics, page)) {
            memcpy(statics->pages[line_of(statics, read->address)], read->into, GD_PAGE);
            statics->addresses[line_of(statics, read->address)] = read->address;
        }
    }
    return NULL;
}

static struct ghcdebug_error *load_page(struct gd_statics *statics, uint64_t page)
{
    struct gd_read read = {page, GD_PAGE, statics->pages[line_of(statics, page)], 0};
    statics->addresses[line_of(statics, page)] = 0;
    GD_TRY(gd_mirror_read(statics->heap->fetch.mirror, &read, 1));
    if (read.got < GD_PAGE)
        return read_around(statics, page);
    statics->addresses[line_of(statics, page)] = page;
    return NULL;
}

static struct ghcdebug_error *read_pages(struct gd_statics *statics, uint64_t address,
                                         uint8_t *into, size_t size)
{
    for (size_t part; size; address += part, into += part, size -= part) {
        uint64_t page = address - address % GD_PAGE;
        if (statics->addresses[line_of(statics, page)] != page)
            GD_TRY(load_page(statics, page));
        if (statics->addresses[line_of(statics, page)] != page)
            return gd_unreadable(statics->heap, address);
        part = MIN(size, page + GD_PAGE - address);
        memcpy(into, statics->pages[line_of(statics, page)] + (address - page), part);
    }
    return NULL;
}

static struct ghcdebug_error *read_static(struct gd_access *access, uint64_t address, void *into,
                                          size_t size)
{
    struct gd_statics *statics = (struct gd_statics *)access;
    struct ghcdebug_heap *heap = statics->heap;
    if (address < GD_PAGE || address >= GD_ADDRESS_LIMIT)
        return gd_unreadable(heap, address);
    /* A source that has no program text has single closures, and no pages. */
    if (heap->source->closures_only) {
        struct gd_read read = {address, size, into, 0};
        GD_TRY(gd_fetch_from_source(heap, &read, 1));
        return read.got < size ? gd_unreadable(heap, address + read.got) : NULL;
    }
    g_mutex_lock(&statics->lock);
    struct ghcdebug_error *err = read_pages(statics, address, into, size);
    g_mutex_unlock(&statics->lock);
    return err;
}

struct gd_statics *gd_statics_new(struct ghcdebug_heap *heap)
{
    struct gd_statics *statics = g_new(struct gd_statics, 1);
    statics->access = (struct gd_access){.layout = gd_heap_layout(heap), .read = read_static};
    statics->heap = heap;
    statics->lines =
        MIN(gd_ledger_share(gd_heap_env(heap), GD_SHARE_STATICS) / GD_PAGE, MOST_CACHED_PAGES);
    statics->addresses = g_new0(uint64_t, statics->lines);
    statics->pages = g_malloc_n(statics->lines, GD_PAGE);
    g_mutex_init(&statics->lock);
    return statics;
}

void gd_statics_forget(struct gd_statics *statics)
{
    memset(statics->addresses, 0, statics->lines * sizeof *statics->addresses);
}

void gd_statics_free(struct gd_statics *statics)
{
    g_mutex_clear(&statics->lock);
    g_free(statics->addresses);
    g_free(statics->pages);
    g_free(statics);
}

struct gd_access *gd_heap_static_access(struct ghcdebug_heap *heap)
{
    return &heap->statics->access;
}
