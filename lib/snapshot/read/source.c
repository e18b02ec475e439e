#include "snapshot/read/source.h"

#include "rts/arch.h"
#include "snapshot/read/memory.h"
#include "snapshot/read/modules.h"
#include "snapshot/read/table.h"
#include "source/symbols/symbols.h"

#include <inttypes.h>

struct snapshot {
    struct gd_origin origin;
    struct gd_snapshot_file file;
    struct ghcdebug_facts facts;
    struct gd_layout layout;
    struct ghcdebug_snapshot_summary summary;
    char *program, *taken_from, *problem, *build_id;
    GArray *modules;
};

struct source {
    struct gd_source source;
    const struct snapshot *snapshot;
    struct gd_snapshot_memory *memory;
    struct gd_sorted_table infos, names, cost_centres, recipes;
};

static struct ghcdebug_error *read_memory(struct gd_source *source, struct gd_read *reads,
                                          size_t count)
{
    return gd_snapshot_memory_read(((struct source *)source)->memory, reads, count);
}

struct listing {
    gd_root_fn *each_root;
    gd_block_fn *each_block;
    void *context;
    uint64_t end; /* Of the last block. */
};

static struct ghcdebug_error *take_root(void *context, struct gd_cursor *entry)
{
    const struct listing *listing = context;
    struct gd_root root = {.address = gd_take_number(entry), .kind = GHCDEBUG_ROOT_OTHER};
    uint64_t kind = gd_take_number(entry);
    if (kind >= GHCDEBUG_ROOT_THREAD && kind < GHCDEBUG_ROOT_OTHER)
        root.kind = (enum ghcdebug_root_kind)kind;
    return listing->each_root(listing->context, &root);
}

static struct ghcdebug_error *list_roots(struct gd_source *source, gd_root_fn *each, void *context)
{
    struct listing listing = {.each_root = each, .context = context};
    return gd_table_each(&((struct source *)source)->snapshot->file, GD_RECORD_ROOTS, take_root,
                         &listing);
}

static struct ghcdebug_error *take_block(void *context, struct gd_cursor *entry)
{
    struct listing *listing = context;
    uint64_t gap = gd_take_number(entry);
    struct ghcdebug_block block = {.address = listing->end + gap, .size = gd_take_number(entry)};
    block.used = gd_take_number(entry);
    block.flags = (uint32_t)gd_take_number(entry);
    block.generation = (uint32_t)gd_take_number(entry);
    listing->end = block.address + block.size;
    if (gap >= GD_ADDRESS_LIMIT || block.size >= GD_ADDRESS_LIMIT ||
        listing->end > GD_ADDRESS_LIMIT || !block.size || block.used > block.size)
        entry->overrun = true;
    return entry->overrun ? NULL : listing->each_block(listing->context, &block);
}

static struct ghcdebug_error *list_blocks(struct gd_source *source, gd_block_fn *each,
                                          void *context)
{
    struct listing listing = {.each_block = each, .context = context};
    return gd_table_each(&((struct source *)source)->snapshot->file, GD_RECORD_BLOCKS, take_block,
                         &listing);
}

static void take_bitmap(struct gd_cursor *entry, struct gd_info *info)
{
    uint64_t size = gd_take_number(entry);
    info->bitmap_missing = size == 0;
    if (size-- <= 1)
        return;
    if (size > GD_MOST_BITMAP_BITS) {
        entry->overrun = true;
        return;
    }
    info->bitmap_size = (uint32_t)size;
    info->bitmap = g_new(uint64_t, (size + 63) / 64);
    for (size_t i = 0; i < (size + 63) / 64; i++)
        info->bitmap[i] = gd_take_number(entry);
}

static struct ghcdebug_error *take_info(void *context, struct gd_cursor *entry)
{
    struct gd_info *info = context;
    uint64_t type = gd_take_number(entry);
    if (type <= UINT8_MAX && ghcdebug_type_name((enum ghcdebug_type)type))
        info->public.type = (enum ghcdebug_type)type;
    info->public.pointers = (uint32_t)gd_take_number(entry);
    info->public.non_pointers = (uint32_t)gd_take_number(entry);
    info->public.tag = (uint32_t)gd_take_number(entry);
    info->public.arity = (uint32_t)gd_take_number(entry);
    info->public.srt = gd_take_number(entry);
    info->constructor = gd_take_string(entry);
    info->prof_type = gd_take_string(entry);
    info->prof_description = gd_take_string(entry);
    take_bitmap(entry, info);
    return NULL;
}

static struct ghcdebug_error *find_info(struct gd_source *source, uint64_t pointer,
                                        struct gd_info *out)
{
    struct ghcdebug_error *err =
        gd_sorted_table_find(&((struct source *)source)->infos, pointer, take_info, out);
    if (!err && out->public.type == GHCDEBUG_INVALID_OBJECT)
        err = gd_error(GHCDEBUG_ERR_MISSING, "the snapshot describes no info table at 0x%" PRIx64,
                       pointer);
    if (err)
        gd_info_clear(out);
    else
        out->public.pointer = pointer;
    return err;
}

static struct ghcdebug_error *take_name(void *context, struct gd_cursor *entry)
{
    struct gd_name *name = context;
    name->flags = gd_take_number(entry);
    char **strings[] = {&name->package, &name->module, &name->label, &name->type, &name->location};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = gd_take_string(entry);
    if (!name->flags || entry->overrun)
        gd_name_clear(name);
    return NULL;
}

static struct ghcdebug_error *find_name(struct gd_source *source, uint64_t address,
                                        struct gd_name *out)
{
    return gd_sorted_table_find(&((struct source *)source)->names, address, take_name, out);
}

static struct ghcdebug_error *take_cost_centre(void *context, struct gd_cursor *entry)
{
    struct gd_cost_centre *centre = context;
    centre->parent = gd_take_number(entry);
    centre->module = gd_take_string(entry);
    centre->label = gd_take_string(entry);
    centre->location = gd_take_string(entry);
    return NULL;
}

static struct ghcdebug_error *find_cost_centre(struct gd_source *source, uint64_t stack,
                                               struct gd_cost_centre *out)
{
    struct gd_cost_centre centre = {0};
    struct ghcdebug_error *err = gd_sorted_table_find(&((struct source *)source)->cost_centres,
                                                      stack, take_cost_centre, &centre);
    if (!err && centre.module && centre.label && centre.location) {
        *out = centre;
        return NULL;
    }
    g_free(centre.module);
    g_free(centre.label);
    g_free(centre.location);
    return err ? err
               : gd_error_at(GHCDEBUG_ERR_MISSING, stack,
                             "the snapshot has no cost-centre stack at 0x%" PRIx64, stack);
}

static struct ghcdebug_error *take_recipe(void *context, struct gd_cursor *entry)
{
    *(char **)context = gd_take_string(entry);
    return NULL;
}

static struct ghcdebug_error *find_recipe(struct gd_source *source, uint64_t pointer, char **out)
{
    return gd_sorted_table_find(&((struct source *)source)->recipes, pointer, take_recipe, out);
}

static void close_source(struct gd_source *base)
{
    struct source *source = (struct source *)base;
    gd_snapshot_memory_free(source->memory);
    gd_sorted_table_deinit(&source->infos);
    gd_sorted_table_deinit(&source->names);
    gd_sorted_table_deinit(&source->cost_centres);
    gd_sorted_table_deinit(&source->recipes);
    g_free(source);
}

static const struct gd_source_ops source_ops = {
    .read = read_memory,
    .roots = list_roots,
    .blocks = list_blocks,
    .info = find_info,
    .cost_centre = find_cost_centre,
    .name = find_name,
    .recipe = find_recipe,
    .close = close_source,
};

const struct ghcdebug_snapshot_summary *gd_snapshot_summary_of(const struct gd_source *source)
{
    return source->ops == &source_ops ? &((const struct source *)source)->snapshot->summary : NULL;
}

static struct ghcdebug_error *freeze(struct gd_origin *origin, struct gd_source **out)
{
    const struct snapshot *snapshot = (struct snapshot *)origin;
    const struct gd_snapshot_file *file = &snapshot->file;
    struct source *source = g_new0(struct source, 1);
    source->snapshot = snapshot;
    source->memory = gd_snapshot_memory_new(file);
    gd_sorted_table_init(&source->infos, file, GD_RECORD_INFOS);
    gd_sorted_table_init(&source->names, file, GD_RECORD_NAMES);
    gd_sorted_table_init(&source->cost_centres, file, GD_RECORD_COST_CENTRES);
    gd_sorted_table_init(&source->recipes, file, GD_RECORD_RECIPES);
    source->source = (struct gd_source){
        .ops = &source_ops,
        .closures_only = true,
        .env = file->env,
        .facts = snapshot->facts,
        .layout = snapshot->layout,
        .missed = snapshot->summary.missed,
        .problem = snapshot->problem ? snapshot->problem : "the heap was saved incomplete",
        .build_id = snapshot->build_id,
        .modules = (const void *)snapshot->modules->data,
        .module_count = snapshot->modules->len,
        .content_id = g_checksum_get_string(file->content),
        .concurrent_reads = true,
        .memory_used = gd_snapshot_memory_bound(source->memory) +
                       file->index->len * sizeof(struct gd_index_entry),
    };
    *out = &source->source;
    return NULL;
}

static void close_origin(struct gd_origin *origin)
{
    struct snapshot *snapshot = (struct snapshot *)origin;
    gd_snapshot_file_close(&snapshot->file);
    g_free(snapshot->program);
    g_free(snapshot->taken_from);
    g_free(snapshot->problem);
    g_free(snapshot->build_id);
    g_clear_pointer(&snapshot->modules, g_array_unref);
    g_free(snapshot);
}

static struct ghcdebug_error *take_facts(void *context, struct gd_cursor *entry)
{
    struct snapshot *snapshot = context;
    if (snapshot->program)
        return NULL;
    struct ghcdebug_facts *facts = &snapshot->facts;
    facts->program = snapshot->program = gd_take_string(entry);
    if (!facts->program)
        return gd_snapshot_corrupt(&snapshot->file, "it names no program");
    facts->origin = "snapshot";
    snapshot->taken_from = gd_take_string(entry);
    facts->ghc_version = (uint32_t)gd_take_number(entry);
    facts->ghc_patch = (uint32_t)gd_take_number(entry);
    facts->way = gd_take_number(entry);
    facts->lacks = gd_take_number(entry);
    facts->pid = (int64_t)gd_take_number(entry);
    facts->rss = gd_take_number(entry);
    facts->heap_rss = gd_take_number(entry);
    facts->timestamp_ns = (int64_t)gd_take_number(entry);
    facts->pause_ns = gd_take_number(entry);

    struct ghcdebug_snapshot_summary *summary = &snapshot->summary;
    summary->path = snapshot->file.name;
    summary->taken_from = snapshot->taken_from ? snapshot->taken_from : "unknown";
    summary->format_version = snapshot->file.version;
    summary->file_size = snapshot->file.size;
    summary->count = gd_take_number(entry);
    summary->size = gd_take_number(entry);
    summary->missed = gd_take_number(entry);
    summary->problem = snapshot->problem = gd_take_string(entry);
    summary->complete = summary->missed == 0;
    /* Without this field, only a heap taken by pid has its returned pages within `heap_rss`. */
    if (!entry->left && strcmp(summary->taken_from, "process") != 0)
        facts->lacks |= GHCDEBUG_LACKS_RETURNED;
    facts->returned_rss = gd_take_number(entry);
    snapshot->build_id = gd_take_string(entry);
    g_autofree char *architecture = entry->left ? gd_take_string(entry) : g_strdup(gd_x86_64.name);
    facts->architecture = gd_known_arch_name(architecture);
    return NULL;
}

static struct ghcdebug_error *take_layout_field(void *context, struct gd_cursor *entry)
{
    struct gd_layout *layout = context;
    g_autofree char *name = gd_take_string(entry);
    uint32_t value = (uint32_t)gd_take_number(entry);
#define SET_IF_NAMED(field) layout->field = g_strcmp0(name, #field) == 0 ? value : layout->field;
    GD_LAYOUT_FIELDS(SET_IF_NAMED)
#undef SET_IF_NAMED
    return NULL;
}

static struct ghcdebug_error *read_description(struct snapshot *snapshot)
{
    const struct gd_snapshot_file *file = &snapshot->file;
    GD_TRY(gd_table_each(file, GD_RECORD_FACTS, take_facts, snapshot));
    if (!snapshot->program)
        return gd_snapshot_corrupt(file, "it has no facts");
    GD_TRY(gd_table_each(file, GD_RECORD_LAYOUT, take_layout_field, &snapshot->layout));
    GD_TRY(gd_snapshot_modules(file, &snapshot->modules));
    return gd_layout_check(&snapshot->layout);
}

bool gd_is_snapshot(const uint8_t *head, size_t size)
{
    /* Up to the line ends, so that a file that is cut or was copied as text is called that. */
    return memcmp(head, GD_SNAPSHOT_MAGIC, MIN(size, 8)) == 0;
}

struct ghcdebug_error *gd_open_snapshot(const struct gd_env *env, const char *name, int fd,
                                        struct gd_origin **out)
{
    static const struct gd_origin_ops origin_ops = {.freeze = freeze, .close = close_origin};
    struct snapshot *snapshot = g_new0(struct snapshot, 1);
    snapshot->origin.ops = &origin_ops;
    *out = &snapshot->origin;
    GD_TRY(gd_snapshot_file_open(&snapshot->file, env, name, fd));
    return read_description(snapshot);
}
