#include "snapshot/write/statics.h"

#include "base/sort.h"
#include "haskell/types.h"

/* Linux loads no program here on either processor, and the runtime puts no heap there. */
#define POOL_ADDRESS UINT64_C(0x7ffff0000000)
#define MOST_STATIC_BYTES GD_MEGABLOCK

/* A static constructor without pointers. */
struct candidate {
    uint64_t info_pointer; /* First, to sort by. */
    struct ghcdebug_closure closure;
    bool reached;
};

static void place(struct gd_placement *statics, uint64_t address, uint64_t original, uint64_t size,
                  bool needs_root)
{
    struct gd_static placed = {address, original, MIN(size, MOST_STATIC_BYTES), needs_root};
    g_array_append_val(statics->placed, placed);
}

static bool is_table_entry(const struct ghcdebug_info *info)
{
    return gd_type_of(info) == &gd_type_char || gd_type_of(info) == &gd_type_int;
}

/* Returns the next free address of the pool. */
static uint64_t place_alike(struct gd_placement *statics, const struct candidate *alike,
                            size_t count, uint64_t pool)
{
    const struct ghcdebug_closure *model = &alike->closure;
    if (count == 1 && !is_table_entry(model->info)) {
        place(statics, model->address, model->address, model->size, false);
        return pool;
    }
    size_t reached = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = alike[i].closure.address;
        g_hash_table_insert(statics->redirect, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(pool));
        statics->lowest_pooled = MIN(statics->lowest_pooled, address);
        statics->highest_pooled = MAX(statics->highest_pooled, address);
        reached += alike[i].reached;
    }
    for (size_t i = 0; i < MAX(reached, 1); i++, pool += model->size)
        place(statics, pool, model->address, model->size, i > 0);
    return pool;
}

static void place_candidates(struct gd_placement *statics, GArray *candidates)
{
    g_array_sort(candidates, gd_compare_addresses);
    const struct candidate *all = (const struct candidate *)candidates->data;
    uint64_t pool = POOL_ADDRESS;
    for (size_t first = 0, end = 0; first < candidates->len; first = end) {
        while (end < candidates->len && all[end].info_pointer == all[first].info_pointer)
            end++;
        pool = place_alike(statics, all + first, end - first, pool);
    }
}

struct ghcdebug_error *gd_place_statics(struct gd_placement *statics, const struct gd_kept *kept,
                                        bool pool)
{
    *statics = (struct gd_placement){
        .placed = g_array_sized_new(FALSE, FALSE, sizeof(struct gd_static), 1),
        .redirect = g_hash_table_new(NULL, NULL),
        .lowest_pooled = UINT64_MAX,
    };
    struct gd_access *access = gd_reader_access(ghcdebug_heap_reader(kept->heap));
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (size_t i = 0; i < kept->statics->len; i++) {
        uint64_t address = g_array_index(kept->statics, uint64_t, i);
        struct ghcdebug_closure closure;
        struct ghcdebug_error *err = gd_decode_closure(access, address, &closure);
        if (err) {
            GD_TRY(gd_unless_local(err));
        } else if (pool && !closure.info->pointers &&
                   ghcdebug_type_family(closure.info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR) {
            struct candidate candidate = {closure.info->pointer, closure,
                                          gd_static_was_reached(kept, address)};
            g_array_append_val(candidates, candidate);
        } else {
            place(statics, address, address, closure.size, false);
        }
    }
    place_candidates(statics, candidates);
    g_array_sort(statics->placed, gd_compare_addresses);
    /* A constructor without fields claims a word that, when static, is its neighbour's header. */
    struct gd_static *all = (struct gd_static *)statics->placed->data;
    for (size_t i = 1; i < statics->placed->len; i++)
        all[i - 1].size = MIN(all[i - 1].size, all[i].address - all[i - 1].address);
    return NULL;
}

uint64_t gd_placed_pointer(const struct gd_placement *statics, uint64_t pointer)
{
    uint64_t address = gd_untag(pointer);
    if (address < statics->lowest_pooled || address > statics->highest_pooled)
        return pointer;
    void *pooled = g_hash_table_lookup(statics->redirect, GSIZE_TO_POINTER(address));
    return pooled ? GPOINTER_TO_SIZE(pooled) | (pointer & GD_TAG_MASK) : pointer;
}

void gd_placement_clear(struct gd_placement *statics)
{
    if (!statics->placed)
        return;
    g_array_unref(statics->placed);
    g_hash_table_unref(statics->redirect);
}
