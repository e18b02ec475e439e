#include "base/sorted.h"

#include "base/file.h"
#include "base/sort.h"

#include <glib.h>

#define RECORD sizeof(struct gd_triple)
#define PAGE_RECORDS 256

/* One sorted run of the first file, as the merge reads it. */
struct run {
    struct gd_triple *window, *at, *window_end;
    uint64_t next, end;
};

/* A tournament between the runs. Each match keeps its loser, and place 0 the winner of all. */
struct player {
    uint64_t key; /* The first word of its next record, or the largest if it has none. */
    struct run *run;
};

struct gd_sorted {
    struct gd_triple *buffer; /* The records from number `start` on. */
    uint64_t start;
    size_t length, capacity;
    size_t run_length;
    uint64_t count;
    struct gd_temp runs, merged;
    uint64_t *first_keys; /* Of each page of `merged`, or NULL if all is in `buffer`. */
    /* During the merge. */
    struct gd_triple *windows;
    struct run *run_list;
    struct player *matches;
    size_t run_count, window_length;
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
    size_t length = MIN(sorted->window_length, run->end - run->next);
    GD_TRY(gd_temp_read(&sorted->runs, run->next * RECORD, run->window, length * RECORD));
    run->at = length ? run->window : NULL;
    run->window_end = run->window + length;
    run->next += length;
    return NULL;
}

static inline bool beats(struct player a, struct player b)
{
    if (__builtin_expect(a.key != b.key, 1))
        return a.key < b.key;
    return a.run->at && (!b.run->at || is_less(a.run->at, b.run->at));
}

/* Plays a run's next record up to the top, or to the first match that still lacks a player. */
static inline void play(struct gd_sorted *sorted, struct run *run)
{
    struct player player = {run->at ? run->at->key : UINT64_MAX, run}, *matches = sorted->matches;
    size_t at = (sorted->run_count + (size_t)(run - sorted->run_list)) / 2;
    for (; at && matches[at].run; at /= 2) {
        /* They swap by a mask, since a branch would be mispredicted half of the time. */
        struct player other = matches[at];
        uint64_t mask = -(uint64_t)beats(other, player), keys = (player.key ^ other.key) & mask;
        ptrdiff_t step = (other.run - player.run) & (ptrdiff_t)mask;
        matches[at] = (struct player){other.key ^ keys, other.run - step};
        player = (struct player){player.key ^ keys, player.run + step};
    }
    matches[at] = player;
}

/* Moves the buffer on to the next records of the merge. */
static struct ghcdebug_error *merge_more(struct gd_sorted *sorted)
{
    sorted->start += sorted->length;
    size_t length = MIN(sorted->capacity, sorted->count - sorted->start);
    for (sorted->length = 0; sorted->length < length;) {
        struct run *run = sorted->matches[0].run;
        sorted->buffer[sorted->length++] = *run->at++;
        if (run->at == run->window_end)
            GD_TRY(refill(sorted, run));
        play(sorted, run);
    }
    return NULL;
}

static void end_merge(struct gd_sorted *sorted)
{
    g_clear_pointer(&sorted->windows, g_free);
    g_clear_pointer(&sorted->run_list, g_free);
    g_clear_pointer(&sorted->matches, g_free);
    gd_temp_deinit(&sorted->runs);
}

struct ghcdebug_error *gd_sorted_finish_for_one_pass(struct gd_sorted *sorted)
{
    gd_sort_triples((uint64_t *)sorted->buffer, sorted->length);
    if (sorted->start == 0) {
        resize(sorted, sorted->length);
        return NULL;
    }
    GD_TRY(flush(sorted, &sorted->runs));
    sorted->start = 0;
    resize(sorted, PAGE_RECORDS);
    size_t count = sorted->run_count = (sorted->count - 1) / sorted->run_length + 1;
    sorted->window_length = MAX(sorted->run_length / count, 16);
    sorted->windows = g_new(struct gd_triple, count * sorted->window_length);
    sorted->run_list = g_new(struct run, count);
    sorted->matches = g_new0(struct player, count);
    for (size_t i = 0; i < count; i++) {
        sorted->run_list[i] = (struct run){.window = sorted->windows + i * sorted->window_length,
                                           .next = i * sorted->run_length,
                                           .end = MIN((i + 1) * sorted->run_length, sorted->count)};
        GD_TRY(refill(sorted, &sorted->run_list[i]));
        play(sorted, &sorted->run_list[i]);
    }
    return NULL;
}

struct ghcdebug_error *gd_sorted_finish(struct gd_sorted *sorted)
{
    GD_TRY(gd_sorted_finish_for_one_pass(sorted));
    if (sorted->matches)
        sorted->first_keys = g_new(uint64_t, sorted->count / PAGE_RECORDS + 1);
    while (sorted->matches && sorted->start < sorted->count) {
        GD_TRY(merge_more(sorted));
        sorted->first_keys[sorted->start / PAGE_RECORDS] = sorted->buffer->key;
        GD_TRY(flush(sorted, &sorted->merged));
    }
    end_merge(sorted);
    return NULL;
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
    if (index - sorted->start >= sorted->length && sorted->matches) {
        GD_TRY(merge_more(sorted));
    } else if (index - sorted->start >= sorted->length) {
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
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct gd_triple record;
        /* No page is read until the search has come down to one. */
        if (sorted->first_keys && (high - 1) / PAGE_RECORDS * PAGE_RECORDS >= low) {
            middle = MAX(middle, low + PAGE_RECORDS - 1) / PAGE_RECORDS * PAGE_RECORDS;
            record.key = sorted->first_keys[middle / PAGE_RECORDS];
        } else {
            GD_TRY(gd_sorted_get(sorted, middle, &record));
        }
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
    end_merge(sorted);
    gd_temp_deinit(&sorted->merged);
    g_free(sorted->buffer);
    g_free(sorted->first_keys);
    g_free(sorted);
}
