#include "rts/structure.h"

#include "rts/objects.h"

/* The words of a StgCompactNFData after its header. */
enum {
    COMPACT_HP = 2,
    COMPACT_NURSERY = 4,
    COMPACT_WORDS = 9
};

struct lister {
    gd_part_fn *each;
    void *context;
};

uint64_t gd_own_size(const struct gd_layout *layout, const struct ghcdebug_closure *closure)
{
    if (closure->info->type != GHCDEBUG_COMPACT_NFDATA)
        return closure->size;
    bool has_link = closure->info->non_pointers != COMPACT_WORDS - 1; /* Since GHC 9.0. */
    return layout->header_size + (COMPACT_WORDS - !has_link) * GD_WORD;
}

struct ghcdebug_error *gd_compact_contents(struct gd_access *access, uint64_t group, uint64_t used,
                                           uint64_t *start, uint64_t *end)
{
    uint64_t owner, nursery, hp;
    GD_TRY(gd_read_word(access, group + GD_COMPACT_OWNER_OFFSET, &owner));
    uint64_t fields = owner + access->layout->header_size;
    GD_TRY(gd_read_word(access, fields + COMPACT_NURSERY * GD_WORD, &nursery));
    GD_TRY(gd_read_word(access, fields + COMPACT_HP * GD_WORD, &hp));
    *start = group + GD_COMPACT_GROUP_HEADER;
    if (*start == owner) {
        struct ghcdebug_closure region;
        GD_TRY(gd_decode_closure(access, owner, &region));
        *start += gd_own_size(access->layout, &region);
    }
    /* The descriptor of the group that is being filled lags behind. */
    *end = nursery == group ? hp : group + used;
    return NULL;
}

uint64_t gd_applied_function_slot(const struct gd_layout *layout,
                                  const struct ghcdebug_closure *closure)
{
    uint64_t slot = closure->address + layout->header_size + PAP_FUNCTION * GD_WORD;
    if (closure->info->type == GHCDEBUG_AP)
        return slot + THUNK_PAYLOAD * GD_WORD;
    return closure->info->type == GHCDEBUG_PAP ? slot : 0;
}

bool gd_is_stable_name(const struct ghcdebug_info *info)
{
    return info->type == GHCDEBUG_PRIM && info->pointers == 0 && info->non_pointers == 1;
}

static void list(const struct lister *lister, uint64_t address, uint64_t size)
{
    lister->each(lister->context, address, size, false);
}

static void list_pointers(const struct lister *lister, uint64_t address, uint64_t count)
{
    lister->each(lister->context, address, count * GD_WORD, true);
}

static bool list_edge(void *context, const struct ghcdebug_edge *edge)
{
    if (edge->slot)
        list_pointers(context, edge->slot, 1);
    return true;
}

static bool list_frame_header(void *context, const struct ghcdebug_frame *frame)
{
    list(context, frame->address, frame->info->type == GHCDEBUG_RET_FUN ? 2 * GD_WORD : GD_WORD);
    return true;
}

static void list_thread(const struct gd_layout *layout, const struct lister *lister, uint64_t tso)
{
    list(lister, tso + layout->tso_what_next, sizeof(uint16_t));
    list(lister, tso + layout->tso_why_blocked, sizeof(uint16_t));
    list(lister, tso + layout->tso_id, layout->tso_id_size);
    /* A closure, a descriptor or a time to wake at: the scheduler's, not the program's. */
    list(lister, tso + layout->tso_block_info, GD_WORD);
    list_pointers(lister, tso + layout->tso_global_link, 1);
}

/* The counts and links that are no edges. */
static void list_bookkeeping(const struct gd_layout *layout, const struct lister *lister,
                             const struct ghcdebug_closure *closure)
{
    uint64_t address = closure->address, fields = address + layout->header_size;
    switch (closure->info->type) {
    case GHCDEBUG_MUT_ARR_PTRS_CLEAN ... GHCDEBUG_MUT_ARR_PTRS_FROZEN_CLEAN:
        list(lister, fields, 2 * GD_WORD);
        break;
    case GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN ... GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
    case GHCDEBUG_ARR_WORDS:
    case GHCDEBUG_PAP:
        list(lister, fields, GD_WORD);
        break;
    case GHCDEBUG_AP:
        list(lister, fields + (THUNK_PAYLOAD + PAP_COUNTS) * GD_WORD, GD_WORD);
        break;
    case GHCDEBUG_AP_STACK:
        list(lister, fields + AP_STACK_WORDS * GD_WORD, GD_WORD);
        break;
    case GHCDEBUG_TREC_CHUNK:
        list(lister, fields + TREC_USED * GD_WORD, GD_WORD);
        break;
    case GHCDEBUG_CONTINUATION:
        list(lister, fields + CONTINUATION_WORDS * GD_WORD, GD_WORD);
        break;
    case GHCDEBUG_BCO:
    case GHCDEBUG_COMPACT_NFDATA:
        list(lister, fields, gd_own_size(layout, closure) - layout->header_size);
        break;
    case GHCDEBUG_WEAK:
        list_pointers(lister, address + layout->weak_link, 1);
        break;
    case GHCDEBUG_STACK:
        list(lister, address + layout->stack_size, sizeof(uint32_t));
        list(lister, address + layout->stack_sp, GD_WORD);
        break;
    case GHCDEBUG_TSO:
        list_thread(layout, lister, address);
        break;
    default:
        break;
    }
}

struct ghcdebug_error *gd_structure_parts(struct gd_access *access,
                                          const struct ghcdebug_closure *closure, gd_part_fn *each,
                                          void *context)
{
    struct lister lister = {each, context};
    list(&lister, closure->address, gd_is_profiled(access->layout) ? 2 * GD_WORD : GD_WORD);
    list_bookkeeping(access->layout, &lister, closure);
    if (ghcdebug_type_family(closure->info->type) == GHCDEBUG_FAMILY_ARRAY) {
        uint64_t elements, count;
        GD_TRY(gd_decode_fields(access, closure, &elements, &count));
        list_pointers(&lister, elements, count);
        return NULL;
    }
    GD_TRY(gd_decode_edges(access, closure, list_edge, &lister));
    return gd_decode_frames(access, closure, list_frame_header, &lister);
}
