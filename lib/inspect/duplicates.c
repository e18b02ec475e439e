#include "inspect/copies.h"
#include "inspect/with_graph.h"

#include <ghcdebug/show.h>

struct ghcdebug_duplicates {
    struct ghcdebug_duplicates_overview summary;
    GArray *entries;
    GStringChunk *texts;
};

struct search {
    struct gd_copies copies;
    struct ghcdebug_duplicates *result;
    uint64_t top;
    struct ghcdebug_duplicate last; /* Of the top, once that is full. */
};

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

static void add_entry(struct search *search, struct gd_triple first, uint64_t count)
{
    struct ghcdebug_duplicates *result = search->result;
    struct ghcdebug_duplicate entry = {
        .count = count, .size = first.first & GD_COPY_SIZE_MASK, .address = first.second};
    entry.wasted = (count - 1) * entry.size;
    result->summary.values++;
    result->summary.wasted += entry.wasted;
    if (compare_entries(&entry, &search->last) > 0)
        return;
    g_array_append_val(result->entries, entry);
    if (result->entries->len > 2 * search->top) {
        trim(search);
        search->last = g_array_index(result->entries, struct ghcdebug_duplicate, search->top - 1);
    }
}

static struct ghcdebug_error *count_copies(struct search *search)
{
    uint64_t total = gd_sorted_count(search->copies.values), copies = 0;
    struct gd_triple first = {0};
    for (uint64_t i = 0; i <= total; i++, copies++) {
        struct gd_triple next = {0};
        GD_TRY(gd_copies_pace(&search->copies, "comparing", i, search->copies.values));
        if (i < total)
            GD_TRY(gd_sorted_get(search->copies.values, i, &next));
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

static struct ghcdebug_error *find_kind(const struct gd_term *term, const char **out)
{
    struct gd_term rest;
    struct gd_slice slice;
    uint32_t character;
    bool is_string;
    GD_TRY(gd_term_char_cell(term, &is_string, &character, &rest));
    GD_TRY(gd_term_slice(term, &slice));
    if (slice.encoding == GD_BYTES)
        *out = "bytes";
    else
        *out = is_string || slice.encoding ? "string" : "value";
    return NULL;
}

static struct ghcdebug_error *describe_entry(struct search *search,
                                             struct ghcdebug_duplicate *entry)
{
    struct ghcdebug_reader *reader = search->copies.reader;
    struct ghcdebug_show_opts opts = {.size = sizeof opts, .width = 8, .length = 100};
    struct gd_term term;
    g_autofree char *value = NULL;
    GD_TRY(gd_term_read(reader, entry->address, &term));
    GD_TRY(find_kind(&term, &entry->kind));
    entry->key = g_string_chunk_insert_const(search->result->texts, term.closure.info->key);
    GD_TRY(gd_unless_local(ghcdebug_show(reader, entry->address, &opts, &value)));
    entry->value = g_string_chunk_insert(search->result->texts, value ? value : "<unreadable>");
    return NULL;
}

static struct ghcdebug_error *run_search(struct search *search, struct ghcdebug_graph *graph)
{
    struct ghcdebug_duplicates *result = search->result;
    GD_TRY(gd_copies_gather(&search->copies, graph));
    result->summary = search->copies.summary;
    GD_TRY(count_copies(search));
    for (size_t i = 0; i < result->entries->len; i++)
        GD_TRY(
            describe_entry(search, &g_array_index(result->entries, struct ghcdebug_duplicate, i)));
    return NULL;
}

struct ghcdebug_error *gd_heap_duplicates(struct ghcdebug_heap *heap, struct ghcdebug_graph *graph,
                                          struct gd_column *large,
                                          const struct ghcdebug_duplicates_opts *opts,
                                          struct ghcdebug_duplicates **out)
{
    struct ghcdebug_duplicates_opts ours;
    GD_TRY(gd_copy_opts(&ours, sizeof ours, opts));
    if (ours.top > GHCDEBUG_MAX_DUPLICATES_TOP)
        return gd_error(GHCDEBUG_ERR_USAGE, "`top` is at most %d", GHCDEBUG_MAX_DUPLICATES_TOP);
    GD_TRY(gd_need_payloads(heap, "compared"));
    struct ghcdebug_duplicates *result = g_new0(struct ghcdebug_duplicates, 1);
    result->entries = g_array_new(FALSE, FALSE, sizeof(struct ghcdebug_duplicate));
    result->texts = g_string_chunk_new(4096);
    struct search search = {.result = result, .top = ours.top ? ours.top : 20};
    gd_copies_init(&search.copies, heap);
    search.copies.large = large;
    struct ghcdebug_error *err = run_search(&search, graph);
    gd_copies_clear(&search.copies);
    if (err)
        ghcdebug_duplicates_free(result);
    else
        *out = result;
    return err;
}

struct ghcdebug_error *ghcdebug_heap_duplicates(struct ghcdebug_heap *heap,
                                                const struct ghcdebug_duplicates_opts *opts,
                                                struct ghcdebug_duplicates **out)
{
    return gd_heap_duplicates(heap, NULL, NULL, opts, out);
}

const struct ghcdebug_duplicates_overview *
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
