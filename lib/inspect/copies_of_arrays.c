/* The array of a Text or ByteString is often longer than its contents, and ends in whatever was
 * there before. So an array is compared by the part that they use, if all that use it agree on
 * that. */
#include "inspect/copies.h"

#define MOST_SLICE_BYTES GD_MIB
#define WORDS_SHIFT 56

/* A record's key is an array's address plus one of these. */
enum note {
    WHOLE = 0, /* The rest is the first two words of its gd_copy_record. */
    USED = 1,  /* The hash of a part; the address of its user, with its size in words on top. */
    SHARED = 2 /* Too small a part of it is used to stand for it. */
};

static struct ghcdebug_error *note_whole(struct gd_copies *copies,
                                         const struct ghcdebug_visit *visit)
{
    const struct ghcdebug_closure *array = &visit->closure;
    struct gd_fingerprint print = {0};
    struct gd_range bytes;
    GD_TRY(ghcdebug_closure_payload(visit->reader, array, &bytes.address, &bytes.size));
    GD_TRY(gd_fingerprint_bytes(visit->reader, bytes, NULL, &print));
    struct gd_triple copy = gd_copy_record(print, array->size, array->address);
    return gd_sorted_add(copies->arrays,
                         (struct gd_triple){array->address + WHOLE, copy.key, copy.first});
}

static struct ghcdebug_error *note_use(struct gd_copies *copies, const struct gd_term *user,
                                       const struct gd_slice *slice)
{
    struct gd_range bytes;
    GD_TRY(ghcdebug_closure_payload(user->reader, &slice->buffer, &bytes.address, &bytes.size));
    if (slice->used.size < bytes.size / 4 || slice->used.size > MOST_SLICE_BYTES)
        return gd_sorted_add(copies->arrays,
                             (struct gd_triple){.key = slice->buffer.address + SHARED});
    struct gd_fingerprint print = {.low = slice->encoding};
    GD_TRY(gd_fingerprint_bytes(user->reader, slice->used, NULL, &print));
    uint64_t place = user->closure.address | user->closure.size / GD_WORD << WORDS_SHIFT;
    return gd_sorted_add(copies->arrays,
                         (struct gd_triple){slice->buffer.address + USED, print.high, place});
}

struct ghcdebug_error *gd_copies_note_array(struct gd_copies *copies,
                                            const struct ghcdebug_visit *visit, bool *taken)
{
    const struct ghcdebug_info *info = visit->closure.info;
    *taken = info->type == GHCDEBUG_ARR_WORDS;
    if (*taken)
        return note_whole(copies, visit);
    /* This lies between a ByteString and its array, and would only tell their story again. */
    struct gd_term term = gd_term_of(visit->reader, &visit->closure);
    struct gd_inside inside = gd_inside_of(term.form);
    *taken = inside.type == &gd_type_foreign_ptr && info->pointers == 1 &&
             gd_inside_step(&inside, 0, NULL) == GD_ROLE_BUFFER;
    if (!gd_term_is(&term, GD_KIND_STRING) || info->pointers != 1 || !info->non_pointers)
        return NULL;
    struct gd_slice slice;
    GD_TRY(gd_term_slice(&term, &slice));
    *taken = slice.buffer.address;
    return *taken ? note_use(copies, &term, &slice) : NULL;
}

/* From the first, second and last of an array's notes. */
static struct ghcdebug_error *add_array(struct gd_copies *copies, const struct gd_triple notes[3])
{
    struct gd_triple whole = notes[0], use = notes[1], last = notes[2];
    if (whole.key != gd_untag(whole.key))
        return NULL;
    struct gd_triple copy = {whole.first, whole.second, whole.key};
    if (last.key == whole.key + USED && last.first == use.first) {
        uint64_t size = (whole.second & GD_COPY_SIZE_MASK) + (use.second >> WORDS_SHIFT) * GD_WORD;
        copy = gd_copy_record((struct gd_fingerprint){.low = use.first}, size,
                              use.second % GD_ADDRESS_LIMIT);
    }
    return gd_sorted_add(copies->values, copy);
}

struct ghcdebug_error *gd_copies_add_arrays(struct gd_copies *copies)
{
    GD_TRY(gd_sorted_finish_for_one_pass(copies->arrays));
    uint64_t count = gd_sorted_count(copies->arrays), seen = 0;
    struct gd_triple notes[3] = {0};
    for (uint64_t i = 0; i <= count; i++, seen++) {
        struct gd_triple next = {0};
        GD_TRY(gd_copies_pace(copies, "comparing arrays", i, copies->arrays));
        if (i < count)
            GD_TRY(gd_sorted_get(copies->arrays, i, &next));
        if (seen && gd_untag(next.key) != gd_untag(notes[0].key)) {
            GD_TRY(add_array(copies, notes));
            seen = 0;
        }
        notes[MIN(seen, 2)] = notes[2] = next;
    }
    g_clear_pointer(&copies->arrays, gd_sorted_free);
    return NULL;
}
