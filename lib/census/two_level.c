/* A census by key[child,child]. It counts by lists of keys, and joins them at the end.
 *
 * SRTs are not children. So that keys stay short, an array whose elements all have one key is
 * key[child: length], and any other closure with many children is key[a,b,...], with the first few
 * of its distinct children in alphabetical order. */
#include "base/cursor.h"
#include "base/memory.h"
#include "census/census.h"
#include "heap/reader.h"

#include <inttypes.h>

#define UNKNOWN_KEY "?"
#define MOST_LISTED 16
#define MOST_DISTINCT 4
#define MOST_SHORTCUT_CHILDREN 6
#define SHORTCUTS 4096
#define RECENT_KEYS 1024
#define RECENT_WORDS 4096
#define FAR_CHILDREN 32768
/* Stands for the header of anything in a pinned block, where the runtime puts only byte arrays. */
#define PINNED_WORD 3

/* Keys are interned, so equal keys are equal pointers. */
struct pattern {
    struct ghcdebug_stats stats;
    uint64_t hash;
    uint64_t repeats;
    uint32_t count; /* Of `keys`: the closure's own, and then its children's. */
    bool abridged;
    const char *keys[1 + MOST_LISTED];
};

/* A small closure's pattern by the raw words that decide it: its info pointer, and each child's,
 * or the child's tagged address if it is static. */
struct shortcut {
    uint64_t words[1 + MOST_SHORTCUT_CHILDREN];
    struct pattern *pattern;
};

struct partial {
    struct two_level *census;
    GHashTable *patterns;
    struct shortcut shortcuts[SHORTCUTS];
    struct {
        const struct ghcdebug_info *info;
        const char *key;
    } keys[RECENT_KEYS];
    struct {
        uint64_t word;
        const char *key;
    } decided[RECENT_WORDS];
    /* A child that is not at hand is often one that many closures share. */
    struct {
        uint64_t address, header;
    } far[FAR_CHILDREN];
};

struct two_level {
    GMutex lock;
    GStringChunk *keys;
    const char *pinned_key;
    struct partial *partials[GHCDEBUG_MAX_WORKERS];
};

static guint hash_pattern(gconstpointer pattern)
{
    return (guint)(((const struct pattern *)pattern)->hash >> 32);
}

static inline gboolean same_pattern(gconstpointer left, gconstpointer right)
{
    const struct pattern *a = left, *b = right;
    bool same = a->count == b->count && a->repeats == b->repeats && a->abridged == b->abridged;
    for (uint32_t i = 0; same && i < a->count; i++)
        same = a->keys[i] == b->keys[i];
    return same;
}

static inline const char *key_of(struct partial *partial, const struct ghcdebug_info *info)
{
    size_t line = info->index % RECENT_KEYS;
    if (partial->keys[line].info != info) {
        g_mutex_lock(&partial->census->lock);
        partial->keys[line].key = g_string_chunk_insert_const(partial->census->keys, info->key);
        g_mutex_unlock(&partial->census->lock);
        partial->keys[line].info = info;
    }
    return partial->keys[line].key;
}

static uint64_t far_word(struct partial *partial, struct ghcdebug_reader *reader, uint64_t child)
{
    const struct gd_blocks *blocks = &reader->heap->blocks;
    uint32_t window = gd_blocks_window(blocks, child);
    if (window == GD_NO_WINDOW ||
        !gd_bit(blocks->windows[window].in_use, gd_block_in_window(child)))
        return 0;
    if (gd_is_pinned(blocks, window, child))
        return PINNED_WORD;
    size_t line = gd_hash_pointer(child, FAR_CHILDREN);
    if (partial->far[line].address != child) {
        uint64_t header;
        if (!gd_succeeded(gd_read_word(&reader->access, child, &header)))
            return 0;
        partial->far[line].address = child;
        partial->far[line].header = header;
    }
    return partial->far[line].header;
}

/* The word that may decide a child's key, or 0 if it cannot be read. */
static inline uint64_t deciding_word(struct partial *partial, struct ghcdebug_reader *reader,
                                     uint64_t child)
{
    if (child - reader->heap->blocks.low >= reader->heap->blocks.span)
        return child | 1;
    const uint8_t *header = gd_reader_peek(reader, child, GD_WORD);
    return header ? gd_load64(header) : far_word(partial, reader, child);
}

static bool is_decided(const struct partial *partial, uint64_t word)
{
    return word && partial->decided[gd_hash_pointer(word, RECENT_WORDS)].word == word;
}

static struct ghcdebug_error *find_child_key(struct partial *partial,
                                             struct ghcdebug_reader *reader, uint64_t child,
                                             const char **key)
{
    uint64_t word = deciding_word(partial, reader, child);
    size_t line = gd_hash_pointer(word, RECENT_WORDS);
    *key = word == PINNED_WORD ? partial->census->pinned_key : partial->decided[line].key;
    if (is_decided(partial, word))
        return NULL;
    if (word != PINNED_WORD) {
        struct ghcdebug_closure value;
        struct ghcdebug_error *err = ghcdebug_read_value(reader, child, &value);
        /* The walk reports a child that cannot be decoded. Here it is just "?". */
        *key = err ? UNKNOWN_KEY : key_of(partial, value.info);
        /* An indirection's info pointer says nothing of its value, nor does a black hole's. */
        if (err || (word != (child | 1) &&
                    (value.address != child || value.info->type == GHCDEBUG_BLACKHOLE)))
            return gd_unless_local(err);
    }
    partial->decided[line].word = word;
    partial->decided[line].key = *key;
    return NULL;
}

struct survey {
    struct partial *partial;
    struct ghcdebug_reader *reader;
    struct pattern *pattern;
    uint64_t children;
    const char *distinct[MOST_DISTINCT + 1]; /* In order. */
    uint32_t distinct_count;
    struct ghcdebug_error *failure;
};

static void note_distinct(struct survey *survey, const char *key)
{
    const char **distinct = survey->distinct;
    uint32_t at = 0;
    for (uint32_t i = 0; i < survey->distinct_count; i++) {
        if (distinct[i] == key)
            return;
    }
    while (at < survey->distinct_count && strcmp(distinct[at], key) < 0)
        at++;
    memmove(distinct + at + 1, distinct + at, (survey->distinct_count - at) * sizeof *distinct);
    distinct[at] = key;
    survey->distinct_count = MIN(survey->distinct_count + 1, MOST_DISTINCT);
}

static bool survey_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct survey *survey = context;
    const char *key;
    /* A dead key and its value are not in a snapshot, so they would differ there. */
    if (edge->kind == GHCDEBUG_EDGE_SRT || edge->kind == GHCDEBUG_EDGE_WEAK_KEY ||
        edge->kind == GHCDEBUG_EDGE_WEAK_VALUE)
        return true;
    survey->failure = find_child_key(survey->partial, survey->reader, edge->target, &key);
    if (survey->failure)
        return false;
    if (survey->children++ < MOST_LISTED)
        survey->pattern->keys[survey->pattern->count++] = key;
    note_distinct(survey, key);
    return true;
}

static struct ghcdebug_error *survey_children(struct partial *partial,
                                              const struct ghcdebug_visit *visit,
                                              struct pattern *pattern)
{
    struct survey survey = {.partial = partial, .reader = visit->reader, .pattern = pattern};
    struct ghcdebug_error *err =
        ghcdebug_closure_edges(visit->reader, &visit->closure, survey_edge, &survey);
    GD_TRY(gd_unless_local(err));
    GD_TRY(survey.failure);
    bool uniform = survey.distinct_count == 1 &&
                   ghcdebug_type_family(visit->closure.info->type) == GHCDEBUG_FAMILY_ARRAY;
    if (uniform || survey.children > MOST_LISTED) {
        memcpy(pattern->keys + 1, survey.distinct, survey.distinct_count * sizeof *pattern->keys);
        pattern->count = 1 + survey.distinct_count;
        pattern->repeats = uniform ? survey.children : 0;
        pattern->abridged = !uniform;
    }
    return NULL;
}

static struct ghcdebug_error *find_pattern(struct partial *partial,
                                           const struct ghcdebug_visit *visit, struct pattern **out)
{
    struct pattern wanted = {.count = 1, .keys = {key_of(partial, visit->closure.info)}};
    GD_TRY(survey_children(partial, visit, &wanted));
    wanted.hash = wanted.repeats;
    for (uint32_t i = 0; i < wanted.count; i++)
        wanted.hash = (wanted.hash + (uintptr_t)wanted.keys[i]) * UINT64_C(0x9e3779b97f4a7c15);
    *out = g_hash_table_lookup(partial->patterns, &wanted);
    if (!*out) {
        *out = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(partial->patterns, *out);
    }
    return NULL;
}

/* How many words decide the closure's pattern, or 0 if it must be surveyed. */
static inline size_t deciding_words(struct partial *partial, const struct ghcdebug_visit *visit,
                                    uint64_t *words)
{
    const struct ghcdebug_info *info = visit->closure.info;
    const struct gd_known_info *known = gd_reader_known_info(visit->reader, info->pointer);
    if (!known || (!known->outline.size && info->type != GHCDEBUG_ARR_WORDS) ||
        known->outline.pointers > MOST_SHORTCUT_CHILDREN)
        return 0;
    size_t count = known->outline.pointers;
    words[0] = info->pointer;
    if (!count)
        return 1;
    const uint8_t *fields = gd_reader_peek(
        visit->reader, visit->closure.address + known->outline.first_pointer, count * GD_WORD);
    if (!fields)
        return 0;
    /* All of them first, since a read may move `fields`. */
    for (size_t i = 0; i < count; i++)
        words[1 + i] = gd_untag(gd_load64(fields + i * GD_WORD));
    for (size_t i = 1; i <= count; i++)
        words[i] = deciding_word(partial, visit->reader, words[i]);
    return 1 + count;
}

static bool has_shortcut(const struct partial *partial, const uint64_t *words,
                         const struct pattern *pattern)
{
    for (size_t i = 1; i < pattern->count; i++) {
        if (!is_decided(partial, words[i]))
            return false;
    }
    return true;
}

static struct partial *new_partial(struct two_level *census)
{
    struct partial *partial = g_new0(struct partial, 1);
    partial->census = census;
    partial->patterns = g_hash_table_new_full(hash_pattern, same_pattern, g_free, NULL);
    return partial;
}

static struct ghcdebug_error *count_closure(void *context, const struct ghcdebug_visit *visit)
{
    struct two_level *census = context;
    struct partial *partial = census->partials[visit->worker];
    if (!partial)
        partial = census->partials[visit->worker] = new_partial(census);
    uint64_t words[1 + MOST_SHORTCUT_CHILDREN], hash = 0;
    size_t count = deciding_words(partial, visit, words);
    for (size_t i = 0; i < count; i++)
        hash = hash * 31 + words[i];
    struct shortcut *shortcut = &partial->shortcuts[gd_hash_pointer(hash, SHORTCUTS)];
    size_t same = 0;
    while (same < count && shortcut->words[same] == words[same])
        same++;
    struct pattern *pattern = shortcut->pattern;
    if (!pattern || !count || same < count) {
        GD_TRY(find_pattern(partial, visit, &pattern));
        if (pattern->count == count && has_shortcut(partial, words, pattern)) {
            memcpy(shortcut->words, words, count * sizeof *words);
            shortcut->pattern = pattern;
        }
    }
    pattern->stats.count++;
    pattern->stats.size = (int64_t)((uint64_t)pattern->stats.size + visit->closure.size);
    pattern->stats.max = MAX(pattern->stats.max, (int64_t)visit->closure.size);
    return NULL;
}

static void put_pattern(gpointer data, gpointer value, gpointer census)
{
    (void)value;
    const struct pattern *pattern = data;
    const char *parts[G_N_ELEMENTS(pattern->keys) + 1];
    uint32_t count = pattern->count;
    memcpy(parts, pattern->keys, count * sizeof *parts);
    if (pattern->abridged)
        parts[count++] = "...";
    g_autoptr(GString) key = g_string_new(parts[0]);
    g_string_append_c(key, '[');
    for (uint32_t i = 1; i < count; i++)
        g_string_append_printf(key, "%s%s", i > 1 ? "," : "", parts[i]);
    if (pattern->repeats)
        g_string_append_printf(key, ": %" PRIu64, pattern->repeats);
    g_string_append_c(key, ']');
    gd_census_put(census, &(struct ghcdebug_entry){key->str, pattern->stats, NULL, parts, count,
                                                   pattern->repeats});
}

struct ghcdebug_error *gd_take_two_level(struct ghcdebug_heap *heap,
                                         const struct ghcdebug_walk_opts *walk,
                                         struct ghcdebug_census *census,
                                         struct gd_walk_result *result)
{
    struct two_level two_level = {.keys = g_string_chunk_new(4096)};
    two_level.pinned_key =
        g_string_chunk_insert_const(two_level.keys, ghcdebug_type_name(GHCDEBUG_ARR_WORDS));
    g_mutex_init(&two_level.lock);
    struct ghcdebug_error *err = gd_walk_structure(heap, walk, count_closure, &two_level, result);
    for (size_t i = 0; i < GHCDEBUG_MAX_WORKERS; i++) {
        struct partial *partial = two_level.partials[i];
        if (!partial)
            continue;
        g_hash_table_foreach(partial->patterns, put_pattern, census);
        g_hash_table_destroy(partial->patterns);
        g_free(partial);
    }
    g_string_chunk_free(two_level.keys);
    g_mutex_clear(&two_level.lock);
    return err;
}
