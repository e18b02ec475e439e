#include "source/stub/stub.h"

#include <elf.h>

/* Each reply is at most a frame, so this bounds their memory too. */
#define MAX_REPLIES 32

static void clear_module(void *element)
{
    struct gd_module *module = element;
    g_free((void *)module->path);
    g_free((void *)module->build_id);
    g_free((void *)module->segments);
}

static struct gd_module module_of(struct gd_value map)
{
    struct gd_value list = gd_value_field(map, "segments");
    size_t count = gd_value_count(list);
    struct gd_segment *segments = g_new(struct gd_segment, count);
    for (size_t i = 0; i < count; i++) {
        struct gd_value segment = gd_value_item(list, i);
        uint64_t address = gd_value_uint(gd_value_item(segment, 0));
        uint64_t size = gd_value_uint(gd_value_item(segment, 1));
        uint64_t flags = gd_value_uint(gd_value_item(segment, 2));
        *map.bad |= size > GD_ADDRESS_LIMIT || address + size < address;
        segments[i] = (struct gd_segment){address, size, flags & PF_W, flags & PF_X};
    }
    char *path = gd_value_string(gd_value_field(map, "path"));
    *map.bad |= !path;
    return (struct gd_module){
        .path = path,
        .bias = gd_value_uint(gd_value_field(map, "bias")),
        .build_id = gd_value_string(gd_value_field(map, "build_id")),
        .segments = segments,
        .segment_count = count,
    };
}

struct ghcdebug_error *gd_stub_modules(struct gd_channel *channel, GArray **out)
{
    *out = g_array_new(false, false, sizeof(struct gd_module));
    g_array_set_clear_func(*out, clear_module);
    for (int replies = 0; replies < MAX_REPLIES; replies++) {
        struct gd_value reply;
        gd_put_uint(gd_channel_begin(channel, "modules", 1), "first", (*out)->len);
        GD_TRY(gd_channel_call(channel, &reply));
        struct gd_value list = gd_value_field(reply, "modules");
        for (size_t i = 0; i < gd_value_count(list) && !*reply.bad; i++) {
            struct gd_module module = module_of(gd_value_item(list, i));
            g_array_append_val(*out, module);
        }
        GD_TRY(gd_channel_check(channel, true));
        if (!gd_value_field(reply, "next").object)
            return NULL;
    }
    return gd_error(GHCDEBUG_ERR_LIMIT, "the list of the program's shared libraries passes 2 MiB");
}
