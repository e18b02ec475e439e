#include "graph/column.h"

#include "base/memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#define PAGE_BYTES (GD_PAGE_WORDS * sizeof(uint32_t))
#define FLAT_RUN_WORDS 65536
#define WAYS 4
#define MOST_IN_FOCUS 16

struct gd_page {
    struct gd_column *column; /* NULL if unused. */
    uint64_t number;
    uint64_t last_use;
    uint32_t *words;
    bool dirty;
};

/* Memory that a column has given up. Clearing it costs a fraction of what new pages do. */
struct spare {
    void *memory;
    size_t bytes;
};

struct gd_store {
    const char *tmpdir;
    GArray *spares; /* Not counted in `used`, but kept only as far as the budget has room. */
    GPtrArray *columns;
    uint64_t budget, used;
    uint64_t clock;
    struct gd_page *pages;
    uint32_t *cache;
    size_t set_count;
    struct ghcdebug_error *failure;
    uint32_t nowhere; /* Stands in for every paged word after a failure. */
};

struct gd_store *gd_store_new(const char *tmpdir, uint64_t cache_bytes)
{
    struct gd_store *store = g_new0(struct gd_store, 1);
    store->tmpdir = tmpdir;
    store->columns = g_ptr_array_new();
    store->spares = g_array_new(false, false, sizeof(struct spare));
    store->set_count = MAX(cache_bytes / (PAGE_BYTES + sizeof(struct gd_page)) / WAYS, 1);
    store->pages = g_new0(struct gd_page, store->set_count * WAYS);
    store->failure = gd_map(store->set_count * WAYS * PAGE_BYTES, &store->cache);
    return store;
}

static void trim_spares(struct gd_store *store, uint64_t most_bytes)
{
    for (guint i = store->spares->len; i-- > 0;) {
        struct spare spare = g_array_index(store->spares, struct spare, i);
        if (spare.bytes <= most_bytes) {
            most_bytes -= spare.bytes;
        } else {
            munmap(spare.memory, spare.bytes);
            g_array_remove_index(store->spares, i);
        }
    }
}

/* A cleared spare of at least half the size and at most twice, or an empty one. */
static struct spare take_spare(struct gd_store *store, size_t bytes)
{
    for (guint i = 0; i < store->spares->len; i++) {
        struct spare spare = g_array_index(store->spares, struct spare, i);
        if (spare.bytes / 2 <= bytes && bytes / 2 <= spare.bytes) {
            g_array_remove_index(store->spares, i);
            memset(spare.memory, 0, MIN(bytes, spare.bytes));
            return spare;
        }
    }
    return (struct spare){0};
}

void gd_store_free(struct gd_store *store)
{
    if (!store)
        return;
    trim_spares(store, 0);
    g_array_unref(store->spares);
    g_ptr_array_unref(store->columns);
    ghcdebug_error_free(store->failure);
    g_free(store->pages);
    gd_unmap(store->cache, store->set_count * WAYS * PAGE_BYTES);
    g_free(store);
}

struct ghcdebug_error *gd_store_error(const struct gd_store *store)
{
    if (!store->failure)
        return NULL;
    return ghcdebug_error_new(ghcdebug_error_code(store->failure),
                              ghcdebug_error_message(store->failure));
}

static void note(struct gd_store *store, struct ghcdebug_error *err)
{
    store->failure = gd_first_error(store->failure, err);
}

static void write_back(struct gd_page *page)
{
    struct gd_column *column = page->column;
    if (column && page->dirty) {
        column->on_disk = true;
        note(column->store,
             gd_temp_write(&column->file, page->number * PAGE_BYTES, page->words, PAGE_BYTES));
    }
    page->dirty = false;
}

static struct gd_page *fetch(struct gd_column *column, uint64_t number)
{
    struct gd_store *store = column->store;
    uint64_t hash = (number + ((uintptr_t)column << 20)) * UINT64_C(0x9e3779b97f4a7c15);
    struct gd_page *set = &store->pages[((hash >> 32) * store->set_count >> 32) * WAYS];
    struct gd_page *oldest = set;
    for (struct gd_page *page = set; page < set + WAYS; page++) {
        if (page->column == column && page->number == number)
            return page;
        if (page->last_use < oldest->last_use)
            oldest = page;
    }
    write_back(oldest);
    oldest->column = column;
    oldest->number = number;
    oldest->words = store->cache + (oldest - store->pages) * GD_PAGE_WORDS;
    note(store, gd_temp_read(&column->file, column->offset + number * PAGE_BYTES, oldest->words,
                             PAGE_BYTES));
    return oldest;
}

uint32_t *gd_paged_word(struct gd_column *column, uint64_t index, bool writing)
{
    struct gd_store *store = column->store;
    struct gd_page *page = column->recent;
    uint64_t number = index / GD_PAGE_WORDS;
    if (!store->failure && (!page || page->column != column || page->number != number))
        page = column->recent = fetch(column, number);
    if (store->failure) {
        store->nowhere = 0;
        return &store->nowhere;
    }
    page->last_use = ++store->clock;
    page->dirty |= writing;
    return &page->words[index % GD_PAGE_WORDS];
}

/* Takes the column's pages out of the cache, into its flat memory if it has some. */
static void withdraw_pages(struct gd_column *column)
{
    struct gd_store *store = column->store;
    if (!column->recent)
        return;
    for (struct gd_page *page = store->pages; page < store->pages + store->set_count * WAYS;
         page++) {
        if (page->column != column)
            continue;
        if (page->number * GD_PAGE_WORDS < column->flat_length)
            memcpy(column->flat + page->number * GD_PAGE_WORDS, page->words, PAGE_BYTES);
        *page = (struct gd_page){0};
    }
    column->recent = NULL;
}

static void release_memory(struct gd_column *column)
{
    if (!column->flat)
        return;
    struct spare spare = {column->flat, column->flat_length * sizeof(uint32_t)};
    g_array_append_val(column->store->spares, spare);
    column->store->used -= spare.bytes;
    column->flat = NULL;
    column->flat_length = 0;
}

static void make_paged(struct gd_column *column)
{
    column->on_disk = true;
    if (!column->store->failure && !column->is_saved)
        note(column->store,
             gd_temp_write(&column->file, 0, column->flat, column->length * sizeof(uint32_t)));
    column->is_saved = column->is_sealed;
    release_memory(column);
}

/* Pages out columns below `priority`, if that leaves room for `bytes` more. */
static bool make_room(struct gd_store *store, uint64_t bytes, uint64_t priority)
{
    while (store->used + bytes > store->budget) {
        struct gd_column *victim = NULL;
        uint64_t staying = store->used;
        for (guint i = 0; i < store->columns->len; i++) {
            struct gd_column *column = store->columns->pdata[i];
            if (!column->flat || column->priority >= priority)
                continue;
            staying -= column->flat_length * sizeof(uint32_t);
            if (!victim || column->priority < victim->priority)
                victim = column;
        }
        if (!victim || staying + bytes > store->budget)
            return false;
        make_paged(victim);
    }
    return true;
}

void gd_store_set_budget(struct gd_store *store, uint64_t bytes)
{
    store->budget = bytes;
    make_room(store, 0, UINT64_MAX);
    trim_spares(store, 0);
}

void gd_store_vacate(struct gd_store *store)
{
    uint64_t budget = store->budget;
    gd_store_set_budget(store, 0);
    gd_store_set_budget(store, budget);
    for (size_t i = 0; i < store->set_count * WAYS; i++) {
        write_back(&store->pages[i]);
        store->pages[i] = (struct gd_page){0};
    }
    madvise(store->cache, store->set_count * WAYS * PAGE_BYTES, MADV_DONTNEED);
}

/* Gives it flat memory for at least `words`, keeping what it has. */
static bool reserve(struct gd_column *column, uint64_t words)
{
    struct gd_store *store = column->store;
    size_t old = column->flat_length * sizeof(uint32_t);
    size_t bytes = (words / GD_PAGE_WORDS + 1) * PAGE_BYTES;
    if (!make_room(store, bytes - old, column->priority))
        return false;
    struct spare start = old ? (struct spare){column->flat, old} : take_spare(store, bytes);
    trim_spares(store, store->budget - store->used - (bytes - old));
    void *memory = start.memory ? mremap(start.memory, start.bytes, bytes, MREMAP_MAYMOVE)
                                : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        gd_unmap(old ? NULL : start.memory, start.bytes);
        return false;
    }
    madvise(memory, bytes, MADV_HUGEPAGE);
    column->flat = memory;
    column->flat_length = bytes / sizeof(uint32_t);
    store->used += bytes - old;
    return true;
}

void gd_column_grow(struct gd_column *column)
{
    if (!reserve(column, column->length + column->length / 16 + 16 * GD_PAGE_WORDS))
        make_paged(column);
}

static void make_flat(struct gd_column *column)
{
    if (column->flat || !reserve(column, column->length))
        return;
    if (column->on_disk)
        note(column->store, gd_temp_read(&column->file, column->offset, column->flat,
                                         column->length * sizeof(uint32_t)));
    withdraw_pages(column);
    if (column->is_saved)
        return;
    gd_temp_deinit(&column->file);
    gd_temp_init(&column->file, column->store->tmpdir);
    column->on_disk = false;
}

void gd_focus(struct gd_column *const *columns, size_t count)
{
    struct gd_store *store = columns[0]->store;
    store->clock += MOST_IN_FOCUS;
    for (size_t i = 0; i < count; i++)
        columns[i]->priority = store->clock - i;
    for (size_t i = 0; i < count; i++)
        make_flat(columns[i]);
}

struct gd_column *gd_column_new(struct gd_store *store, uint64_t length)
{
    struct gd_column *column = g_new0(struct gd_column, 1);
    column->store = store;
    column->length = length;
    gd_temp_init(&column->file, store->tmpdir);
    g_ptr_array_add(store->columns, column);
    return column;
}

void gd_column_clear(struct gd_column **pointer)
{
    struct gd_column *column = g_steal_pointer(pointer);
    if (!column)
        return;
    release_memory(column);
    withdraw_pages(column);
    gd_temp_deinit(&column->file);
    g_ptr_array_remove(column->store->columns, column);
    g_free(column);
}

bool gd_column_adopt(struct gd_column *column, int fd, uint64_t offset)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    gd_temp_deinit(&column->file);
    column->file.fd = copy;
    column->offset = offset;
    column->on_disk = column->is_sealed = column->is_saved = true;
    return true;
}

const uint32_t *gd_column_run(struct gd_column *column, uint64_t from, uint64_t *count)
{
    uint64_t most = column->flat ? FLAT_RUN_WORDS : GD_PAGE_WORDS;
    *count = MIN(most - from % most, column->length - from);
    const uint32_t *words = column->flat ? column->flat + from : gd_paged_word(column, from, false);
    return column->store->failure ? NULL : words;
}

uint64_t gd_column_find(struct gd_column *column, uint64_t from, uint32_t value)
{
    for (uint64_t count; from < column->length; from += count) {
        const uint32_t *words = gd_column_run(column, from, &count);
        if (!words)
            break;
        for (uint64_t i = 0; i < count; i++)
            if (words[i] == value)
                return from + i;
    }
    return column->length;
}

uint64_t gd_column_rank(struct gd_column *column, uint64_t first, uint64_t stride, uint64_t count,
                        uint32_t value)
{
    uint64_t low = 0, high = count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (gd_get(column, first + middle * stride) <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
