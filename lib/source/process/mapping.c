#include "source/process/mapping.h"

#define USUAL_HEAP UINT64_C(0x4200000000)
#define LEAST_RESERVATION (UINT64_C(256) << 20)

static void clear_mapping(void *mapping)
{
    g_free(((struct gd_mapping *)mapping)->path);
}

GArray *gd_mappings_new(void)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct gd_mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    return mappings;
}

const void *gd_find_extent(const GArray *array, uint64_t address)
{
    size_t size = g_array_get_element_size((GArray *)array), low = 0, high = array->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct gd_extent *extent = (const void *)(array->data + middle * size);
        if (address < extent->start)
            high = middle;
        else if (address >= extent->end)
            low = middle + 1;
        else
            return extent;
    }
    return NULL;
}

const struct gd_mapping *gd_mapping_at(const GArray *mappings, uint64_t address)
{
    return gd_find_extent(mappings, address);
}

static bool is_megablocks(const struct gd_mapping *mapping)
{
    return mapping && !mapping->path && !mapping->executable &&
           mapping->extent.start % GD_MEGABLOCK == 0;
}

struct gd_extent gd_heap_reservation(const GArray *mappings, uint64_t address)
{
    struct gd_extent heap = {address, address};
    bool reserved = false;
    const struct gd_mapping *next;
    while (is_megablocks(next = gd_mapping_at(mappings, heap.end))) {
        heap = (struct gd_extent){MIN(heap.start, next->extent.start), next->extent.end};
        reserved |= !next->readable;
    }
    while (is_megablocks(next = gd_mapping_at(mappings, heap.start - 1)))
        heap.start = next->extent.start;
    /* A core may leave out the part that is only reserved. */
    return reserved || heap.start == USUAL_HEAP ? heap : (struct gd_extent){0};
}

bool gd_has_usual_heap(const GArray *mappings)
{
    const struct gd_mapping *mapping = gd_mapping_at(mappings, USUAL_HEAP);
    return is_megablocks(mapping) && mapping->extent.start == USUAL_HEAP && mapping->writable;
}

bool gd_may_have_heap(const GArray *mappings)
{
    for (guint i = 1; i < mappings->len; i++) {
        const struct gd_mapping *rest = &g_array_index(mappings, struct gd_mapping, i);
        const struct gd_mapping *used = rest - 1;
        if (is_megablocks(used) && used->writable && is_megablocks(rest) && !rest->readable &&
            used->extent.end == rest->extent.start &&
            rest->extent.end - used->extent.start >= LEAST_RESERVATION)
            return true;
    }
    return gd_has_usual_heap(mappings);
}
