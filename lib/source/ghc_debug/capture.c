#include "source/ghc_debug/capture.h"

#include "base/ledger.h"
#include "source/symbols/symbols.h"

#include <ghcdebug/text.h>
#include <inttypes.h>

/* Of one entry in a hash table, with the allocator's share. */
#define ENTRY_BYTES 48
/* What a megablock costs in a mirror, in the block table and in the heap layer. */
#define BYTES_PER_MEGABLOCK 1024

static void free_table(void *value)
{
    struct gd_table *table = value;
    gd_info_clear(&table->info);
    gd_name_clear(&table->name);
    g_free(table);
}

static void free_centre(void *value)
{
    struct gd_cost_centre *centre = value;
    g_free(centre->module);
    g_free(centre->label);
    g_free(centre->location);
    g_free(centre);
}

struct gd_capture *gd_capture_new(const struct gd_env *env, const char *origin)
{
    struct gd_capture *capture = g_new(struct gd_capture, 1);
    *capture = (struct gd_capture){
        .env = env,
        .facts = {.origin = origin,
                  .way = GHCDEBUG_WAY_THREADED,
                  .lacks = GHCDEBUG_LACKS_BLOCK_DETAIL | GHCDEBUG_LACKS_WEAK_LIST |
                           GHCDEBUG_LACKS_SYMBOLS},
        .memory = gd_mirror_new(env->tmpdir),
        .groups.megablocks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .listed_roots = gd_queue_new(env->tmpdir),
        .saved = gd_queue_new(env->tmpdir),
        .roots = gd_queue_new(env->tmpdir),
        .loose = g_hash_table_new(NULL, NULL),
        .tables = g_hash_table_new_full(NULL, NULL, NULL, free_table),
        .stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .centres = g_hash_table_new_full(NULL, NULL, NULL, free_centre),
        .buffer = g_malloc(GD_MEGABLOCK),
    };
    return capture;
}

void gd_capture_free(struct gd_capture *capture)
{
    if (!capture)
        return;
    gd_mirror_free(capture->memory);
    g_hash_table_unref(capture->groups.megablocks);
    gd_queue_free(capture->listed_roots);
    gd_queue_free(capture->saved);
    gd_queue_free(capture->roots);
    g_hash_table_unref(capture->loose);
    g_hash_table_unref(capture->tables);
    g_hash_table_unref(capture->stacks);
    g_hash_table_unref(capture->centres);
    g_free(capture->buffer);
    g_free(capture->program);
    g_free(capture);
}

void gd_capture_tell_limits(const struct gd_capture *capture)
{
    gd_notice(capture->env, "ghc-debug does not list weak pointers, so what only the value or "
                            "finalizer of one keeps alive may be left out");
}

struct ghcdebug_error *gd_capture_charge(struct gd_capture *capture, uint64_t bytes)
{
    capture->memory_used += bytes + ENTRY_BYTES;
    if (capture->memory_used <= gd_ledger_share(capture->env, GD_SHARE_CAPTURE))
        return NULL;
    return gd_error(GHCDEBUG_ERR_LIMIT, "the program's info tables, names and static closures need "
                                        "more than half of the memory limit; raise `memory_limit`");
}

struct ghcdebug_error *gd_capture_write(const struct gd_capture *capture, struct gd_mirror *mirror,
                                        uint64_t address, const void *bytes, size_t size)
{
    uint64_t most = gd_ledger_share(capture->env, GD_SHARE_IMAGE) / BYTES_PER_MEGABLOCK;
    if (gd_mirror_spread(mirror) > most)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "the heap is spread over more than %s; raise `memory_limit`",
                        ghcdebug_format_size((int64_t)(most * GD_MEGABLOCK)).text);
    return gd_mirror_write(mirror, address, bytes, size);
}

static void *find_or_add(struct gd_capture *capture, GHashTable *table, uint64_t key, size_t size)
{
    void *value = g_hash_table_lookup(table, GSIZE_TO_POINTER(key));
    if (!value) {
        g_hash_table_insert(table, GSIZE_TO_POINTER(key), value = g_malloc0(size));
        capture->memory_used += size + ENTRY_BYTES;
    }
    return value;
}

struct gd_table *gd_capture_table(struct gd_capture *capture, uint64_t pointer)
{
    return find_or_add(capture, capture->tables, pointer, sizeof(struct gd_table));
}

struct gd_stack_record *gd_capture_stack(struct gd_capture *capture, uint64_t address)
{
    return find_or_add(capture, capture->stacks, address, sizeof(struct gd_stack_record));
}

struct gd_table *gd_capture_known_table(const struct gd_capture *capture, uint64_t pointer)
{
    struct gd_table *table = g_hash_table_lookup(capture->tables, GSIZE_TO_POINTER(pointer));
    return table && table->info.public.type ? table : NULL;
}

static struct gd_capture *capture_of(struct gd_source *source)
{
    return ((struct gd_capture_source *)source)->capture;
}

static struct ghcdebug_error *read_memory(struct gd_source *source, struct gd_read *reads,
                                          size_t count)
{
    for (struct gd_read *read = reads; read < reads + count; read++)
        GD_TRY(gd_mirror_read_sparse(capture_of(source)->memory, read));
    return NULL;
}

static struct ghcdebug_error *list_roots(struct gd_source *source, gd_root_fn *each, void *context)
{
    struct gd_queue *roots = capture_of(source)->roots;
    for (uint64_t i = 0, address, kind; i < gd_queue_length(roots); i += 2) {
        GD_TRY(gd_queue_peek(roots, i, &address));
        GD_TRY(gd_queue_peek(roots, i + 1, &kind));
        GD_TRY(each(context, &(struct gd_root){address, (enum ghcdebug_root_kind)kind, false}));
    }
    return NULL;
}

static struct ghcdebug_error *list_blocks(struct gd_source *source, gd_block_fn *each,
                                          void *context)
{
    return gd_groups_list(&capture_of(source)->groups, each, context);
}

static struct ghcdebug_error *find_info(struct gd_source *source, uint64_t pointer,
                                        struct gd_info *out)
{
    const struct gd_table *table = gd_capture_known_table(capture_of(source), pointer);
    if (!pointer)
        return gd_error(GHCDEBUG_ERR_MISSING, "ghc-debug did not record it");
    if (!table)
        return gd_error_at(GHCDEBUG_ERR_MISSING, pointer,
                           "ghc-debug did not record the info table at 0x%" PRIx64, pointer);
    *out = table->info;
    out->constructor = g_strdup(table->info.constructor);
    out->bitmap = g_memdup2(out->bitmap, (out->bitmap_size + 63) / 64 * GD_WORD);
    return NULL;
}

static struct ghcdebug_error *find_name(struct gd_source *source, uint64_t address,
                                        struct gd_name *out)
{
    const struct gd_table *table = gd_capture_known_table(capture_of(source), address);
    if (table && table->name.flags)
        *out = (struct gd_name){
            .module = g_strdup(table->name.module),
            .label = g_strdup(table->name.label),
            .type = g_strdup(table->name.type),
            .location = g_strdup(table->name.location),
            .flags = table->name.flags,
        };
    return NULL;
}

static struct ghcdebug_error *find_cost_centre(struct gd_source *source, uint64_t address,
                                               struct gd_cost_centre *out)
{
    const struct gd_capture *capture = capture_of(source);
    const struct gd_stack_record *stack =
        g_hash_table_lookup(capture->stacks, GSIZE_TO_POINTER(address));
    const struct gd_cost_centre *centre =
        stack ? g_hash_table_lookup(capture->centres, GSIZE_TO_POINTER(stack->centre)) : NULL;
    if (!centre)
        return gd_error_at(GHCDEBUG_ERR_MISSING, address,
                           "ghc-debug did not record the cost-centre stack at 0x%" PRIx64
                           "; it does from its release 0.6",
                           address);
    *out = (struct gd_cost_centre){stack->parent, g_strdup(centre->module), g_strdup(centre->label),
                                   g_strdup(centre->location)};
    return NULL;
}

static void close_source(struct gd_source *source)
{
    g_free(source);
}

const struct gd_source_ops gd_capture_source_ops = {
    .read = read_memory,
    .roots = list_roots,
    .blocks = list_blocks,
    .info = find_info,
    .cost_centre = find_cost_centre,
    .name = find_name,
    .close = close_source,
};

void gd_capture_source_init(struct gd_capture_source *source, struct gd_capture *capture)
{
    source->capture = capture;
    source->source = (struct gd_source){
        .ops = &gd_capture_source_ops,
        .closures_only = true,
        .env = capture->env,
        .facts = capture->facts,
        .layout = capture->layout,
        .concurrent_reads = true,
        .cheap_reads = true,
        .memory_used = capture->memory_used + GD_MEGABLOCK,
    };
    source->source.facts.program = capture->program;
}
