#include "inspect/fingerprint.h"

#include "base/cursor.h"
#include "haskell/records/records.h"
#include "heap/reader.h"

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
    size_t whole = range.size / GD_WORD, rest = range.size % GD_WORD;
    const uint8_t *bytes = range.size - 1 < GD_BLOCK && !mask
                               ? gd_reader_peek(reader, range.address, (whole + !!rest) * GD_WORD)
                               : NULL;
    if (bytes) {
        struct gd_fingerprint ours = *print;
        for (size_t i = 0; i < whole; i++)
            gd_fingerprint_add(&ours, gd_load64(bytes + i * GD_WORD));
        if (rest)
            gd_fingerprint_add(&ours,
                               gd_load64(bytes + whole * GD_WORD) & ~(UINT64_MAX << 8 * rest));
        *print = ours;
        return NULL;
    }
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

/* A closure of a value, and where its parts lie. */
struct part {
    struct ghcdebug_closure closure;
    struct gd_range payload;
};

/* Most closures have an outline that their info table fixes, and lie in a window that is at hand.
 * For those it gives the bytes, and for the rest NULL. */
static const uint8_t *peek(const struct ghcdebug_reader *reader, uint64_t address,
                           struct part *part, uint32_t *first_pointer)
{
    const uint8_t *bytes = gd_reader_peek(reader, address, GD_WORD);
    const struct gd_known_info *known =
        bytes ? gd_reader_known_info(reader, gd_load64(bytes)) : NULL;
    if (!known || !known->outline.size || known->outline.size > GD_BLOCK ||
        !gd_reader_peek(reader, address, known->outline.size))
        return NULL;
    struct gd_outline outline = known->outline;
    uint64_t offset = outline.first_pointer + outline.pointers * GD_WORD;
    *part = (struct part){{address, outline.size, &known->info->public, 0},
                          {address + offset, outline.size - offset}};
    *first_pointer = outline.first_pointer;
    return bytes;
}

/* Reads `parts[number]`, which has only an address, and adds those of the closures that it points
 * to. If they are too many, only `*count` grows. */
static struct ghcdebug_error *read_part(struct ghcdebug_reader *reader, struct part *parts,
                                        size_t number, size_t *count)
{
    struct part *part = &parts[number], *next = &parts[*count];
    uint32_t first_pointer = 0;
    const uint8_t *bytes = peek(reader, part->closure.address, part, &first_pointer);
    if (!bytes)
        GD_TRY(ghcdebug_read_value(reader, part->closure.address, &part->closure));
    if (!has_contents(&part->closure))
        return NULL;
    uint32_t pointers = part->closure.info->pointers;
    *count += pointers;
    for (uint32_t i = 0; i < pointers && *count <= GD_MOST_PARTS; i++) {
        if (bytes)
            next[i].closure.address = gd_untag(gd_load64(bytes + first_pointer + i * GD_WORD));
        else
            GD_TRY(ghcdebug_closure_field(reader, &part->closure, i, &next[i].closure.address));
    }
    return bytes ? NULL
                 : ghcdebug_closure_payload(reader, &part->closure, &part->payload.address,
                                            &part->payload.size);
}

struct ghcdebug_error *gd_fingerprint_closure(struct ghcdebug_reader *reader, GArray *cache,
                                              const struct ghcdebug_closure *closure,
                                              struct gd_fingerprint *print, bool *is_small)
{
    struct part parts[GD_MOST_PARTS];
    size_t count = 1;
    *is_small = false;
    if (!has_contents(closure))
        return NULL;
    parts[0].closure.address = closure->address;
    for (size_t done = 0; done < count; done++) {
        GD_TRY(read_part(reader, parts, done, &count));
        if (count > GD_MOST_PARTS)
            return NULL;
    }
    for (const struct part *part = parts; part < parts + count; part++) {
        if (!has_contents(&part->closure)) {
            gd_fingerprint_add(print, part->closure.address);
            continue;
        }
        struct known known = recall(reader, cache, part->closure.info);
        gd_fingerprint_add(print, known.hash_of_key);
        if (part->payload.size)
            GD_TRY(gd_fingerprint_bytes(reader, part->payload, known.mask, print));
    }
    *is_small = true;
    return NULL;
}
