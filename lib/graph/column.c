#include "graph/column.h"

#include "base/memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#define PAGE_BYTES (GD_PAGE_WORDS * sizeof(uint32_t))
#define HUGE_PAGE_BYTES (2 << 20)
#define FLAT_RUN_WORDS 65536
#define BYTES_PER_WRITE (16 * GD_MIB)
#define WAYS 4
#define LEAST_SETS 64
#define MISSES_PER_PAGE 4
#define MOST_IN_FOCUS 16

struct gd_page {
    struct gd_column *column; /* NULL if unused. */
    uint64_t number;
    uint64_t last_use;
    uint32_t *words;
    bool dirty;
};

struct gd_store {
    const char *tmpdir;
    const struct gd_env *env;
    GPtrArray *columns;
    uint64_t budget, aim, used, aside;
    uint64_t clock;
    uint64_t focus; /* The least priority of the columns in focus. */
    struct gd_page *pages;
    uint32_t *cache;
    size_t set_count, sets_in_use;
    struct ghcdebug_error *_Atomic failure;
    uint32_t nowhere; /* Stands in for every paged word after a failure. */
};

struct gd_store *gd_store_new(const char *tmpdir, uint64_t cache_bytes)
{
    struct gd_store *store = g_new0(struct gd_store, 1);
    store->tmpdir = tmpdir;
    store->columns = g_ptr_array_new();
    store->aim = UINT64_MAX;
    store->set_count = MAX(cache_bytes / (PAGE_BYTES + sizeof(struct gd_page)) / WAYS, 1);
    store->sets_in_use = store->set_count;
    store->pages = g_new0(struct gd_page, store->set_count * WAYS);
    store->failure = gd_map(store->set_count * WAYS * PAGE_BYTES, &store->cache);
    return store;
}

void gd_store_free(struct gd_store *store)
{
    if (!store)
        return;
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
    struct gd_page *set = &store->pages[((hash >> 32) * store->sets_in_use >> 32) * WAYS];
    struct gd_page *oldest = set;
    for (struct gd_page *page = set; page < set + WAYS; page++) {
        if (page->column == column && page->number == number)
            return page;
        if (page->last_use < oldest->last_use)
            oldest = page;
    }
    write_back(oldest);
    column->misses++;
    oldest->column = column;
    oldest->number = number;
    oldest->words = store->cache + (oldest - store->pages) * GD_PAGE_WORDS;
    note(store, gd_temp_read(&column->file, column->offset + number * PAGE_BYTES, oldest->words,
                             PAGE_BYTES));
    return oldest;
}

static void make_flat(struct gd_column *column, uint64_t priority);

uint32_t *gd_paged_word(struct gd_column *column, uint64_t index, bool writing)
{
    struct gd_store *store = column->store;
    struct gd_page *page = column->recent;
    uint64_t number = index / GD_PAGE_WORDS;
    /* One that is used all over takes what the budget has left, whatever the aim. */
    if (column->misses > MISSES_PER_PAGE * (column->length / GD_PAGE_WORDS + 1)) {
        make_flat(column, 0);
        if (index < column->flat_length)
            return &column->flat[index];
    }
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

static void set_memory(struct gd_column *column, uint32_t *flat, uint64_t words)
{
    column->store->used += (words - column->flat_length) * sizeof(uint32_t);
    column->flat = flat;
    column->flat_length = words;
    column->flat_halves = column->is_narrow ? 2 * words : 0;
}

static void release_memory(struct gd_column *column)
{
    gd_unmap(column->flat, column->flat_length * sizeof(uint32_t));
    set_memory(column, NULL, 0);
}

/* False if it was not done, since `env` was cancelled. That may be NULL. */
static bool make_paged(struct gd_column *column, const struct gd_env *env)
{
    uint64_t unsaved = column->is_saved ? 0 : column->length * sizeof(uint32_t);
    column->on_disk = true;
    for (uint64_t at = 0; at < unsaved && !column->store->failure; at += BYTES_PER_WRITE) {
        if (env && !gd_succeeded(gd_check_cancel(env)))
            return false;
        note(column->store, gd_temp_write(&column->file, at, (char *)column->flat + at,
                                          MIN(unsaved - at, BYTES_PER_WRITE)));
    }
    column->is_saved = column->is_sealed;
    release_memory(column);
    return true;
}

/* The flat column that is first to give up its memory, of those below `priority`, or NULL. */
static struct gd_column *find_victim(struct gd_store *store, uint64_t priority, uint64_t *staying)
{
    struct gd_column *victim = NULL;
    *staying = store->used;
    for (guint i = 0; i < store->columns->len; i++) {
        struct gd_column *column = store->columns->pdata[i];
        if (!column->flat || column->is_held || column->priority >= priority)
            continue;
        *staying -= column->flat_length * sizeof(uint32_t);
        if (!victim || column->priority < victim->priority)
            victim = column;
    }
    return victim;
}

/* Pages out columns below `priority`, if that leaves room for `bytes` more. */
static bool make_room(struct gd_store *store, uint64_t bytes, uint64_t priority)
{
    struct gd_column *victim;
    uint64_t staying;
    uint64_t budget = store->budget - MIN(store->aside, store->budget);
    while (store->used + bytes > budget) {
        victim = find_victim(store, priority, &staying);
        if (!victim || staying + bytes > budget)
            return false;
        make_paged(victim, NULL);
    }
    while (store->used + bytes > store->aim) {
        victim = find_victim(store, MIN(priority, store->focus), &staying);
        if (!victim || !make_paged(victim, store->env))
            break;
    }
    return true;
}

void gd_store_set_budget(struct gd_store *store, uint64_t bytes)
{
    store->budget = bytes;
    make_room(store, 0, UINT64_MAX);
}

void gd_store_set_aim(struct gd_store *store, uint64_t bytes, const struct gd_env *env)
{
    store->aim = bytes;
    store->env = env;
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

void gd_store_set_aside(struct gd_store *store, uint64_t bytes)
{
    uint64_t lacking = (bytes - MIN(bytes, store->budget)) / (WAYS * PAGE_BYTES);
    size_t sets =
        store->set_count - MIN(lacking, store->set_count - MIN(LEAST_SETS, store->set_count));
    store->aside = bytes;
    make_room(store, 0, UINT64_MAX);
    if (sets != store->sets_in_use)
        gd_store_vacate(store);
    store->sets_in_use = sets;
}

/* Gives it flat memory for at least `words`, keeping what it has, from those below `priority`. */
static bool reserve(struct gd_column *column, uint64_t words, uint64_t priority)
{
    struct gd_store *store = column->store;
    size_t old = column->flat_length * sizeof(uint32_t);
    size_t bytes = (words / GD_PAGE_WORDS + 1) * PAGE_BYTES;
    /* The kernel aligns a mapping to huge pages only if it is a whole number of them. */
    if (bytes > 2 * HUGE_PAGE_BYTES)
        bytes += -bytes % HUGE_PAGE_BYTES;
    if (!make_room(store, bytes - old, priority))
        return false;
    void *memory =
        old ? mremap(column->flat, old, bytes, MREMAP_MAYMOVE)
            : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    madvise(memory, bytes, MADV_HUGEPAGE);
    set_memory(column, memory, bytes / sizeof(uint32_t));
    return true;
}

void gd_push_slowly(struct gd_column *column, uint32_t value)
{
    uint64_t words = column->length + column->length / 32 + 16 * GD_PAGE_WORDS;
    if (column->flat && !reserve(column, words, column->priority))
        make_paged(column, NULL);
    gd_set(column, column->length++, value);
}

static void make_flat(struct gd_column *column, uint64_t priority)
{
    column->misses = 0;
    if (column->flat || !reserve(column, column->length, priority))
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
    store->focus = store->clock + 1;
    store->clock += MOST_IN_FOCUS;
    for (size_t i = 0; i < count; i++)
        columns[i]->priority = store->clock - i;
    for (size_t i = 0; i < count; i++)
        make_flat(columns[i], columns[i]->priority);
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

struct gd_column *gd_column_new_small(struct gd_store *store, uint64_t count, uint32_t largest)
{
    struct gd_column *column = gd_column_new(store, largest > UINT16_MAX ? count : (count + 1) / 2);
    column->is_narrow = largest <= UINT16_MAX;
    return column;
}

uint32_t gd_read_small(struct gd_column *column, uint64_t index)
{
    return column->is_narrow ? (uint16_t)(gd_get(column, index / 2) >> index % 2 * 16)
                             : gd_get(column, index);
}

static void widen(struct gd_column *column)
{
    uint64_t count = 2 * column->length;
    while (column->length < count)
        gd_push(column, 0);
    while (count--)
        gd_set(column, count, gd_read_small(column, count));
    column->is_narrow = false;
    column->flat_halves = 0;
}

void gd_write_small(struct gd_column *column, uint64_t index, uint32_t value)
{
    if (column->is_narrow && value > UINT16_MAX)
        widen(column);
    uint32_t *word = gd_at(column, index >> column->is_narrow), shift = index % 2 * 16;
    *word = column->is_narrow ? (*word & ~(UINT32_C(0xffff) << shift)) | value << shift : value;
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
