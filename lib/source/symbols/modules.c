#include "source/symbols/modules.h"

#include "base/ledger.h"

#include <glib.h>

#define LEAST_MEMORY (512 * GD_KIB)

const struct gd_segment *gd_segment_at(const struct gd_module *module, uint64_t address)
{
    for (size_t i = 0; i < module->segment_count; i++)
        if (address - module->segments[i].address < module->segments[i].size)
            return &module->segments[i];
    return NULL;
}

const struct gd_module *gd_module_at(const struct gd_source *source, uint64_t address)
{
    for (size_t i = 0; i < source->module_count; i++)
        if (gd_segment_at(&source->modules[i], address))
            return &source->modules[i];
    return NULL;
}

static struct ghcdebug_error *make_table(struct gd_module_indexes *indexes,
                                         const struct gd_module *module, struct gd_sorted **out)
{
    const struct gd_env *env = indexes->source->env;
    uint64_t share = gd_ledger_share(env, GD_SHARE_SYMBOLS);
    uint64_t left = share - MIN(share, indexes->memory);
    struct gd_sorted *table = gd_sorted_new(env->tmpdir, MAX(left, LEAST_MEMORY));
    struct ghcdebug_error *err = indexes->fill(indexes, module, table);
    if (!err)
        err = gd_sorted_finish(table);
    if (err) {
        gd_sorted_free(table);
        return err;
    }
    indexes->memory += gd_sorted_memory(table);
    *out = table;
    return NULL;
}

struct ghcdebug_error *gd_module_index(struct gd_module_indexes *indexes,
                                       const struct gd_module *module, struct gd_sorted **out)
{
    if (!indexes->tables)
        indexes->tables = g_new0(struct gd_sorted *, indexes->source->module_count);
    struct gd_sorted **table = &indexes->tables[module - indexes->source->modules];
    if (!*table)
        GD_TRY(make_table(indexes, module, table));
    *out = *table;
    return NULL;
}

void gd_module_indexes_clear(struct gd_module_indexes *indexes)
{
    for (size_t i = 0; indexes->tables && i < indexes->source->module_count; i++)
        gd_sorted_free(indexes->tables[i]);
    g_free(indexes->tables);
}
