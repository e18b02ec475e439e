#include "fake_module.h"

static void copy_out(struct gd_read *read, uint64_t offset, const uint8_t *bytes, size_t size)
{
    read->got = offset < size ? MIN(read->size, size - offset) : 0;
    if (read->got)
        memcpy(read->into, bytes + offset, read->got);
}

static struct ghcdebug_error *read_image(struct gd_source *source, struct gd_read *reads,
                                         size_t count)
{
    const struct fake_module *fake = (struct fake_module *)source;
    for (size_t i = 0; i < count; i++)
        copy_out(&reads[i], reads[i].address - FAKE_CODE, fake->image, sizeof fake->image);
    return NULL;
}

static struct ghcdebug_error *read_file(struct gd_source *source, size_t index,
                                        struct gd_read *read)
{
    (void)index;
    struct fake_module *fake = (struct fake_module *)source;
    copy_out(read, read->address, fake->file->data, fake->file->len);
    fake->bytes_read += read->got;
    return NULL;
}

struct fake_module *fake_module_new(uint32_t ghc_version)
{
    static const struct gd_source_ops ops = {.read = read_image, .read_module = read_file};
    static const struct gd_segment segments[] = {
        {.address = FAKE_CODE, .size = FAKE_SEGMENT, .executable = true},
        {.address = FAKE_DATA, .size = FAKE_SEGMENT, .writable = true}};
    struct fake_module *fake = g_new0(struct fake_module, 1);
    struct ghcdebug_target_opts opts = {.size = sizeof opts, .memory_limit = 32 * GD_MIB};
    struct ghcdebug_error *err = gd_env_init(&fake->env, &opts);
    if (err)
        g_error("%s", ghcdebug_error_message(err));
    fake->file = g_byte_array_new();
    fake->module = (struct gd_module){
        .path = "fake", .bias = FAKE_CODE, .segments = segments, .segment_count = 2};
    fake->source = (struct gd_source){.ops = &ops,
                                      .env = &fake->env,
                                      .facts.ghc_version = ghc_version,
                                      .modules = &fake->module,
                                      .module_count = 1};
    return fake;
}

void fake_module_free(struct fake_module *fake)
{
    gd_env_deinit(&fake->env);
    g_byte_array_unref(fake->file);
    g_free(fake);
}
