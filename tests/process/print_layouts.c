/* print_layouts SERIES PATCH WAY: our two tables, for test_process_layouts.py. */
#include "rts/layout.h"
#include "rts/live/offsets.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    struct gd_build build = {.version = (uint32_t)strtoul(argv[1], NULL, 10),
                             .patch = (uint32_t)strtoul(argv[2], NULL, 10),
                             .way = strtoull(argv[3], NULL, 10)};
    struct gd_layout closures;
    struct gd_runtime_layout runtime;
    if (gd_layout_of_series(build.version, build.way, &closures) ||
        gd_runtime_layout_of(&build, &runtime))
        return 1;
#define PRINT_CLOSURE_FIELD(name) printf(#name " %u\n", closures.name);
#define PRINT_RUNTIME_FIELD(name) printf(#name " %u\n", runtime.name);
    GD_LAYOUT_FIELDS(PRINT_CLOSURE_FIELD)
    GD_RUNTIME_FIELDS(PRINT_RUNTIME_FIELD)
    return 0;
}
