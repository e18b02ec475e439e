/* The info records of a heap, each fetched once. */
#include "heap/parts.h"

#include <inttypes.h>

/* GHC itself, with its libraries, has under a million info tables. */
#define MOST_INFOS (1U << 22)

static void free_info(gpointer info)
{
    gd_info_clear(info);
    g_free(info);
}

void gd_infos_init(struct gd_infos *infos)
{
    g_mutex_init(&infos->lock);
    infos->by_pointer = g_hash_table_new(NULL, NULL);
    infos->by_index = g_ptr_array_new_with_free_func(free_info);
}

void gd_infos_clear(struct gd_infos *infos)
{
    g_mutex_clear(&infos->lock);
    g_hash_table_destroy(infos->by_pointer);
    g_ptr_array_unref(infos->by_index);
}

static struct ghcdebug_error *fetch(struct ghcdebug_heap *heap, uint64_t pointer,
                                    struct gd_info *info)
{
    if (!heap->source->closures_only)
        return gd_info_parse(gd_heap_static_access(heap), pointer, info);
    struct gd_source *source = gd_heap_lock_source(heap);
    struct ghcdebug_error *err = source->ops->info(source, pointer, info);
    gd_heap_unlock_source(heap);
    return err;
}

/* What the decoder relies on, whichever source the record came from. */
static struct ghcdebug_error *check(uint64_t pointer, const struct gd_info *info)
{
    const struct ghcdebug_info *public = &info->public;
    if (!ghcdebug_type_name(public->type) || public->type == GHCDEBUG_INVALID_OBJECT)
        return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, pointer,
                           "its info table at 0x%" PRIx64 " has the unknown type %u", pointer,
                           (unsigned)public->type);
    bool has_fields = ghcdebug_type_family(public->type) != GHCDEBUG_FAMILY_FRAME &&
                      public->type != GHCDEBUG_THUNK_SELECTOR;
    if ((has_fields &&
         (public->pointers > GD_MOST_FIELDS || public->non_pointers > GD_MOST_FIELDS)) ||
        info->bitmap_size > GD_MOST_BITMAP_BITS || (info->bitmap_size && !info->bitmap))
        return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, pointer,
                           "its info table at 0x%" PRIx64 " has an impossible size", pointer);
    return NULL;
}

static struct ghcdebug_error *add(struct ghcdebug_heap *heap, uint64_t pointer,
                                  const struct gd_info **out)
{
    struct gd_infos *infos = &heap->infos;
    if (infos->by_index->len == MOST_INFOS)
        return gd_error(GHCDEBUG_ERR_LIMIT, "the heap has more than the limit of %u info tables",
                        MOST_INFOS);
    struct gd_info *info = g_new0(struct gd_info, 1);
    struct ghcdebug_error *err = fetch(heap, pointer, info);
    if (!err)
        err = check(pointer, info);
    if (err) {
        free_info(info);
        return err;
    }
    info->public.pointer = pointer;
    info->public.srt = gd_untag(info->public.srt);
    info->public.index = infos->by_index->len;
    info->public.key = info->constructor && *info->constructor
                           ? info->constructor
                           : ghcdebug_type_name(info->public.type);
    g_ptr_array_add(infos->by_index, info);
    g_hash_table_insert(infos->by_pointer, GSIZE_TO_POINTER(pointer), info);
    *out = info;
    return NULL;
}

struct ghcdebug_error *gd_heap_info(struct ghcdebug_heap *heap, uint64_t pointer,
                                    const struct gd_info **out)
{
    g_mutex_lock(&heap->infos.lock);
    const struct gd_info *info =
        g_hash_table_lookup(heap->infos.by_pointer, GSIZE_TO_POINTER(pointer));
    struct ghcdebug_error *err = info ? NULL : add(heap, pointer, &info);
    g_mutex_unlock(&heap->infos.lock);
    if (!err)
        *out = info;
    return err;
}

uint32_t gd_heap_info_count(struct ghcdebug_heap *heap)
{
    g_mutex_lock(&heap->infos.lock);
    uint32_t count = heap->infos.by_index->len;
    g_mutex_unlock(&heap->infos.lock);
    return count;
}

const struct gd_info *gd_heap_info_at(struct ghcdebug_heap *heap, uint32_t index)
{
    g_mutex_lock(&heap->infos.lock);
    const struct gd_info *info = heap->infos.by_index->pdata[index];
    g_mutex_unlock(&heap->infos.lock);
    return info;
}
