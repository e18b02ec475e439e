/* The sizes of closures, as rts/ClosureSize.c counts them, and where their parts lie. */
#include "rts/objects.h"

#include <inttypes.h>

struct gd_outline gd_fixed_outline(const struct gd_layout *layout, const struct gd_info *info)
{
    const struct ghcdebug_info *public = &info->public;
    uint32_t first = layout->header_size, pointers = public->pointers,
             others = public->non_pointers;
    switch (public->type) {
    case GHCDEBUG_THUNK_SELECTOR:
        return (struct gd_outline){first + 2 * GD_WORD, first + THUNK_PAYLOAD * GD_WORD, 1};
    case GHCDEBUG_THUNK ... GHCDEBUG_THUNK_0_2:
        first += THUNK_PAYLOAD * GD_WORD;
        break;
    case GHCDEBUG_CONSTR ... GHCDEBUG_FUN_STATIC:
    case GHCDEBUG_THUNK_STATIC:
    case GHCDEBUG_BLOCKING_QUEUE:
    case GHCDEBUG_MVAR_CLEAN ... GHCDEBUG_TVAR:
    case GHCDEBUG_MUT_VAR_CLEAN ... GHCDEBUG_MUT_VAR_DIRTY:
    case GHCDEBUG_PRIM ... GHCDEBUG_MUT_PRIM:
        break;
    default:
        return (struct gd_outline){0};
    }
    return (struct gd_outline){first + (pointers + others) * (uint32_t)GD_WORD, first, pointers};
}

static bool is_small_array(enum ghcdebug_type type)
{
    return type >= GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN &&
           type <= GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN;
}

/* For a closure with `fixed` words after its header, and then as many as one of them counts. */
static struct ghcdebug_error *set_counted_size(struct gd_access *access,
                                               struct ghcdebug_closure *closure, uint64_t fixed,
                                               uint64_t counter, unsigned shift)
{
    uint64_t count;
    GD_TRY(read_field(access, closure, counter, &count));
    count >>= shift;
    if (count > GD_MOST_CLOSURE_BYTES / (closure->info->type == GHCDEBUG_ARR_WORDS ? 1 : GD_WORD))
        return gd_corrupt(closure->info, closure->address, "has an impossible size");
    if (closure->info->type == GHCDEBUG_ARR_WORDS)
        count = (count + GD_WORD - 1) / GD_WORD;
    closure->size = access->layout->header_size + (fixed + count) * GD_WORD;
    return NULL;
}

/* For a closure whose count of words covers its header too. */
static struct ghcdebug_error *set_total_size(struct gd_access *access,
                                             struct ghcdebug_closure *closure, uint64_t counter,
                                             unsigned shift)
{
    GD_TRY(set_counted_size(access, closure, 0, counter, shift));
    closure->size -= access->layout->header_size;
    if (closure->size <= access->layout->header_size + counter * GD_WORD)
        return gd_corrupt(closure->info, closure->address, "has an impossible size");
    return NULL;
}

/* A black hole points to its value once it has one, and until then to the thread that works on it,
 * or to those that wait (evacuate in rts/sm/Evac.c). */
static struct ghcdebug_error *classify_black_hole(struct gd_access *access,
                                                  struct ghcdebug_closure *closure)
{
    uint64_t target, info_pointer;
    GD_TRY(read_field(access, closure, 0, &target));
    if (target == gd_untag(target)) {
        const struct gd_info *info;
        GD_TRY(gd_read_word(access, target, &info_pointer));
        GD_TRY(access->info(access, info_pointer, &info));
        enum ghcdebug_type type = info->public.type;
        if (type == GHCDEBUG_TSO || type == GHCDEBUG_BLOCKING_QUEUE || type == GHCDEBUG_WHITEHOLE)
            return NULL;
    }
    closure->flags = GHCDEBUG_CLOSURE_INDIRECTION;
    return NULL;
}

static struct ghcdebug_error *set_size(struct gd_access *access, struct ghcdebug_closure *closure)
{
    const struct gd_layout *layout = access->layout;
    uint32_t stack_words;
    switch (closure->info->type) {
    case GHCDEBUG_IND:
    case GHCDEBUG_IND_STATIC:
        closure->size = layout->header_size + GD_WORD;
        closure->flags = GHCDEBUG_CLOSURE_INDIRECTION;
        return NULL;
    case GHCDEBUG_BLACKHOLE:
        closure->size = layout->header_size + GD_WORD;
        return classify_black_hole(access, closure);
    case GHCDEBUG_WEAK:
        closure->size = layout->header_size + 5 * GD_WORD;
        return NULL;
    case GHCDEBUG_TSO:
        closure->size = layout->tso_size;
        return NULL;
    case GHCDEBUG_TREC_CHUNK:
        closure->size =
            layout->header_size + TREC_ENTRIES * GD_WORD + TREC_CAPACITY * layout->trec_entry_size;
        return NULL;
    case GHCDEBUG_STACK:
        GD_TRY(access->read(access, closure->address + layout->stack_size, &stack_words,
                            sizeof stack_words));
        closure->size = layout->stack_payload + stack_words * GD_WORD;
        return NULL;
    case GHCDEBUG_PAP:
        return set_counted_size(access, closure, PAP_ARGUMENTS, PAP_COUNTS, 32);
    case GHCDEBUG_AP:
        return set_counted_size(access, closure, THUNK_PAYLOAD + PAP_ARGUMENTS,
                                THUNK_PAYLOAD + PAP_COUNTS, 32);
    case GHCDEBUG_AP_STACK:
        return set_counted_size(access, closure, AP_STACK_FRAMES, AP_STACK_WORDS, 0);
    case GHCDEBUG_CONTINUATION:
        return set_counted_size(access, closure, CONTINUATION_FRAMES, CONTINUATION_WORDS, 0);
    case GHCDEBUG_ARR_WORDS:
    case GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN ... GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
        return set_counted_size(access, closure, 1, ARRAY_LENGTH, 0);
    case GHCDEBUG_MUT_ARR_PTRS_CLEAN ... GHCDEBUG_MUT_ARR_PTRS_FROZEN_CLEAN:
        return set_counted_size(access, closure, 2, ARRAY_WORDS, 0);
    case GHCDEBUG_BCO:
        return set_total_size(access, closure, BCO_COUNTS, 32);
    case GHCDEBUG_COMPACT_NFDATA:
        return set_total_size(access, closure, 0, 0);
    case GHCDEBUG_WHITEHOLE:
        return gd_corrupt(closure->info, closure->address, "is a closure that a thread has locked");
    default:
        return gd_corrupt(closure->info, closure->address,
                          "is a stack frame where a closure should be");
    }
}

struct ghcdebug_error *gd_decode_closure(struct gd_access *access, uint64_t address,
                                         struct ghcdebug_closure *out)
{
    uint64_t info_pointer;
    const struct gd_info *info;
    GD_TRY(gd_read_word(access, address, &info_pointer));
    struct ghcdebug_error *cause = access->info(access, info_pointer, &info);
    if (cause && gd_error_is_local(cause)) {
        struct ghcdebug_error *err = gd_error_at(ghcdebug_error_code(cause), address,
                                                 "cannot decode the closure at 0x%" PRIx64 ": %s",
                                                 address, ghcdebug_error_message(cause));
        ghcdebug_error_free(cause);
        return err;
    }
    GD_TRY(cause);
    struct ghcdebug_closure closure = {address, gd_fixed_outline(access->layout, info).size,
                                       &info->public, 0};
    if (!closure.size)
        GD_TRY(set_size(access, &closure));
    *out = closure;
    return NULL;
}

struct ghcdebug_error *gd_decode_indirectee(struct gd_access *access,
                                            const struct ghcdebug_closure *closure, uint64_t *out)
{
    GD_TRY(read_field(access, closure, 0, out));
    *out = gd_untag(*out);
    return NULL;
}

struct ghcdebug_error *gd_decode_fields(struct gd_access *access,
                                        const struct ghcdebug_closure *closure, uint64_t *address,
                                        uint64_t *count)
{
    if (ghcdebug_type_family(closure->info->type) != GHCDEBUG_FAMILY_ARRAY) {
        struct gd_outline outline = gd_fixed_outline(access->layout, gd_info_of(closure->info));
        *address = closure->address + outline.first_pointer;
        *count = outline.pointers;
        return NULL;
    }
    *address = word_address(access, closure, is_small_array(closure->info->type) ? 1 : 2);
    GD_TRY(read_field(access, closure, ARRAY_LENGTH, count));
    if (*count > (closure->address + closure->size - *address) / GD_WORD)
        return gd_corrupt(closure->info, closure->address, "has more elements than room");
    return NULL;
}

struct ghcdebug_error *gd_decode_payload(struct gd_access *access,
                                         const struct ghcdebug_closure *closure, uint64_t *address,
                                         uint64_t *size)
{
    if (closure->info->type == GHCDEBUG_ARR_WORDS) {
        *address = word_address(access, closure, 1);
        return read_field(access, closure, ARRAY_LENGTH, size);
    }
    struct gd_outline outline = gd_fixed_outline(access->layout, gd_info_of(closure->info));
    uint64_t offset = outline.first_pointer + outline.pointers * GD_WORD;
    *address = closure->address + offset;
    *size = ghcdebug_type_family(closure->info->type) == GHCDEBUG_FAMILY_OTHER
                ? 0
                : outline.size - offset;
    return NULL;
}

struct ghcdebug_error *gd_decode_stack_range(struct gd_access *access,
                                             const struct ghcdebug_closure *closure,
                                             uint64_t *start, uint64_t *end)
{
    *start = *end = closure->address + closure->size;
    if (closure->info->type == GHCDEBUG_AP_STACK) {
        *start = word_address(access, closure, AP_STACK_FRAMES);
    } else if (closure->info->type == GHCDEBUG_CONTINUATION) {
        *start = word_address(access, closure, CONTINUATION_FRAMES);
    } else if (closure->info->type == GHCDEBUG_STACK) {
        GD_TRY(gd_read_word(access, closure->address + access->layout->stack_sp, start));
        if (*start % GD_WORD || *start > *end ||
            *start < closure->address + access->layout->stack_payload)
            return gd_corrupt(closure->info, closure->address, "has its stack pointer outside it");
    }
    return NULL;
}
