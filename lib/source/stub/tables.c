/* Roots and blocks, from the tables that the stub left in the frozen program's memory. */
#include "source/raw.h"
#include "source/stub/stub.h"
#include "wire.h"

#define MAX_HEAP (UINT64_C(1) << 40)
#define ROWS_AT_ONCE 65536
/* Past this, a saved object is also listed as the stable pointer that holds it. */
#define MAX_SAVED_TOLD_APART 65536

static struct ghcdebug_error *read_rows(struct gd_source *source, struct gd_stub_table table,
                                        uint64_t first, size_t count, struct gd_range *rows)
{
    struct gd_read read = {table.address + first * sizeof *rows, count * sizeof *rows, rows, 0};
    GD_TRY(source->ops->read(source, &read, 1));
    if (read.got < read.size)
        return gd_error_at(GHCDEBUG_ERR_PROTOCOL, read.address,
                           "the stub named a table that cannot be read");
    return NULL;
}

/* `*out` is for g_free, also on failure. */
static struct ghcdebug_error *read_runs(struct gd_source *source, struct gd_stub_table table,
                                        struct gd_range **out)
{
    struct gd_range *runs = *out = g_new(struct gd_range, table.count);
    GD_TRY(read_rows(source, table, 0, table.count, runs));
    uint64_t end = 0, total = 0;
    for (size_t i = 0; i < table.count; i++) {
        uint64_t address = runs[i].address, size = runs[i].size;
        if ((address | size) % GD_MEGABLOCK || address < end || address >= GD_ADDRESS_LIMIT ||
            size == 0 || size > GD_ADDRESS_LIMIT - address)
            return gd_error_at(GHCDEBUG_ERR_PROTOCOL, address,
                               "the stub listed megablocks that cannot exist");
        end = address + size;
        total += size;
    }
    return total <= MAX_HEAP
               ? NULL
               : gd_error(GHCDEBUG_ERR_LIMIT, "the heap is larger than the limit of 1 TiB");
}

static void add_run(GArray *runs, uint64_t start, uint64_t end)
{
    if (start < end)
        g_array_append_val(runs, ((struct gd_range){start, end - start}));
}

static GArray *runs_in_use(const struct gd_stub_heap *heap, const struct gd_range *runs,
                           const struct gd_range *unused)
{
    GArray *used = g_array_new(false, false, sizeof *runs);
    for (size_t i = 0, gap = 0, at = 0; i < heap->megablocks.count; i++) {
        uint64_t end = runs[i].address + runs[i].size;
        at = MAX(at, runs[i].address);
        for (; gap < heap->unused.count && unused[gap].address < end; gap++) {
            add_run(used, at, unused[gap].address);
            at = MAX(at, unused[gap].address + unused[gap].size);
        }
        add_run(used, at, end);
    }
    return used;
}

/* Free megablocks are often most of the heap, and are listed without reading their descriptors. */
struct merge {
    gd_block_fn *each;
    void *context;
    const struct gd_range *unused;
    size_t unused_count;
    uint64_t listed_until;
};

static struct ghcdebug_error *list_block(struct merge *merge, const struct ghcdebug_block *block)
{
    if (block->address < merge->listed_until)
        return gd_error_at(GHCDEBUG_ERR_PROTOCOL, block->address,
                           "the stub listed a megablock as free that is in use");
    merge->listed_until = block->address + block->size;
    return merge->each(merge->context, block);
}

static struct ghcdebug_error *list_unused_below(struct merge *merge, uint64_t limit)
{
    for (; merge->unused_count && merge->unused->address < limit;
         merge->unused++, merge->unused_count--) {
        for (uint64_t offset = 0; offset < merge->unused->size; offset += GD_MEGABLOCK) {
            struct ghcdebug_block block = {
                .address = merge->unused->address + offset + GD_DESCRIPTORS_SIZE,
                .size = GD_MEGABLOCK - GD_DESCRIPTORS_SIZE,
                .flags = GHCDEBUG_BLOCK_FREE,
            };
            GD_TRY(list_block(merge, &block));
        }
    }
    return NULL;
}

static struct ghcdebug_error *merge_block(void *merge, const struct ghcdebug_block *block)
{
    GD_TRY(list_unused_below(merge, block->address));
    return list_block(merge, block);
}

struct ghcdebug_error *gd_stub_blocks(struct gd_source *source, gd_block_fn *each, void *context)
{
    struct gd_stub_heap *heap = (struct gd_stub_heap *)source;
    g_autofree struct gd_range *runs = NULL, *unused = NULL;
    GD_TRY(read_runs(source, heap->megablocks, &runs));
    GD_TRY(read_runs(source, heap->unused, &unused));
    g_autoptr(GArray) used = runs_in_use(heap, runs, unused);
    struct merge merge = {each, context, unused, heap->unused.count, 0};
    GD_TRY(gd_raw_blocks(source, (void *)used->data, used->len, merge_block, &merge));
    return list_unused_below(&merge, UINT64_MAX);
}

struct listing {
    gd_root_fn *each;
    void *context;
    GHashTable *saved; /* How many of the stable pointers to an address are the stub's own. */
};

static size_t times_saved(const struct listing *listing, uint64_t address)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(listing->saved, GSIZE_TO_POINTER(address)));
}

static void set_times_saved(struct listing *listing, uint64_t address, size_t times)
{
    g_hash_table_insert(listing->saved, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(times));
}

static struct ghcdebug_error *list_row(struct listing *listing, uint64_t kind, uint64_t address)
{
    struct gd_root root = {address, GHCDEBUG_ROOT_OTHER, false};
    switch (kind) {
    case GD_WIRE_ROOT_THREADS:
        root = (struct gd_root){address, GHCDEBUG_ROOT_THREAD, true};
        break;
    case GD_WIRE_ROOT_WEAKS:
        root = (struct gd_root){address, GHCDEBUG_ROOT_WEAK, true};
        break;
    case GD_WIRE_ROOT_CAFS:
        root = (struct gd_root){address, GHCDEBUG_ROOT_CAF, true};
        break;
    case GD_WIRE_ROOT_SAVED:
        root.kind = GHCDEBUG_ROOT_SAVED;
        if (g_hash_table_size(listing->saved) < MAX_SAVED_TOLD_APART)
            set_times_saved(listing, gd_untag(address),
                            times_saved(listing, gd_untag(address)) + 1);
        break;
    }
    return listing->each(listing->context, &root);
}

static struct ghcdebug_error *list_stable_pointer(void *context, const struct gd_root *root)
{
    struct listing *listing = context;
    size_t times = times_saved(listing, gd_untag(root->address));
    if (times == 0)
        return listing->each(listing->context, root);
    set_times_saved(listing, gd_untag(root->address), times - 1);
    return NULL;
}

struct ghcdebug_error *gd_stub_roots(struct gd_source *source, gd_root_fn *each, void *context)
{
    struct gd_stub_heap *heap = (struct gd_stub_heap *)source;
    g_autoptr(GHashTable) saved = g_hash_table_new(NULL, NULL);
    g_autofree struct gd_range *rows = g_new(struct gd_range, MIN(heap->roots.count, ROWS_AT_ONCE));
    struct listing listing = {each, context, saved};
    for (uint64_t first = 0; first < heap->roots.count; first += ROWS_AT_ONCE) {
        size_t count = MIN(heap->roots.count - first, ROWS_AT_ONCE);
        GD_TRY(read_rows(source, heap->roots, first, count, rows));
        for (size_t i = 0; i < count; i++)
            GD_TRY(list_row(&listing, rows[i].address, rows[i].size));
    }
    GD_TRY(gd_raw_stable_pointers(source, heap->stable_pointers.address,
                                  heap->stable_pointers.count, list_stable_pointer, &listing));
    if (!heap->lacks_cafs)
        return NULL;
    g_autofree struct gd_range *runs = NULL;
    GD_TRY(read_runs(source, heap->megablocks, &runs));
    return gd_raw_kept_cafs(source, runs, heap->megablocks.count, each, context);
}
