/* One thread's bytes and info records. */
#include "heap/reader.h"

#include "base/memory.h"

/* Most closures end within this, and a read of it costs little more than a read of one word. */
#define CHEAP_LINE_BYTES 64

static bool has_whole_window(const struct ghcdebug_reader *reader, uint64_t address)
{
    for (unsigned i = 0; i < GD_READER_PINS; i++) {
        const struct gd_pane *pane = reader->pins[i];
        if (pane && pane != &reader->partial && address - pane->address < GD_MEGABLOCK)
            return true;
    }
    return false;
}

static void unpin(struct ghcdebug_reader *reader, unsigned pin)
{
    if (reader->pins[pin] != &reader->partial)
        gd_cache_unpin(reader->heap->cache, reader->pins[pin]);
    reader->pins[pin] = NULL;
}

static const uint8_t *find_in_lines(const struct ghcdebug_reader *reader, uint64_t address,
                                    size_t size)
{
    for (const struct gd_line *line = reader->lines; line < reader->lines + GD_READER_LINES;
         line++) {
        if (address >= line->address && address + size <= line->address + line->size)
            return line->bytes + (address - line->address);
    }
    return NULL;
}

const uint8_t *gd_reader_peek_block(const struct ghcdebug_reader *reader, uint64_t address)
{
    const uint8_t *bytes = gd_reader_peek(reader, address, GD_BLOCK);
    return bytes ? bytes : find_in_lines(reader, address, GD_BLOCK);
}

static struct ghcdebug_error *pin_if_worthwhile(struct ghcdebug_reader *reader, uint32_t window,
                                                size_t size)
{
    struct gd_pane *pane;
    GD_TRY(gd_cache_pin_if_worthwhile(reader->heap->cache, window, size, &pane));
    if (pane) {
        reader->next_pin = reader->next_pin % (GD_READER_PINS - 1) + 1;
        unpin(reader, reader->next_pin);
        reader->pins[reader->next_pin] = pane;
    }
    return NULL;
}

static struct ghcdebug_error *load_line(struct ghcdebug_reader *reader, uint64_t address,
                                        size_t size)
{
    const struct gd_line *last = &reader->lines[reader->next_line++ % GD_READER_LINES];
    struct gd_line *line = &reader->lines[reader->next_line % GD_READER_LINES];
    uint64_t in_page = address % GD_PAGE;
    struct gd_read read = {address - in_page, GD_PAGE, line->bytes, 0};
    /* A second miss in one page is a sign of more to come. */
    if (gd_fetch_is_cheap(reader->heap) && last->address / GD_PAGE != address / GD_PAGE)
        read = (struct gd_read){address, MIN(MAX(size, CHEAP_LINE_BYTES), GD_PAGE - in_page),
                                line->bytes, 0};
    line->size = 0;
    GD_TRY(gd_fetch(reader->heap, &read, 1, true));
    line->address = read.address;
    line->size = read.got;
    return NULL;
}

/* For bytes within one page. */
static struct ghcdebug_error *read_in_page(struct ghcdebug_reader *reader, uint64_t address,
                                           void *into, size_t size)
{
    struct ghcdebug_heap *heap = reader->heap;
    const uint8_t *bytes = gd_reader_peek(reader, address, size);
    if (!bytes)
        bytes = find_in_lines(reader, address, size);
    uint32_t window = gd_blocks_window(&heap->blocks, address);
    if (window == GD_NO_WINDOW) {
        struct gd_access *statics = gd_heap_static_access(heap);
        return statics->read(statics, address, into, size);
    }
    if (!bytes && !has_whole_window(reader, address)) {
        GD_TRY(pin_if_worthwhile(reader, window, size));
        bytes = gd_reader_peek(reader, address, size);
    }
    if (!bytes) {
        /* Who reads the header of a pinned array mostly wants its bytes next. */
        GD_TRY(load_line(reader, address,
                         gd_is_pinned(&heap->blocks, window, address) ? GD_PAGE : size));
        bytes = find_in_lines(reader, address, size);
    }
    if (!bytes)
        return gd_unreadable(heap, address);
    memcpy(into, bytes, size);
    return NULL;
}

static struct ghcdebug_error *read_bytes(struct gd_access *access, uint64_t address, void *into,
                                         size_t size)
{
    struct ghcdebug_reader *reader = (struct ghcdebug_reader *)access;
    const uint8_t *word = size == GD_WORD ? gd_reader_peek(reader, address, GD_WORD) : NULL;
    if (word) {
        memcpy(into, word, GD_WORD);
        return NULL;
    }
    if (size && address >= GD_ADDRESS_LIMIT)
        return gd_unreadable(reader->heap, address);
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, GD_PAGE - (address + done) % GD_PAGE);
        GD_TRY(read_in_page(reader, address + done, (uint8_t *)into + done, part));
    }
    return NULL;
}

static struct ghcdebug_error *read_info(struct gd_access *access, uint64_t pointer,
                                        const struct gd_info **out)
{
    struct ghcdebug_reader *reader = (struct ghcdebug_reader *)access;
    struct gd_known_info *known = &reader->infos[gd_hash_pointer(pointer, GD_READER_INFOS)];
    if (known->pointer != pointer || !known->info) {
        const struct gd_info *info;
        GD_TRY(gd_heap_info(reader->heap, pointer, &info));
        *known = (struct gd_known_info){pointer, info, gd_fixed_outline(access->layout, info)};
    }
    *out = known->info;
    return NULL;
}

struct ghcdebug_reader *gd_reader_new(struct ghcdebug_heap *heap)
{
    struct ghcdebug_reader *reader = g_new0(struct ghcdebug_reader, 1);
    reader->access = (struct gd_access){gd_heap_layout(heap), read_bytes, read_info};
    reader->heap = heap;
    return reader;
}

void gd_reader_let_go(struct ghcdebug_reader *reader)
{
    for (unsigned i = 0; i < GD_READER_PINS; i++)
        unpin(reader, i);
}

struct ghcdebug_error *gd_reader_load_blocks(struct ghcdebug_reader *reader, uint32_t window,
                                             const uint64_t *wanted, bool wasteful,
                                             const struct gd_pane **out)
{
    unpin(reader, 0);
    if (!reader->partial.bytes)
        GD_TRY(gd_map(GD_MEGABLOCK, &reader->partial.bytes));
    GD_TRY(gd_pane_fill(reader->heap, &reader->partial, window, wanted, wasteful));
    *out = reader->pins[0] = &reader->partial;
    return NULL;
}

struct ghcdebug_error *gd_reader_load(struct ghcdebug_reader *reader, uint32_t window,
                                      const struct gd_pane **out)
{
    unpin(reader, 0);
    GD_TRY(gd_cache_pin(reader->heap->cache, window, &reader->pins[0]));
    if (!reader->pins[0])
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "too many readers share the heap's cache; raise `memory_limit`");
    *out = reader->pins[0];
    return NULL;
}

void gd_reader_free(struct ghcdebug_reader *reader)
{
    if (!reader)
        return;
    gd_reader_let_go(reader);
    gd_unmap(reader->partial.bytes, GD_MEGABLOCK);
    g_free(reader);
}

struct gd_access *gd_reader_access(struct ghcdebug_reader *reader)
{
    return &reader->access;
}

struct ghcdebug_heap *ghcdebug_reader_heap(const struct ghcdebug_reader *reader)
{
    return reader->heap;
}

struct ghcdebug_error *ghcdebug_read_bytes(struct ghcdebug_reader *reader, uint64_t address,
                                           void *into, size_t size)
{
    return read_bytes(&reader->access, address, into, size);
}
