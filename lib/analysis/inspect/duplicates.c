/* Each candidate becomes a record of its fingerprint, size and address. Sorting brings the equal
 * ones together. A closure's bytes count in one record only, so the wasted bytes add up. */
#include "analysis/inspect/fingerprint.h"
#include "source/symbols/sorted.h"
#include "walk/walk.h"

#include <ghcdebug/duplicates.h>
#include <ghcdebug/show.h>

#define MOST_TOP 10000
#define SIZE_BITS 40
#define SIZE_MASK ((UINT64_C(1) << SIZE_BITS) - 1)
#define MEETING_BITS 17

/* Every cell of a String is marked as a cell, and once more for each cell whose tail it is. A
 * String starts at a cell that is the tail of none, or of several. */
enum mark {
    CELL = 1,
    TAIL = 2
};

struct ghcdebug_duplicates {
    struct ghcdebug_duplicates_summary summary;
    GArray *entries;
    GStringChunk *texts;
};

struct search {
    struct ghcdebug_heap *heap;
    const struct gd_env *env;
    struct ghcdebug_duplicates *result;
    uint64_t top;
    GArray *keys;
    uint64_t
        *meeting; /* Marked addresses that wait to cancel out. Most do, and are never sorted. */
    struct gd_sorted *marks, *starts, *shared, *values;
};

static struct ghcdebug_error *add_value(struct search *search, struct gd_fingerprint print,
                                        uint64_t size, uint64_t address)
{
    uint64_t rest = (print.high & ~SIZE_MASK) | MIN(size, SIZE_MASK);
    return gd_sorted_add(search->values, (struct gd_record){print.low, rest, address});
}

static struct ghcdebug_error *keep_mark(struct search *search, uint64_t marked)
{
    struct gd_record record = {gd_untag(marked), marked & GD_TAG_MASK, 0};
    return marked ? gd_sorted_add(search->marks, record) : NULL;
}

static struct ghcdebug_error *mark(struct search *search, uint64_t address, enum mark kind)
{
    uint64_t *slot = &search->meeting[address / GD_WORD % (1U << MEETING_BITS)], waiting = *slot;
    bool cancels = waiting == (address | (CELL + TAIL - kind));
    *slot = cancels ? 0 : address | kind;
    return cancels ? NULL : keep_mark(search, waiting);
}

/* As gd_read_char_cell, for a cell in the heap. */
static struct ghcdebug_error *read_cell(struct ghcdebug_reader *reader,
                                        const struct ghcdebug_closure *cell, bool *is_char,
                                        uint32_t *character, struct ghcdebug_closure *rest)
{
    *is_char = false;
    if (cell->flags & GHCDEBUG_CLOSURE_STATIC)
        return NULL;
    return gd_read_char_cell(reader, cell, is_char, character, rest);
}

static struct ghcdebug_error *on_closure(void *context, const struct ghcdebug_visit *visit)
{
    struct search *search = context;
    const struct ghcdebug_closure *closure = &visit->closure;
    struct ghcdebug_closure rest, further;
    uint32_t character;
    bool counts;
    GD_TRY(read_cell(visit->reader, closure, &counts, &character, &rest));
    if (counts) {
        GD_TRY(mark(search, closure->address, CELL));
        GD_TRY(read_cell(visit->reader, &rest, &counts, &character, &further));
        return counts ? mark(search, rest.address, TAIL) : NULL;
    }
    struct gd_fingerprint print = {0};
    GD_TRY(gd_fingerprint_closure(visit->reader, search->keys, closure, &print, &counts));
    return counts ? add_value(search, print, closure->size, closure->address) : NULL;
}

static struct ghcdebug_error *pace(const struct search *search, const char *phase, uint64_t done,
                                   const struct gd_sorted *all)
{
    return done % 16384 ? NULL : gd_progress(search->env, phase, done, gd_sorted_count(all));
}

static struct ghcdebug_error *find_starts(struct search *search)
{
    for (size_t i = 0; i < 1U << MEETING_BITS; i++)
        GD_TRY(keep_mark(search, search->meeting[i]));
    GD_TRY(gd_sorted_finish(search->marks));
    uint64_t count = gd_sorted_count(search->marks);
    struct gd_record start = {0};
    int64_t tails = 0; /* Less one for the cell itself. */
    for (uint64_t i = 0; i <= count; i++) {
        struct gd_record next = {0};
        GD_TRY(pace(search, "finding strings", i, search->marks));
        if (i < count)
            GD_TRY(gd_sorted_get(search->marks, i, &next));
        if (next.key != start.key) {
            if (tails != 0)
                GD_TRY(gd_sorted_add(search->starts, start));
            if (tails > 0)
                GD_TRY(gd_sorted_add(search->shared, start));
            start.key = next.key;
            tails = 0;
        }
        tails += next.first == TAIL ? 1 : -1;
    }
    g_clear_pointer(&search->marks, gd_sorted_free);
    GD_TRY(gd_sorted_finish(search->starts));
    return gd_sorted_finish(search->shared);
}

static struct ghcdebug_error *is_shared(struct search *search, uint64_t address, bool *out)
{
    uint64_t rank;
    struct gd_record record = {0};
    GD_TRY(gd_sorted_rank(search->shared, address, &rank));
    if (rank)
        GD_TRY(gd_sorted_get(search->shared, rank - 1, &record));
    *out = record.key == address;
    return NULL;
}

/* A String ends where it joins another, which also ends a cycle. The bound on its size is for a
 * damaged heap, in which the marks were missed. */
static struct ghcdebug_error *add_string(struct search *search, uint64_t address)
{
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(search->heap);
    struct ghcdebug_closure cell, rest;
    struct gd_fingerprint print = {0};
    uint64_t size = 0;
    GD_TRY(ghcdebug_read_closure(reader, address, &cell));
    for (bool joins = false; !joins && size <= search->result->summary.live; cell = rest) {
        bool is_char;
        uint32_t character;
        GD_TRY(read_cell(reader, &cell, &is_char, &character, &rest));
        if (!is_char)
            break;
        gd_fingerprint_add(&print, character);
        size += cell.size;
        GD_TRY(is_shared(search, rest.address, &joins));
    }
    gd_fingerprint_add(&print, cell.address);
    return add_value(search, print, size, address);
}

static struct ghcdebug_error *add_strings(struct search *search)
{
    GD_TRY(find_starts(search));
    for (uint64_t i = 0; i < gd_sorted_count(search->starts); i++) {
        struct gd_record start;
        GD_TRY(pace(search, "reading strings", i, search->starts));
        GD_TRY(gd_sorted_get(search->starts, i, &start));
        struct ghcdebug_error *err = add_string(search, start.key);
        if (err && !gd_error_is_local(err))
            return err;
        search->result->summary.complete &= !err;
        ghcdebug_error_free(err);
    }
    return NULL;
}

static int compare_entries(const void *left, const void *right)
{
    const struct ghcdebug_duplicate *a = left, *b = right;
    if (a->wasted != b->wasted)
        return a->wasted > b->wasted ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static void trim(struct search *search)
{
    GArray *entries = search->result->entries;
    g_array_sort(entries, compare_entries);
    g_array_set_size(entries, MIN(entries->len, search->top));
}

static void add_entry(struct search *search, struct gd_record first, uint64_t count)
{
    struct ghcdebug_duplicates *result = search->result;
    struct ghcdebug_duplicate entry = {
        .count = count, .size = first.first & SIZE_MASK, .address = first.second};
    entry.wasted = (count - 1) * entry.size;
    result->summary.values++;
    result->summary.wasted += entry.wasted;
    g_array_append_val(result->entries, entry);
    if (result->entries->len > 2 * search->top)
        trim(search);
}

static struct ghcdebug_error *count_copies(struct search *search)
{
    GD_TRY(gd_sorted_finish(search->values));
    uint64_t total = gd_sorted_count(search->values), copies = 0;
    struct gd_record first = {0};
    for (uint64_t i = 0; i <= total; i++, copies++) {
        struct gd_record next = {0};
        GD_TRY(pace(search, "comparing", i, search->values));
        if (i < total)
            GD_TRY(gd_sorted_get(search->values, i, &next));
        if (next.key == first.key && next.first == first.first)
            continue;
        if (copies > 1)
            add_entry(search, first, copies);
        first = next;
        copies = 0;
    }
    trim(search);
    return NULL;
}

static struct ghcdebug_error *describe_entry(struct search *search,
                                             struct ghcdebug_duplicate *entry)
{
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(search->heap);
    struct ghcdebug_show_opts opts = {.size = sizeof opts, .width = 8, .length = 100};
    struct ghcdebug_closure closure, rest;
    g_autofree char *value = NULL;
    uint32_t character;
    bool is_string;
    GD_TRY(ghcdebug_read_closure(reader, entry->address, &closure));
    GD_TRY(read_cell(reader, &closure, &is_string, &character, &rest));
    entry->kind = is_string                                  ? "string"
                  : closure.info->type == GHCDEBUG_ARR_WORDS ? "bytes"
                                                             : "value";
    entry->key = g_string_chunk_insert_const(search->result->texts, closure.info->key);
    struct ghcdebug_error *err = ghcdebug_show(reader, entry->address, &opts, &value);
    if (err && gd_error_is_local(err))
        g_clear_pointer(&err, ghcdebug_error_free);
    entry->value = g_string_chunk_insert(search->result->texts, value ? value : "<unreadable>");
    return err;
}

static struct ghcdebug_error *run_search(struct search *search)
{
    struct ghcdebug_duplicates *result = search->result;
    struct gd_walk_result walked;
    GD_TRY(gd_walk(search->heap, NULL, on_closure, search, &walked));
    for (uint32_t i = 0; i < walked.info_count; i++)
        result->summary.live += walked.by_info[i].size;
    result->summary.complete = !walked.missed;
    gd_walk_result_clear(&walked);
    GD_TRY(add_strings(search));
    GD_TRY(count_copies(search));
    for (size_t i = 0; i < result->entries->len; i++)
        GD_TRY(
            describe_entry(search, &g_array_index(result->entries, struct ghcdebug_duplicate, i)));
    return NULL;
}

struct ghcdebug_error *ghcdebug_heap_duplicates(struct ghcdebug_heap *heap,
                                                const struct ghcdebug_duplicates_opts *opts,
                                                struct ghcdebug_duplicates **out)
{
    struct ghcdebug_duplicates_opts ours;
    GD_TRY(gd_copy_opts(&ours, sizeof ours, opts));
    if (ours.top > MOST_TOP)
        return gd_error(GHCDEBUG_ERR_USAGE, "--top is at most %d", MOST_TOP);
    GD_TRY(gd_need_payloads(heap, "compared"));
    struct ghcdebug_duplicates *result = g_new0(struct ghcdebug_duplicates, 1);
    result->entries = g_array_new(FALSE, FALSE, sizeof(struct ghcdebug_duplicate));
    result->texts = g_string_chunk_new(4096);
    const struct gd_env *env = gd_heap_env(heap);
    uint64_t memory = env->memory_limit / 32;
    g_autoptr(GArray) keys = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    g_autofree uint64_t *meeting = g_new0(uint64_t, 1U << MEETING_BITS);
    struct search search = {.heap = heap,
                            .env = env,
                            .result = result,
                            .top = ours.top ? ours.top : 20,
                            .keys = keys,
                            .meeting = meeting,
                            .marks = gd_sorted_new(env->tmpdir, memory),
                            .starts = gd_sorted_new(env->tmpdir, memory),
                            .shared = gd_sorted_new(env->tmpdir, 2 * memory),
                            .values = gd_sorted_new(env->tmpdir, memory)};
    struct ghcdebug_error *err = run_search(&search);
    gd_sorted_free(search.marks);
    gd_sorted_free(search.starts);
    gd_sorted_free(search.shared);
    gd_sorted_free(search.values);
    if (err)
        ghcdebug_duplicates_free(result);
    else
        *out = result;
    return err;
}

const struct ghcdebug_duplicates_summary *
ghcdebug_duplicates_summary(const struct ghcdebug_duplicates *duplicates)
{
    return &duplicates->summary;
}

const struct ghcdebug_duplicate *
ghcdebug_duplicates_entry(const struct ghcdebug_duplicates *duplicates, size_t index)
{
    GArray *entries = duplicates->entries;
    return index < entries->len ? &g_array_index(entries, struct ghcdebug_duplicate, index) : NULL;
}

void ghcdebug_duplicates_free(struct ghcdebug_duplicates *duplicates)
{
    if (!duplicates)
        return;
    g_array_unref(duplicates->entries);
    g_string_chunk_free(duplicates->texts);
    g_free(duplicates);
}
