#include "inspect/fingerprint.h"

#include "haskell/records/records.h"

#define MOST_CLOSURES 12
#define MOST_INNER_BYTES 512
#define WORDS_PER_READ 512

static uint64_t mix(uint64_t word, uint64_t odd)
{
    word *= odd;
    return word ^ word >> 29;
}

void gd_fingerprint_add(struct gd_fingerprint *print, uint64_t word)
{
    const uint64_t first = UINT64_C(0x9e3779b97f4a7c15), second = UINT64_C(0xd1b54a32d192ed03);
    print->low = mix(mix((print->low ^ word) + second, first), second);
    print->high = mix(print->high + print->low, first);
}

/* What the closures of one info record share. */
struct known {
    /* Not of the info pointer: -fdistinct-constructor-tables makes many for one constructor. */
    uint64_t hash_of_key;
    /* The bits of its words that are fields, or NULL for all. GHC never clears the padding. */
    uint64_t *mask;
};

static void clear_known(void *known)
{
    g_free(((struct known *)known)->mask);
}

GArray *gd_fingerprint_cache_new(void)
{
    GArray *cache = g_array_new(FALSE, TRUE, sizeof(struct known));
    g_array_set_clear_func(cache, clear_known);
    return cache;
}

static void cover_fields(uint8_t *mask, const struct gd_record *record)
{
    for (uint32_t i = 0; i < record->field_count; i++) {
        const struct gd_field *field = &record->fields[i];
        if (field->form == GD_FIELD_UNPACKED)
            cover_fields(mask, field->inner);
        else
            memset(mask + field->offset, 0xff, field->width);
    }
}

static uint64_t *mask_of(struct ghcdebug_heap *heap, const struct ghcdebug_info *info)
{
    const struct gd_form *form = gd_form_of(info);
    bool may_be_packed = ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR &&
                         info->non_pointers && !gd_is_from_library(info);
    const struct gd_record *record = may_be_packed ? gd_record_of(heap, info) : NULL;
    if (!record && !(form && form->bits))
        return NULL;
    void *mask = g_new0(uint64_t, info->non_pointers + 1);
    if (record)
        cover_fields(mask, record);
    else
        memset(mask, 0xff, form->bits / 8);
    return mask;
}

static struct known recall(struct ghcdebug_reader *reader, GArray *cache,
                           const struct ghcdebug_info *info)
{
    if (cache->len <= info->index)
        g_array_set_size(cache, info->index + 1);
    struct known *known = &g_array_index(cache, struct known, info->index);
    if (!known->hash_of_key) {
        struct gd_fingerprint print = {0};
        for (const char *at = info->key; *at; at++)
            gd_fingerprint_add(&print, (uint8_t)*at);
        *known = (struct known){print.high | 1, mask_of(ghcdebug_reader_heap(reader), info)};
    }
    return *known;
}

struct ghcdebug_error *gd_fingerprint_bytes(struct ghcdebug_reader *reader, struct gd_range range,
                                            const uint64_t *mask, struct gd_fingerprint *print)
{
    uint64_t words[WORDS_PER_READ];
    gd_fingerprint_add(print, range.size);
    for (uint64_t done = 0; done < range.size; done += sizeof words) {
        size_t here = MIN(range.size - done, sizeof words), last = (here - 1) / GD_WORD;
        words[last] = 0;
        GD_TRY(ghcdebug_read_bytes(reader, range.address + done, words, here));
        for (size_t i = 0; i <= last; i++)
            gd_fingerprint_add(print, mask ? words[i] & *mask++ : words[i]);
    }
    return NULL;
}

/* Thunks, functions and what is mutable are equal only to themselves. */
static bool has_contents(const struct ghcdebug_closure *closure)
{
    enum ghcdebug_type type = closure->info->type;
    if (type == GHCDEBUG_ARR_WORDS)
        return closure->size <= MOST_INNER_BYTES;
    return ghcdebug_type_family(type) == GHCDEBUG_FAMILY_CONSTRUCTOR;
}

struct ghcdebug_error *gd_fingerprint_closure(struct ghcdebug_reader *reader, GArray *cache,
                                              const struct ghcdebug_closure *closure,
                                              struct gd_fingerprint *print, bool *is_small)
{
    uint64_t pointers[MOST_CLOSURES];
    struct ghcdebug_closure part = *closure;
    *is_small = false;
    if (!has_contents(closure))
        return NULL;
    for (size_t done = 0, count = 1; done < count; done++) {
        if (done)
            GD_TRY(ghcdebug_read_value(reader, pointers[done], &part));
        if (!has_contents(&part)) {
            gd_fingerprint_add(print, part.address);
            continue;
        }
        if (part.info->pointers > MOST_CLOSURES - count)
            return NULL;
        for (uint32_t i = 0; i < part.info->pointers; i++)
            GD_TRY(ghcdebug_closure_field(reader, &part, i, &pointers[count++]));
        struct known known = recall(reader, cache, part.info);
        gd_fingerprint_add(print, known.hash_of_key);
        struct gd_range payload;
        GD_TRY(ghcdebug_closure_payload(reader, &part, &payload.address, &payload.size));
        GD_TRY(gd_fingerprint_bytes(reader, payload, known.mask, print));
    }
    *is_small = true;
    return NULL;
}
