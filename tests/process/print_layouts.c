/* print_layouts SERIES WAY: our two tables, for test_process_layouts.py. */
#include "rts/layout.h"
#include "rts/runtime/series.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint32_t version = (uint32_t)strtoul(argv[1], NULL, 10);
    uint64_t way = strtoull(argv[2], NULL, 10);
    struct gd_layout closures;
    struct gd_runtime_layout runtime;
    if (gd_layout_of_series(version, way, &closures) ||
        gd_runtime_layout_of_series(version, way, &runtime))
        return 1;
#define PRINT_CLOSURE_FIELD(name) printf(#name " %u\n", closures.name);
#define PRINT_RUNTIME_FIELD(name) printf(#name " %u\n", runtime.name);
    GD_LAYOUT_FIELDS(PRINT_CLOSURE_FIELD)
    GD_RUNTIME_FIELDS(PRINT_RUNTIME_FIELD)
    return 0;
}
