#include "haskell/name_match.h"
#include "heap/heap.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/show.h>
#include <ghcdebug/walk.h>
#include <glib.h>

enum verdict {
    UNSEEN,
    MATCHES,
    DIFFERS
};

struct example {
    uint64_t address, size;
};

struct search {
    const char *pattern;
    GByteArray *verdicts; /* By the index of a record. */
    GArray *best;         /* Best first, once trimmed. */
    size_t capacity;
};

static struct ghcdebug_error *judge(struct search *search, struct ghcdebug_heap *heap,
                                    const struct ghcdebug_info *info)
{
    g_autofree char *description = NULL;
    GD_TRY(ghcdebug_describe_info(heap, info, &description));
    g_autofree char *valid = g_utf8_make_valid(description, -1);
    bool matches = gd_name_matches(search->pattern, info->key) ||
                   g_pattern_match_simple(search->pattern, valid);
    search->verdicts->data[info->index] = matches ? MATCHES : DIFFERS;
    return NULL;
}

static int compare(const void *left, const void *right)
{
    const struct example *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static void trim(struct search *search)
{
    g_array_sort(search->best, compare);
    g_array_set_size(search->best, MIN(search->best->len, search->capacity));
}

static struct ghcdebug_error *consider(void *context, const struct ghcdebug_visit *visit)
{
    struct search *search = context;
    const struct ghcdebug_info *info = visit->closure.info;
    while (search->verdicts->len <= info->index)
        g_byte_array_append(search->verdicts, &(uint8_t){UNSEEN}, 1);
    if (search->verdicts->data[info->index] == UNSEEN)
        GD_TRY(judge(search, ghcdebug_reader_heap(visit->reader), info));
    if (search->verdicts->data[info->index] != MATCHES)
        return NULL;
    struct example example = {visit->closure.address, visit->closure.size};
    g_array_append_val(search->best, example);
    if (search->best->len / 2 > search->capacity)
        trim(search);
    return NULL;
}

struct ghcdebug_error *ghcdebug_heap_examples(struct ghcdebug_heap *heap, const char *pattern,
                                              uint64_t *addresses, size_t capacity, size_t *count)
{
    g_autofree char *valid = g_utf8_make_valid(pattern, -1);
    g_autoptr(GByteArray) verdicts = g_byte_array_new();
    g_autoptr(GArray) best = g_array_new(FALSE, FALSE, sizeof(struct example));
    struct search search = {valid, verdicts, best, capacity};
    struct ghcdebug_error *err = ghcdebug_walk(heap, NULL, consider, &search);
    if (gd_error_is_local(err))
        gd_notice(gd_heap_env(heap), "part of the heap was not searched: %s",
                  ghcdebug_error_message(err));
    GD_TRY(gd_unless_local(err));
    trim(&search);
    for (size_t i = 0; i < best->len; i++)
        addresses[i] = g_array_index(best, struct example, i).address;
    *count = best->len;
    return NULL;
}
