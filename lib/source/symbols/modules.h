/* Finding an address among a source's modules, and an index that is kept for each of them. */
#ifndef GD_SOURCE_SYMBOLS_MODULES_H
#define GD_SOURCE_SYMBOLS_MODULES_H

#include "base/sorted.h"
#include "source/source.h"

/* Each gives NULL if there is none. */
const struct gd_segment *gd_segment_at(const struct gd_module *module, uint64_t address);
const struct gd_module *gd_module_at(const struct gd_source *source, uint64_t address);

struct gd_module_indexes;
typedef struct ghcdebug_error *gd_index_fn(struct gd_module_indexes *indexes,
                                           const struct gd_module *module, struct gd_sorted *into);

/* Zero `tables` and `memory` to begin. Together the tables take a small part of the limit. */
struct gd_module_indexes {
    struct gd_source *source;
    gd_index_fn *fill;
    struct gd_sorted **tables;
    uint64_t memory;
};

/* The module's table, which is filled at its first use. */
struct ghcdebug_error *gd_module_index(struct gd_module_indexes *indexes,
                                       const struct gd_module *module, struct gd_sorted **out);
void gd_module_indexes_clear(struct gd_module_indexes *indexes);

#endif
