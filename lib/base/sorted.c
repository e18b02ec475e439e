#include "base/sorted.h"

#include "base/file.h"
#include "base/sort.h"

#include <glib.h>

#define RECORD sizeof(struct gd_triple)
#define PAGE_RECORDS 512

struct gd_sorted {
    struct gd_triple *buffer; /* The records from number `start` on. */
    uint64_t start;
    size_t length, capacity;
    size_t run_length;
    uint64_t count;
    struct gd_temp runs, merged;
};

/* One sorted run of the first file, as the merge reads it. */
struct run {
    struct gd_triple *window;
    size_t at, length, capacity;
    uint64_t next, end;
};

struct gd_sorted *gd_sorted_new(const char *tmpdir, uint64_t memory)
{
    struct gd_sorted *sorted = g_new0(struct gd_sorted, 1);
    /* The merge takes as much again. */
    sorted->run_length = MAX(memory / 2 / RECORD, PAGE_RECORDS);
    gd_temp_init(&sorted->runs, tmpdir);
    gd_temp_init(&sorted->merged, tmpdir);
    return sorted;
}

static bool is_less(const struct gd_triple *a, const struct gd_triple *b)
{
    if (a->key != b->key)
        return a->key < b->key;
    return a->first != b->first ? a->first < b->first : a->second < b->second;
}

static void resize(struct gd_sorted *sorted, size_t capacity)
{
    sorted->buffer = g_renew(struct gd_triple, sorted->buffer, capacity);
    sorted->capacity = capacity;
}

static struct ghcdebug_error *flush(struct gd_sorted *sorted, struct gd_temp *file)
{
    GD_TRY(gd_temp_write(file, sorted->start * RECORD, sorted->buffer, sorted->length * RECORD));
    sorted->start += sorted->length;
    sorted->length = 0;
    return NULL;
}

struct ghcdebug_error *gd_sorted_add(struct gd_sorted *sorted, struct gd_triple record)
{
    if (sorted->length == sorted->run_length) {
        gd_sort_triples((uint64_t *)sorted->buffer, sorted->length);
        GD_TRY(flush(sorted, &sorted->runs));
    }
    if (sorted->length == sorted->capacity)
        resize(sorted, MIN(2 * sorted->capacity + PAGE_RECORDS, sorted->run_length));
    sorted->buffer[sorted->length++] = record;
    sorted->count++;
    return NULL;
}

static struct ghcdebug_error *refill(struct gd_sorted *sorted, struct run *run)
{
    run->at = 0;
    run->length = MIN(run->capacity, run->end - run->next);
    GD_TRY(gd_temp_read(&sorted->runs, run->next * RECORD, run->window, run->length * RECORD));
    run->next += run->length;
    return NULL;
}

static bool precedes(const struct run *a, const struct run *b)
{
    return is_less(&a->window[a->at], &b->window[b->at]);
}

/* Restores the order of a binary heap of runs below `at`. */
static void sift(struct run *runs, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&runs[child + 1], &runs[child]);
        if (!precedes(&runs[child], &runs[at]))
            break;
        struct run parent = runs[at];
        runs[at] = runs[child];
        runs[child] = parent;
    }
}

static struct ghcdebug_error *merge(struct gd_sorted *sorted, struct run *runs, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        GD_TRY(refill(sorted, &runs[i]));
        sift(runs, count, i);
    }
    while (count) {
        sorted->buffer[sorted->length++] = runs->window[runs->at++];
        if (sorted->length == sorted->capacity)
            GD_TRY(flush(sorted, &sorted->merged));
        if (runs->at == runs->length && runs->next == runs->end)
            runs[0] = runs[--count];
        else if (runs->at == runs->length)
            GD_TRY(refill(sorted, runs));
        sift(runs, count, 0);
    }
    return flush(sorted, &sorted->merged);
}

struct ghcdebug_error *gd_sorted_finish(struct gd_sorted *sorted)
{
    gd_sort_triples((uint64_t *)sorted->buffer, sorted->length);
    if (sorted->start == 0) {
        resize(sorted, sorted->length);
        return NULL;
    }
    GD_TRY(flush(sorted, &sorted->runs));
    sorted->start = 0;
    size_t count = (sorted->count + sorted->run_length - 1) / sorted->run_length;
    size_t each = MAX(sorted->run_length / count, 16);
    struct gd_triple *windows = g_new(struct gd_triple, count * each);
    struct run *runs = g_new(struct run, count);
    for (size_t i = 0; i < count; i++)
        runs[i] = (struct run){.window = windows + i * each,
                               .capacity = each,
                               .next = i * sorted->run_length,
                               .end = MIN((i + 1) * sorted->run_length, sorted->count)};
    struct ghcdebug_error *err = merge(sorted, runs, count);
    g_free(runs);
    g_free(windows);
    resize(sorted, PAGE_RECORDS);
    gd_temp_deinit(&sorted->runs);
    gd_temp_init(&sorted->runs, sorted->merged.folder);
    return err;
}

uint64_t gd_sorted_count(const struct gd_sorted *sorted)
{
    return sorted->count;
}

uint64_t gd_sorted_memory(const struct gd_sorted *sorted)
{
    return sorted->capacity * RECORD;
}

struct ghcdebug_error *gd_sorted_get(struct gd_sorted *sorted, uint64_t index,
                                     struct gd_triple *out)
{
    if (index - sorted->start >= sorted->length) {
        sorted->start = index - index % PAGE_RECORDS;
        sorted->length = 0;
        GD_TRY(gd_temp_read(&sorted->merged, sorted->start * RECORD, sorted->buffer,
                            PAGE_RECORDS * RECORD));
        sorted->length = PAGE_RECORDS;
    }
    *out = sorted->buffer[index - sorted->start];
    return NULL;
}

struct ghcdebug_error *gd_sorted_rank(struct gd_sorted *sorted, uint64_t key, uint64_t *out)
{
    uint64_t low = 0, high = sorted->count;
    /* Keys often come in order, and then the page in hand saves reading a dozen others. */
    if (sorted->length && sorted->start < sorted->count) {
        uint64_t last = MIN(sorted->length, sorted->count - sorted->start) - 1;
        if (sorted->buffer[0].key <= key && key < sorted->buffer[last].key) {
            low = sorted->start;
            high = low + last;
        }
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct gd_triple record;
        GD_TRY(gd_sorted_get(sorted, middle, &record));
        if (record.key <= key)
            low = middle + 1;
        else
            high = middle;
    }
    *out = low;
    return NULL;
}

void gd_sorted_free(struct gd_sorted *sorted)
{
    if (!sorted)
        return;
    gd_temp_deinit(&sorted->runs);
    gd_temp_deinit(&sorted->merged);
    g_free(sorted->buffer);
    g_free(sorted);
}
