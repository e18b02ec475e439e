#include "inspect/fingerprint.h"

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

/* Not the info pointer, of which -fdistinct-constructor-tables makes many for one constructor. */
static uint64_t hash_of_key(GArray *keys, const struct ghcdebug_info *info)
{
    if (keys->len <= info->index)
        g_array_set_size(keys, info->index + 1);
    uint64_t *hash = &g_array_index(keys, uint64_t, info->index);
    if (!*hash) {
        struct gd_fingerprint print = {0};
        for (const char *at = info->key; *at; at++)
            gd_fingerprint_add(&print, (uint8_t)*at);
        *hash = print.high;
    }
    return *hash;
}

struct ghcdebug_error *gd_fingerprint_bytes(struct ghcdebug_reader *reader, struct gd_range range,
                                            struct gd_fingerprint *print)
{
    uint64_t words[WORDS_PER_READ];
    gd_fingerprint_add(print, range.size);
    for (uint64_t done = 0; done < range.size; done += sizeof words) {
        size_t here = MIN(range.size - done, sizeof words), last = (here - 1) / GD_WORD;
        words[last] = 0;
        GD_TRY(ghcdebug_read_bytes(reader, range.address + done, words, here));
        for (size_t i = 0; i <= last; i++)
            gd_fingerprint_add(print, words[i]);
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

struct ghcdebug_error *gd_fingerprint_closure(struct ghcdebug_reader *reader, GArray *keys,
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
        gd_fingerprint_add(print, hash_of_key(keys, part.info));
        struct gd_range payload;
        GD_TRY(ghcdebug_closure_payload(reader, &part, &payload.address, &payload.size));
        GD_TRY(gd_fingerprint_bytes(reader, payload, print));
    }
    *is_small = true;
    return NULL;
}
