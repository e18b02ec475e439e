#include "snapshot/read/modules.h"

#include <elf.h>

static void clear_module(void *element)
{
    struct gd_module *module = element;
    g_free((void *)module->path);
    g_free((void *)module->build_id);
    g_free((void *)module->segments);
    g_free((void *)module->saved);
}

static struct gd_stripping *take_stripping(struct gd_cursor *entry)
{
    struct gd_stripping *stripping = g_new0(struct gd_stripping, 1);
    stripping->has_symbols = gd_take_number(entry);
    g_autofree char *link = gd_take_string(entry);
    g_strlcpy(stripping->link, link ? link : "", sizeof stripping->link);
    stripping->checksum = (uint32_t)gd_take_number(entry);
    return stripping;
}

static void take_segments(struct gd_cursor *entry, struct gd_module *module)
{
    uint64_t count = gd_take_number(entry);
    entry->overrun |= count > GD_MOST_SAVED_SEGMENTS;
    module->segment_count = entry->overrun ? 0 : count;
    struct gd_segment *segments = g_new(struct gd_segment, module->segment_count);
    for (size_t i = 0; i < module->segment_count; i++) {
        uint64_t address = gd_take_number(entry), size = gd_take_number(entry);
        uint64_t flags = gd_take_number(entry);
        segments[i] = (struct gd_segment){address, size, flags & PF_W, flags & PF_X};
    }
    module->segments = segments;
}

static bool is_short(const char *text)
{
    return !text || strlen(text) < GD_MOST_NAME_BYTES;
}

static struct ghcdebug_error *take_module(void *context, struct gd_cursor *entry)
{
    GArray *modules = context;
    struct gd_module module = {.path = gd_take_string(entry)};
    module.bias = gd_take_number(entry);
    module.build_id = gd_take_string(entry);
    module.saved = take_stripping(entry);
    take_segments(entry, &module);
    g_array_append_val(modules, module);
    entry->overrun |= !module.path || !is_short(module.path) || !is_short(module.build_id) ||
                      modules->len > GD_MOST_SAVED_MODULES;
    return NULL;
}

struct ghcdebug_error *gd_snapshot_modules(const struct gd_snapshot_file *file, GArray **out)
{
    *out = g_array_new(false, false, sizeof(struct gd_module));
    g_array_set_clear_func(*out, clear_module);
    return gd_table_each(file, GD_RECORD_MODULES, take_module, *out);
}
