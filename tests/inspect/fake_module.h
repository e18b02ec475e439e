/* A source with one module: an image in memory and a file, both of which a test fills in. */
#ifndef TESTS_INSPECT_FAKE_MODULE_H
#define TESTS_INSPECT_FAKE_MODULE_H

#include "source/source.h"

#include <glib.h>

/* The image is code, then data, each of this size. */
#define FAKE_SEGMENT UINT64_C(0x1000)
#define FAKE_CODE UINT64_C(0x400000)
#define FAKE_DATA (FAKE_CODE + FAKE_SEGMENT)

struct fake_module {
    struct gd_source source;
    struct gd_env env;
    struct gd_module module;
    uint8_t image[2 * FAKE_SEGMENT];
    GByteArray *file;
    uint64_t bytes_read; /* Of the file. */
};

struct fake_module *fake_module_new(uint32_t ghc_version);
void fake_module_free(struct fake_module *fake);

#endif
