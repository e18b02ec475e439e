/* All that a snapshot holds beside the heap's bytes. */
#include "snapshot/write/writer.h"

#include "base/sort.h"
#include "haskell/records/records.h"
#include "haskell/types.h"
#include "heap/parts.h"
#include "source/symbols/symbols.h"

#include <elf.h>

struct listing {
    struct gd_snapshot_writer *writer;
    uint64_t end; /* Of the last block. */
    struct ghcdebug_error *err;
};

static bool put_root(void *context, const struct ghcdebug_root *root)
{
    struct listing *listing = context;
    struct gd_snapshot_output *output = &listing->writer->output;
    gd_entry_number(output, gd_placed_pointer(&listing->writer->statics, root->address));
    gd_entry_number(output, root->kind);
    listing->err = gd_end_entry(output, GD_RECORD_ROOTS, 0);
    return !listing->err;
}

static struct ghcdebug_error *outcome(struct listing *listing, struct ghcdebug_error *err)
{
    if (!listing->err)
        return err;
    ghcdebug_error_free(err);
    return listing->err;
}

static struct ghcdebug_error *write_roots(struct gd_snapshot_writer *writer)
{
    struct listing listing = {.writer = writer};
    GD_TRY(
        gd_unless_local(outcome(&listing, ghcdebug_heap_roots(writer->heap, put_root, &listing))));
    for (size_t i = 0; i < writer->statics.placed->len && !listing.err; i++) {
        const struct gd_static *placed =
            &g_array_index(writer->statics.placed, struct gd_static, i);
        if (placed->needs_root)
            put_root(&listing, &(struct ghcdebug_root){placed->address, GHCDEBUG_ROOT_OTHER});
    }
    return listing.err;
}

static bool put_block(void *context, const struct ghcdebug_block *block)
{
    struct listing *listing = context;
    struct gd_snapshot_output *output = &listing->writer->output;
    gd_entry_number(output, block->address - listing->end);
    gd_entry_number(output, block->size);
    gd_entry_number(output, MIN(block->used, block->size));
    gd_entry_number(output, block->flags);
    gd_entry_number(output, block->generation);
    listing->end = block->address + block->size;
    listing->err = gd_end_entry(output, GD_RECORD_BLOCKS, 0);
    return !listing->err;
}

static struct ghcdebug_error *write_blocks(struct gd_snapshot_writer *writer)
{
    struct listing listing = {.writer = writer};
    return outcome(&listing, ghcdebug_heap_blocks(writer->heap, put_block, &listing));
}

static struct ghcdebug_error *write_info(struct gd_snapshot_writer *writer, uint64_t pointer)
{
    struct gd_snapshot_output *output = &writer->output;
    const struct gd_info *info;
    GD_TRY(gd_heap_info(writer->heap, pointer, &info));
    gd_entry_number(output, pointer);
    gd_entry_number(output, info->public.type);
    gd_entry_number(output, info->public.pointers);
    gd_entry_number(output, info->public.non_pointers);
    gd_entry_number(output, info->public.tag);
    gd_entry_number(output, info->public.arity);
    gd_entry_number(output, gd_placed_pointer(&writer->statics, info->public.srt));
    gd_entry_string(output, info->constructor);
    gd_entry_string(output, info->prof_type);
    gd_entry_string(output, info->prof_description);
    gd_entry_number(output, info->bitmap_missing ? 0 : info->bitmap_size + 1);
    for (size_t i = 0; !info->bitmap_missing && i * 64 < info->bitmap_size; i++)
        gd_entry_number(output, info->bitmap[i]);
    return gd_end_entry(output, GD_RECORD_INFOS, pointer);
}

static struct ghcdebug_error *write_name(struct gd_snapshot_writer *writer, uint64_t address)
{
    struct gd_snapshot_output *output = &writer->output;
    const struct ghcdebug_name *name;
    GD_TRY(ghcdebug_heap_name(writer->heap, address, &name));
    if (!name)
        return NULL;
    gd_entry_number(output, address);
    gd_entry_number(output, name->flags);
    gd_entry_string(output, name->package);
    gd_entry_string(output, name->module);
    gd_entry_string(output, name->label);
    gd_entry_string(output, name->type);
    gd_entry_string(output, name->location);
    return gd_end_entry(output, GD_RECORD_NAMES, address);
}

static struct ghcdebug_error *write_cost_centre(struct gd_snapshot_writer *writer, uint64_t stack)
{
    struct gd_snapshot_output *output = &writer->output;
    const struct ghcdebug_cost_centre *centre;
    GD_TRY(ghcdebug_heap_cost_centre(writer->heap, stack, &centre));
    gd_entry_number(output, stack);
    gd_entry_number(output, centre->parent);
    gd_entry_string(output, centre->module ? centre->module : "");
    gd_entry_string(output, centre->label ? centre->label : "");
    gd_entry_string(output, centre->location ? centre->location : "");
    return gd_end_entry(output, GD_RECORD_COST_CENTRES, stack);
}

static struct ghcdebug_error *write_recipe(struct gd_snapshot_writer *writer, uint64_t pointer)
{
    const struct gd_info *info;
    GD_TRY(gd_heap_info(writer->heap, pointer, &info));
    bool worth_it = g_hash_table_contains(writer->in_heap, info) && !gd_form_of(&info->public);
    const char *recipe = gd_record_recipe(writer->heap, &info->public, worth_it);
    if (!recipe)
        return gd_check_cancel(gd_heap_env(writer->heap));
    gd_entry_number(&writer->output, pointer);
    gd_entry_string(&writer->output, recipe);
    return gd_end_entry(&writer->output, GD_RECORD_RECIPES, pointer);
}

typedef struct ghcdebug_error *write_fn(struct gd_snapshot_writer *writer, uint64_t address);

/* An address that the heap cannot describe gets no entry, so the snapshot cannot either. */
static struct ghcdebug_error *write_sorted(struct gd_snapshot_writer *writer, GArray *addresses,
                                           write_fn *write_entry)
{
    g_array_sort(addresses, gd_compare_addresses);
    for (size_t i = 0; i < addresses->len; i++) {
        if (i % 1024 == 0)
            GD_TRY(gd_progress(gd_heap_env(writer->heap), "naming", 0, 0));
        GD_TRY(gd_unless_local(write_entry(writer, g_array_index(addresses, uint64_t, i))));
    }
    return NULL;
}

static GArray *info_pointers(struct ghcdebug_heap *heap)
{
    GArray *pointers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint32_t i = 0; i < gd_heap_info_count(heap); i++)
        g_array_append_vals(pointers, &gd_heap_info_at(heap, i)->public.pointer, 1);
    return pointers;
}

/* Last, as it may run a compiler, for which the program need not wait. */
static struct ghcdebug_error *write_recipes(struct gd_snapshot_writer *writer)
{
    if (writer->may_release)
        GD_TRY(gd_heap_release(writer->heap));
    g_autoptr(GArray) pointers = info_pointers(writer->heap);
    return write_sorted(writer, pointers, write_recipe);
}

static struct ghcdebug_error *write_infos_and_names(struct gd_snapshot_writer *writer)
{
    g_autoptr(GArray) addresses = info_pointers(writer->heap);
    GD_TRY(write_sorted(writer, addresses, write_info));
    for (size_t i = 0; i < writer->statics.placed->len; i++) {
        const struct gd_static *placed =
            &g_array_index(writer->statics.placed, struct gd_static, i);
        if (placed->address == placed->original)
            g_array_append_vals(addresses, &placed->address, 1);
    }
    return write_sorted(writer, addresses, write_name);
}

static struct ghcdebug_error *write_cost_centres(struct gd_snapshot_writer *writer)
{
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, writer->cost_centres);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        g_array_append_vals(stacks, &(uint64_t){GPOINTER_TO_SIZE(key)}, 1);
    for (size_t i = 0; i < stacks->len; i++) {
        const struct ghcdebug_cost_centre *centre;
        struct ghcdebug_error *err =
            ghcdebug_heap_cost_centre(writer->heap, g_array_index(stacks, uint64_t, i), &centre);
        if (!err && centre->parent &&
            g_hash_table_add(writer->cost_centres, GSIZE_TO_POINTER(centre->parent)))
            g_array_append_vals(stacks, &centre->parent, 1);
        GD_TRY(gd_unless_local(err));
    }
    return write_sorted(writer, stacks, write_cost_centre);
}

static struct ghcdebug_error *write_module(struct gd_snapshot_writer *writer,
                                           const struct gd_module *module,
                                           const struct gd_debug_file *file)
{
    struct gd_snapshot_output *output = &writer->output;
    g_autofree char *path = writer->redact ? g_path_get_basename(module->path)
                                           : g_strndup(module->path, GD_MOST_NAME_BYTES - 1);
    size_t count = MIN(module->segment_count, GD_MOST_SAVED_SEGMENTS);
    gd_entry_string(output, path);
    gd_entry_number(output, module->bias);
    gd_entry_string(output, module->build_id);
    gd_entry_number(output, file->stripping.has_symbols || file->path);
    gd_entry_string(output, file->stripping.link);
    gd_entry_number(output, file->stripping.checksum);
    gd_entry_number(output, count);
    for (const struct gd_segment *part = module->segments; count--; part++) {
        gd_entry_number(output, part->address);
        gd_entry_number(output, part->size);
        gd_entry_number(output, (part->writable ? PF_W : 0) | (part->executable ? PF_X : 0));
    }
    return gd_end_entry(output, GD_RECORD_MODULES, 0);
}

/* The program, and the libraries in which names were looked for: symbols may be given later. */
static struct ghcdebug_error *write_modules(struct gd_snapshot_writer *writer)
{
    struct gd_source *source;
    struct gd_symbols *symbols = gd_heap_lock_symbols(writer->heap, &source);
    struct ghcdebug_error *err = NULL;
    for (size_t i = 0; i < MIN(source->module_count, GD_MOST_SAVED_MODULES) && !err; i++) {
        const struct gd_module *module = &source->modules[i];
        const struct gd_debug_file *file;
        if ((i == 0 || gd_symbols_has_looked(symbols, module)) &&
            !(err = gd_symbols_debug_file(symbols, module, &file)))
            err = write_module(writer, module, file);
    }
    gd_heap_unlock_source(writer->heap);
    return err;
}

static struct ghcdebug_error *write_layout(struct gd_snapshot_writer *writer)
{
    const struct gd_layout *layout = gd_heap_layout(writer->heap);
    const struct {
        const char *name;
        uint32_t value;
    } fields[] = {
#define NAME_AND_VALUE(field) {#field, layout->field},
        GD_LAYOUT_FIELDS(NAME_AND_VALUE)
#undef NAME_AND_VALUE
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        gd_entry_string(&writer->output, fields[i].name);
        gd_entry_number(&writer->output, fields[i].value);
        GD_TRY(gd_end_entry(&writer->output, GD_RECORD_LAYOUT, 0));
    }
    return NULL;
}

static struct ghcdebug_error *write_facts(struct gd_snapshot_writer *writer,
                                          const struct ghcdebug_snapshot_summary *summary)
{
    struct gd_snapshot_output *output = &writer->output;
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(writer->heap);
    gd_entry_string(output, facts->program ? facts->program : "");
    gd_entry_string(output, summary->taken_from);
    gd_entry_number(output, facts->ghc_version);
    gd_entry_number(output, facts->ghc_patch);
    gd_entry_number(output, facts->way);
    gd_entry_number(output, facts->lacks | (writer->redact ? GHCDEBUG_LACKS_PAYLOADS : 0));
    gd_entry_number(output, (uint64_t)facts->pid);
    gd_entry_number(output, facts->rss);
    gd_entry_number(output, facts->heap_rss);
    gd_entry_number(output, (uint64_t)facts->timestamp_ns);
    gd_entry_number(output, facts->pause_ns);
    gd_entry_number(output, summary->count);
    gd_entry_number(output, summary->size);
    gd_entry_number(output, summary->missed);
    /* The message may quote a word of the program's data. */
    gd_entry_string(output, writer->redact && summary->problem ? "the details were redacted"
                                                               : summary->problem);
    gd_entry_number(output, facts->returned_rss);
    gd_entry_string(output, gd_source_build_id(gd_heap_lock_source(writer->heap)));
    gd_heap_unlock_source(writer->heap);
    gd_entry_string(output, facts->architecture);
    return gd_end_entry(output, GD_RECORD_FACTS, 0);
}

struct ghcdebug_error *gd_write_tables(struct gd_snapshot_writer *writer,
                                       const struct ghcdebug_snapshot_summary *summary)
{
    GD_TRY(write_roots(writer));
    GD_TRY(write_blocks(writer));
    GD_TRY(write_infos_and_names(writer));
    GD_TRY(write_cost_centres(writer));
    GD_TRY(write_modules(writer));
    GD_TRY(write_layout(writer));
    GD_TRY(write_facts(writer, summary));
    return write_recipes(writer);
}
