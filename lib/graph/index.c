/* The column holds the addresses of the static closures, and then each window in whichever form is
 * smaller: the sorted word offsets of its closures, or for every 64 words the next node and a
 * bitmap. That is at most 4 bytes per closure, and less than 1 in a dense heap. */
#include "graph/graph.h"
#include "heap/reader.h"

#define GROUP_WORDS 3
#define BITMAP_WORDS (GD_LIVE_WORDS * GROUP_WORDS)
#define NEAR_GROUPS 4

struct window {
    uint64_t start; /* In the column. */
    uint32_t first; /* Node. */
    uint32_t count;
};

struct gd_index {
    struct ghcdebug_heap *heap;
    struct gd_column *column;
    struct window *windows;
    uint32_t window_count;
    uint32_t static_count;
    uint32_t end;
    /* Where the last lookups were, as the next are likely to be near. */
    uint32_t address_window;
    uint32_t next_node;            /* The one after the last whose address was asked for. */
    uint64_t next_base, next_bits; /* What is left of that one's part of a bitmap. */
    struct gd_finder finder;
};

static bool note_edge(void *context, const struct ghcdebug_edge *edge)
{
    (void)edge;
    *(bool *)context = true;
    return false;
}

static struct ghcdebug_error *add_static(struct gd_index *index, uint64_t address)
{
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(index->heap);
    struct ghcdebug_closure closure;
    bool has_edges = false;
    struct ghcdebug_error *err = ghcdebug_read_closure(reader, address, &closure);
    if (!err)
        err = ghcdebug_closure_edges(reader, &closure, note_edge, &has_edges);
    GD_TRY(gd_unless_local(err));
    if (has_edges) {
        gd_push64(index->column, address);
        index->static_count++;
    }
    return NULL;
}

static struct ghcdebug_error *add_window(struct gd_index *index, struct window *window,
                                         const uint64_t *bits)
{
    *window = (struct window){.start = index->column->length, .first = index->end};
    for (size_t i = 0; i < GD_LIVE_WORDS; i++)
        window->count += gd_count_bits(bits[i]);
    if (window->count > GD_MOST_NODES - index->end)
        return gd_error(GHCDEBUG_ERR_LIMIT, "the heap has over 2 billion closures, which is too "
                                            "many for a graph; a census still works");
    for (uint32_t i = 0; i < GD_LIVE_WORDS; i++) {
        if (window->count >= BITMAP_WORDS) {
            gd_push(index->column, index->end);
            gd_push64(index->column, bits[i]);
        } else {
            for (uint64_t rest = bits[i]; rest; rest &= rest - 1)
                gd_push(index->column, i * 64 + __builtin_ctzll(rest));
        }
        index->end += gd_count_bits(bits[i]);
    }
    return NULL;
}

static struct ghcdebug_error *fill(struct gd_index *index, struct gd_live *live)
{
    const struct gd_env *env = gd_heap_env(index->heap);
    size_t static_count;
    const uint64_t *statics = gd_live_statics(live, &static_count);
    for (size_t i = 0; i < static_count; i++)
        GD_TRY(add_static(index, statics[i]));
    index->end = 1 + index->static_count;

    uint64_t bits[GD_LIVE_WORDS];
    for (uint32_t i = 0; i < index->window_count; i++) {
        GD_TRY(gd_check_cancel(env));
        GD_TRY(gd_live_window(live, i, bits));
        GD_TRY(add_window(index, &index->windows[i], bits));
    }
    return gd_store_error(index->column->store);
}

static struct gd_index *begin_index(struct ghcdebug_heap *heap, struct gd_column *column)
{
    struct gd_index *index = g_new0(struct gd_index, 1);
    index->heap = heap;
    index->column = column;
    index->finder.index = index;
    index->finder.reader = ghcdebug_heap_reader(heap);
    index->window_count = gd_heap_window_count(heap);
    index->windows = g_new0(struct window, index->window_count);
    GD_FOCUS(column);
    return index;
}

struct ghcdebug_error *gd_index_new(struct ghcdebug_heap *heap, struct gd_live *live,
                                    struct gd_store *store, struct gd_index **out)
{
    struct gd_index *index = begin_index(heap, gd_column_new(store, 0));
    struct ghcdebug_error *err = fill(index, live);
    if (err)
        gd_index_free(index);
    else
        *out = index;
    return err;
}

struct gd_column *gd_index_counts(const struct gd_index *index)
{
    struct gd_column *counts = gd_column_new(index->column->store, 0);
    gd_push(counts, index->static_count);
    for (uint32_t i = 0; i < index->window_count; i++)
        gd_push(counts, index->windows[i].count);
    return counts;
}

/* Whether a lookup can only give one of the window's own nodes. */
static bool is_sound(const struct gd_index *index, const struct window *window)
{
    if (window->count < BITMAP_WORDS)
        return true;
    uint32_t node = window->first;
    for (uint64_t at = window->start; at < window->start + BITMAP_WORDS; at += GROUP_WORDS) {
        if (gd_get(index->column, at) != node)
            return false;
        node += gd_count_bits(gd_get64(index->column, at + 1));
    }
    return node - window->first == window->count;
}

struct gd_index *gd_index_restore(struct ghcdebug_heap *heap, struct gd_column *counts,
                                  struct gd_column *column)
{
    struct gd_index *index = begin_index(heap, column);
    index->static_count = gd_get(counts, 0);
    uint64_t end = 1 + (uint64_t)index->static_count, start = 2 * (end - 1);
    bool sound = true;
    for (uint32_t i = 0; sound && i < index->window_count; i++) {
        struct window *window = &index->windows[i];
        *window = (struct window){start, (uint32_t)end, gd_get(counts, i + 1)};
        start += MIN(window->count, BITMAP_WORDS);
        end += window->count;
        sound = start <= column->length && is_sound(index, window);
    }
    index->end = (uint32_t)end;
    if (sound && start == column->length && end <= GD_MOST_NODES)
        return index;
    gd_index_free(index);
    return NULL;
}

void gd_index_free(struct gd_index *index)
{
    if (!index)
        return;
    gd_column_clear(&index->column);
    g_free(index->windows);
    g_free(index);
}

uint32_t gd_index_end(const struct gd_index *index)
{
    return index->end;
}

struct gd_column *gd_index_column(const struct gd_index *index)
{
    return index->column;
}

static uint32_t search_statics(const struct gd_index *index, uint64_t address)
{
    uint64_t low = 0, high = index->static_count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        uint64_t there = gd_get64(index->column, 2 * middle);
        if (there == address)
            return (uint32_t)middle + 1;
        if (there < address)
            low = middle + 1;
        else
            high = middle;
    }
    return GD_NO_NODE;
}

static uint32_t static_node(struct gd_finder *finder, uint64_t address)
{
    size_t place = address / GD_WORD % GD_REMEMBERED_STATICS;
    if (finder->statics[place].address != address) {
        finder->statics[place].address = address;
        finder->statics[place].node = search_statics(finder->index, address);
    }
    return finder->statics[place].node;
}

static inline uint32_t node_at(struct gd_finder *finder, uint64_t address)
{
    const struct gd_index *index = finder->index;
    uint32_t number = gd_blocks_window(&index->heap->blocks, address);
    if (number == GD_NO_WINDOW)
        return static_node(finder, address);
    const struct window *window = &index->windows[number];
    uint32_t word = (uint32_t)(address % GD_MEGABLOCK / GD_WORD);
    if (window->count < BITMAP_WORDS) {
        uint64_t rank = gd_column_rank(index->column, window->start, 1, window->count, word);
        bool found = rank && gd_get(index->column, window->start + rank - 1) == word;
        return found ? window->first + (uint32_t)rank - 1 : GD_NO_NODE;
    }
    uint64_t group = window->start + word / 64 * GROUP_WORDS;
    uint64_t bits = gd_get64(index->column, group + 1), bit = UINT64_C(1) << word % 64;
    if (!(bits & bit))
        return GD_NO_NODE;
    return gd_get(index->column, group) + gd_count_bits(bits & (bit - 1));
}

static uint32_t compact_node(struct gd_finder *finder, uint64_t address)
{
    uint64_t region;
    struct ghcdebug_error *err = gd_read_compact_owner(finder->reader, address, &region);
    uint32_t node = err ? GD_NO_NODE : node_at(finder, region);
    ghcdebug_error_free(err); /* The walk has counted it among what it missed. */
    return node;
}

uint32_t gd_finder_node(struct gd_finder *finder, uint64_t address)
{
    uint32_t node = node_at(finder, address);
    if (node || gd_blocks_window(&finder->index->heap->blocks, address) == GD_NO_WINDOW)
        return node;
    return compact_node(finder, address);
}

uint32_t gd_index_node(struct gd_index *index, uint64_t address)
{
    return gd_finder_node(&index->finder, address);
}

uint32_t gd_index_first(const struct gd_index *index, uint32_t window)
{
    return window < index->window_count ? index->windows[window].first : index->end;
}

uint32_t gd_index_words(const struct gd_index *index, uint32_t number, uint32_t *words)
{
    struct window window = index->windows[number];
    for (uint32_t i = 0; window.count < BITMAP_WORDS && i < window.count; i++)
        words[i] = gd_get(index->column, window.start + i) % (GD_MEGABLOCK / GD_WORD);
    for (uint32_t group = 0; window.count >= BITMAP_WORDS && group < GD_LIVE_WORDS; group++)
        for (uint64_t bits = gd_get64(index->column, window.start + group * GROUP_WORDS + 1); bits;
             bits &= bits - 1)
            *words++ = group * 64 + __builtin_ctzll(bits);
    return window.count;
}

static const struct window *window_holding(struct gd_index *index, uint32_t node)
{
    const struct window *recent = &index->windows[index->address_window];
    if (node - recent->first < recent->count)
        return recent;
    uint32_t low = 0, high = index->window_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        if (index->windows[middle].first <= node)
            low = middle;
        else
            high = middle;
    }
    index->address_window = low;
    return &index->windows[low];
}

/* The group of the last lookup and the next few are tried first. */
static uint64_t group_holding(struct gd_index *index, const struct window *window, uint32_t node)
{
    uint64_t group = index->next_base % GD_MEGABLOCK / GD_WORD / 64;
    if (gd_get(index->column, window->start + group * GROUP_WORDS) <= node)
        for (uint64_t end = MIN(group + NEAR_GROUPS, GD_LIVE_WORDS - 1); group < end; group++)
            if (gd_get(index->column, window->start + (group + 1) * GROUP_WORDS) > node)
                return group;
    return gd_column_rank(index->column, window->start + GROUP_WORDS, GROUP_WORDS,
                          GD_LIVE_WORDS - 1, node);
}

static uint64_t take_next(struct gd_index *index)
{
    uint64_t word = index->next_bits ? __builtin_ctzll(index->next_bits) : 0;
    index->next_bits &= index->next_bits - 1;
    index->next_node++;
    return index->next_base + word * GD_WORD;
}

uint64_t gd_index_address(struct gd_index *index, uint32_t node)
{
    if (node == index->next_node && index->next_bits)
        return take_next(index);
    if (node == GD_NO_NODE)
        return 0;
    if (node <= index->static_count)
        return gd_get64(index->column, 2 * (uint64_t)(node - 1));
    const struct window *window = window_holding(index, node);
    uint64_t base = gd_heap_window_address(index->heap, index->address_window);
    if (window->count < BITMAP_WORDS)
        return base + gd_get(index->column, window->start + node - window->first) * GD_WORD;

    uint64_t group = group_holding(index, window, node);
    index->next_base = base + group * 64 * GD_WORD;
    index->next_node = gd_get(index->column, window->start + group * GROUP_WORDS);
    index->next_bits = gd_get64(index->column, window->start + group * GROUP_WORDS + 1);
    while (index->next_node < node && index->next_bits)
        take_next(index);
    return take_next(index);
}
