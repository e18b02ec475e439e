/* Arrays of 32-bit words that share one memory budget. A column is either flat, wholly in memory,
 * or paged, in a temporary file behind a small cache. The algorithms run unchanged on both, and
 * say with GD_FOCUS which columns they are about to use most.
 *
 * A failure of the file is kept in the store, and from then on paged columns read as zeros. So
 * loops must end on zeros, and check gd_store_error before they trust what they found. */
#ifndef GD_GRAPH_COLUMN_H
#define GD_GRAPH_COLUMN_H

#include "base/env.h"
#include "base/file.h"

#include <glib.h>

#define GD_PAGE_WORDS 1024

struct gd_store;

struct gd_column {
    uint32_t *flat;
    uint64_t flat_length; /* 0 while it is paged. */
    uint64_t flat_halves; /* Twice that if it is narrow, and else 0. */
    uint64_t length;
    bool is_narrow;    /* See gd_column_new_small. */
    uint64_t priority; /* Lower ones give up their memory first. */
    uint64_t misses;   /* Of the cache, since it was last in focus. */
    bool on_disk;      /* Part of it was written to `file`. */
    bool is_held;      /* It keeps its memory, so other threads may read it. */
    bool is_sealed;    /* It changes no more. */
    bool is_saved;     /* That, and `file` has all of it. */
    uint64_t offset;   /* Of its first word in `file`. */
    struct gd_page *recent;
    struct gd_store *store;
    struct gd_temp file;
};

struct gd_store *gd_store_new(const char *tmpdir, uint64_t cache_bytes);
/* The bytes for flat columns. It starts at 0, and a smaller one takes effect at once. */
void gd_store_set_budget(struct gd_store *store, uint64_t bytes);
/* Columns that are out of focus give up their memory to keep it below this, unless `env` has been
 * cancelled. That may be NULL. */
void gd_store_set_aim(struct gd_store *store, uint64_t bytes, const struct gd_env *env);
/* Leaves this much of its budget, and then of its cache, to tables elsewhere, until the next call.
 */
void gd_store_set_aside(struct gd_store *store, uint64_t bytes);
/* Gives up all its memory for now. Columns come back as they are used. */
void gd_store_vacate(struct gd_store *store);
/* A copy of the first failure, or NULL. */
struct ghcdebug_error *gd_store_error(const struct gd_store *store);
/* Free its columns first. */
void gd_store_free(struct gd_store *store);

/* All zeros, and paged until it gets the focus. */
struct gd_column *gd_column_new(struct gd_store *store, uint64_t length);
/* For `count` numbers that are mostly small, with gd_get_small and gd_set_small. It is narrow, with
 * two to a word, unless `largest` or a later one needs more. */
struct gd_column *gd_column_new_small(struct gd_store *store, uint64_t count, uint32_t largest);
/* Frees it, if there is one, and leaves NULL. */
void gd_column_clear(struct gd_column **column);
/* Declares a column that is freed when it goes out of scope. */
#define GD_SCRATCH __attribute__((cleanup(gd_column_clear))) struct gd_column

/* Promises that it will not be written again. It then goes to disk once at most. */
static inline void gd_column_seal(struct gd_column *column)
{
    column->is_sealed = true;
}

/* Seals a column that is flat or new, and takes its words to be those at this place of a file,
 * which it only ever reads. False if there is no descriptor to spare. */
bool gd_column_adopt(struct gd_column *column, int fd, uint64_t offset);

/* Makes these flat as far as the budget goes, the first before the second, and all of them before
 * any other. */
void gd_focus(struct gd_column *const *columns, size_t count);
#define GD_COLUMNS(...)                                                                            \
    (struct gd_column *[]){__VA_ARGS__},                                                           \
        sizeof((struct gd_column *[]){__VA_ARGS__}) / sizeof(struct gd_column *)
#define GD_FOCUS(...) gd_focus(GD_COLUMNS(__VA_ARGS__))

/* Keeps their calls out of the line of inner loops, which G_LIKELY alone does not. */
#define GD_SLOW_WAY __attribute__((cold))
GD_SLOW_WAY uint32_t *gd_paged_word(struct gd_column *column, uint64_t index, bool writing);
GD_SLOW_WAY uint32_t gd_read_small(struct gd_column *column, uint64_t index);
GD_SLOW_WAY void gd_write_small(struct gd_column *column, uint64_t index, uint32_t value);
GD_SLOW_WAY void gd_push_slowly(struct gd_column *column, uint32_t value);

static inline uint32_t gd_get(struct gd_column *column, uint64_t index)
{
    if (G_LIKELY(index < column->flat_length))
        return column->flat[index];
    return *gd_paged_word(column, index, false);
}

/* GCC drops a call that only prefetches, unless it is inlined first. */
#define GD_PREFETCHER static inline __attribute__((always_inline))

/* For a word or small number that will be used soon. The index may be past the end. */
GD_PREFETCHER void gd_prefetch(const struct gd_column *column, uint64_t index)
{
    __builtin_prefetch((const void *)((uintptr_t)column->flat + (index * 4 >> column->is_narrow)));
}

/* For writing. Valid until the next use of any column. */
static inline uint32_t *gd_at(struct gd_column *column, uint64_t index)
{
    if (G_LIKELY(index < column->flat_length))
        return &column->flat[index];
    return gd_paged_word(column, index, true);
}

static inline void gd_set(struct gd_column *column, uint64_t index, uint32_t value)
{
    *gd_at(column, index) = value;
}

static inline uint32_t gd_get_small(struct gd_column *column, uint64_t index)
{
    if (G_LIKELY(index < column->flat_halves))
        return ((const uint16_t *)column->flat)[index];
    return gd_read_small(column, index);
}

static inline void gd_set_small(struct gd_column *column, uint64_t index, uint32_t value)
{
    if (G_LIKELY(index < column->flat_halves && value <= UINT16_MAX))
        ((uint16_t *)column->flat)[index] = (uint16_t)value;
    else
        gd_write_small(column, index, value);
}

static inline uint64_t gd_get64(struct gd_column *column, uint64_t index)
{
    uint64_t low = gd_get(column, index);
    return low | (uint64_t)gd_get(column, index + 1) << 32;
}

static inline void gd_set64(struct gd_column *column, uint64_t index, uint64_t value)
{
    gd_set(column, index, (uint32_t)value);
    gd_set(column, index + 1, (uint32_t)(value >> 32));
}

/* For a column of 32 bits to a word. */
static inline bool gd_column_bit(struct gd_column *column, uint32_t bit)
{
    return gd_get(column, bit / 32) >> bit % 32 & 1;
}

static inline void gd_column_set_bit(struct gd_column *column, uint32_t bit)
{
    *gd_at(column, bit / 32) |= UINT32_C(1) << bit % 32;
}

/* The builtin is a call into libgcc, unless the build assumes a newer processor. */
static inline uint32_t gd_count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (uint32_t)(bits * UINT64_C(0x0101010101010101) >> 56);
}

static inline void gd_push(struct gd_column *column, uint32_t value)
{
    if (G_LIKELY(column->length < column->flat_length))
        column->flat[column->length++] = value;
    else
        gd_push_slowly(column, value);
}

static inline void gd_push64(struct gd_column *column, uint64_t value)
{
    gd_push(column, (uint32_t)value);
    gd_push(column, (uint32_t)(value >> 32));
}

static inline uint32_t gd_pop(struct gd_column *column)
{
    return gd_get(column, --column->length);
}

/* First in, first out, in the memory of two rounds of a breadth-first search. Push onto `next`. */
struct gd_rounds {
    struct gd_column *now, *next;
    uint64_t at;
};

/* The one that is so many places from the front, or 0 if that is not at hand. */
static inline uint32_t gd_rounds_peek(const struct gd_rounds *rounds, uint64_t places)
{
    const struct gd_column *now = rounds->now;
    return now->flat && rounds->at + places < now->length ? now->flat[rounds->at + places] : 0;
}

/* 0 if it is empty. */
static inline uint32_t gd_rounds_take(struct gd_rounds *rounds)
{
    if (rounds->at == rounds->now->length) {
        *rounds = (struct gd_rounds){rounds->next, rounds->now, 0};
        rounds->next->length = 0;
    }
    return rounds->now->length ? gd_get(rounds->now, rounds->at++) : 0;
}

/* Some of its words from `from` on, or NULL after a failure. Valid as gd_at's. */
const uint32_t *gd_column_run(struct gd_column *column, uint64_t from, uint64_t *count);

/* The first index from `from` on that holds `value`, or the length. */
uint64_t gd_column_find(struct gd_column *column, uint64_t from, uint32_t value);

/* Of `count` rising values at `first`, `first + stride` and so on, how many are at most `value`. */
uint64_t gd_column_rank(struct gd_column *column, uint64_t first, uint64_t stride, uint64_t count,
                        uint32_t value);

#endif
