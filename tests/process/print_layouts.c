/* print_layouts SERIES PATCH WAY: our two tables, for test_process_layouts.py. */
#include "rts/live/runtime.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    struct gd_build build = {.version = (uint32_t)strtoul(argv[1], NULL, 10),
                             .patch = (uint32_t)strtoul(argv[2], NULL, 10),
                             .way = strtoull(argv[3], NULL, 10),
                             .arch = GD_NATIVE_ARCH};
    struct gd_runtime runtime;
    if (gd_runtime_init(&runtime, &build))
        return 1;
#define PRINT_CLOSURE_FIELD(name) printf(#name " %u\n", runtime.layout.name);
#define PRINT_RUNTIME_FIELD(name) printf(#name " %u\n", runtime.offsets.name);
    GD_LAYOUT_FIELDS(PRINT_CLOSURE_FIELD)
    GD_RUNTIME_FIELDS(PRINT_RUNTIME_FIELD)
    gd_runtime_deinit(&runtime);
    return 0;
}
