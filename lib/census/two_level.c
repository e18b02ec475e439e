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
#define NO_BLOCK (UINT64_C(1) << 63)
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

/* A small closure's pattern by the raw words that decide it: its info pointer with the number of
 * its children, and each child's info pointer, or the child's tagged address if it is static. */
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
    /* The collector copies children side by side, so the next is likely in the last one's block. */
    uint64_t last_block; /* NO_BLOCK after any other read, which may have moved the bytes. */
    const uint8_t *last_bytes;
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

static uint64_t read_header(struct partial *partial, struct ghcdebug_reader *reader, uint64_t child)
{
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
static uint64_t deciding_word(struct partial *partial, struct ghcdebug_reader *reader,
                              uint64_t child)
{
    const struct gd_blocks *blocks = &reader->heap->blocks;
    if (child - blocks->low >= blocks->span)
        return child | 1;
    uint32_t window = gd_blocks_window(blocks, child);
    if (window == GD_NO_WINDOW ||
        !gd_bit(blocks->windows[window].in_use, gd_block_in_window(child)))
        return 0;
    if (gd_is_pinned(blocks, window, child))
        return PINNED_WORD;
    partial->last_bytes = gd_reader_peek_block(reader, child - child % GD_BLOCK);
    partial->last_block = partial->last_bytes ? child - child % GD_BLOCK : NO_BLOCK;
    return partial->last_bytes ? gd_load64(partial->last_bytes + child % GD_BLOCK)
                               : read_header(partial, reader, child);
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

static struct partial *partial_of(struct two_level *census, unsigned worker)
{
    if (!census->partials[worker]) {
        struct partial *partial = census->partials[worker] = g_new0(struct partial, 1);
        partial->census = census;
        partial->patterns = g_hash_table_new_full(hash_pattern, same_pattern, g_free, NULL);
    }
    return census->partials[worker];
}

static inline void count(struct pattern *pattern, uint64_t size)
{
    pattern->stats.count++;
    pattern->stats.size = (int64_t)((uint64_t)pattern->stats.size + size);
    pattern->stats.max = MAX(pattern->stats.max, (int64_t)size);
}

static struct ghcdebug_error *count_closure(void *context, const struct ghcdebug_visit *visit)
{
    struct pattern *pattern;
    GD_TRY(find_pattern(partial_of(context, visit->worker), visit, &pattern));
    count(pattern, visit->closure.size);
    return NULL;
}

/* Surveys a closure and, unless `shortcut` is NULL, keeps the result there if `words` decide it. */
static struct ghcdebug_error *count_slowly(struct partial *partial, const struct gd_batch *batch,
                                           const struct gd_simple *closure, const uint64_t *words,
                                           struct shortcut *shortcut)
{
    struct ghcdebug_visit visit = {
        {batch->pane->address + closure->offset, closure->outline.size, closure->info, 0},
        batch->reader,
        batch->worker};
    struct pattern *pattern;
    GD_TRY(find_pattern(partial, &visit, &pattern));
    count(pattern, closure->outline.size);
    partial->last_block = NO_BLOCK;
    bool decided = shortcut;
    for (size_t i = 1; decided && i <= closure->outline.pointers; i++)
        decided = is_decided(partial, words[i]);
    if (decided) {
        memcpy(shortcut->words, words, (1 + closure->outline.pointers) * sizeof *words);
        shortcut->pattern = pattern;
    }
    return NULL;
}

static inline uint64_t quick_word(struct partial *partial, const struct gd_batch *batch,
                                  const struct gd_blocks *blocks, uint64_t child)
{
    uint64_t offset = child - batch->pane->address;
    if (offset < GD_MEGABLOCK && batch->pane->blocks[offset / GD_BLOCK])
        return gd_load64(batch->pane->bytes + offset);
    if (child - partial->last_block < GD_BLOCK)
        return gd_load64(partial->last_bytes + child % GD_BLOCK);
    return child - blocks->low >= blocks->span ? child | 1
                                               : deciding_word(partial, batch->reader, child);
}

static struct ghcdebug_error *count_batch(void *context, const struct gd_batch *batch)
{
    struct partial *partial = partial_of(context, batch->worker);
    const struct gd_blocks *blocks = &batch->reader->heap->blocks;
    partial->last_block = NO_BLOCK;
    for (const struct gd_simple *one = batch->closures; one < batch->closures + batch->count;
         one++) {
        const uint8_t *bytes = batch->pane->bytes + one->offset;
        size_t children = one->outline.pointers;
        if (children > MOST_SHORTCUT_CHILDREN) {
            GD_TRY(count_slowly(partial, batch, one, NULL, NULL));
            continue;
        }
        uint64_t words[1 + MOST_SHORTCUT_CHILDREN];
        uint64_t hash = words[0] = gd_load64(bytes) * (MOST_SHORTCUT_CHILDREN + 1) + children;
        for (size_t i = 0; i < children; i++) {
            uint64_t child = gd_untag(gd_load64(bytes + one->outline.first_pointer + i * GD_WORD));
            words[1 + i] = quick_word(partial, batch, blocks, child);
            hash = hash * 31 + words[1 + i];
        }
        struct shortcut *shortcut = &partial->shortcuts[gd_hash_pointer(hash, SHORTCUTS)];
        uint64_t differences = shortcut->words[0] ^ words[0];
        for (size_t i = 1; i <= children; i++)
            differences |= shortcut->words[i] ^ words[i];
        if (differences)
            GD_TRY(count_slowly(partial, batch, one, words, shortcut));
        else
            count(shortcut->pattern, one->outline.size);
    }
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
    struct ghcdebug_error *err =
        gd_walk_structure(heap, walk, count_closure, count_batch, &two_level, result);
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
