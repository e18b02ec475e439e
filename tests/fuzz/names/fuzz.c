/* The input is a module's file, and also its code and its data, under each IPE layout. */
#include "../fuzz.h"
#include "../../inspect/fake_module.h"
#include "haskell/name_match.h"
#include "source/symbols/ipe.h"
#include "source/symbols/symbols.h"

static void spell(const struct gd_name *name)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct gd_info info = {.constructor = name->label ? name->label : ""};
    struct gd_constructor constructor = gd_constructor_of(info.constructor);
    gd_append_constructor(text, &constructor);
    gd_append_line(text, name->location);
}

static void name_some(struct gd_source *source)
{
    struct gd_symbols *symbols = gd_symbols_new(source);
    struct gd_ipe *ipe = gd_ipe_new(source);
    for (uint64_t offset = 0x40; offset < 2 * FAKE_SEGMENT; offset += FAKE_SEGMENT / 2) {
        struct gd_name name = {0}, symbol = {0};
        ghcdebug_error_free(gd_ipe_name(ipe, FAKE_CODE + offset, &name));
        ghcdebug_error_free(gd_symbols_name(symbols, FAKE_CODE + offset, &symbol));
        gd_name_merge(&name, &symbol);
        spell(&name);
        gd_name_clear(&name);
    }
    gd_ipe_free(ipe);
    gd_symbols_free(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_module *fake = fake_module_new(0);
    g_byte_array_append(fake->file, data, size);
    if (size) {
        memcpy(fake->image, data, MIN(size, FAKE_SEGMENT));
        memcpy(fake->image + FAKE_SEGMENT, data, MIN(size, FAKE_SEGMENT));
    }
    fake->source.facts.ghc_patch = 8;
    for (uint32_t version = 902; version <= 910; version += 2) {
        fake->source.facts.ghc_version = version;
        name_some(&fake->source);
    }
    fake_module_free(fake);
    return 0;
}
