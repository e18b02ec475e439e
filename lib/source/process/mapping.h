/* The mappings of an address space, as /proc or a core file lists them. */
#ifndef GD_SOURCE_PROCESS_MAPPING_H
#define GD_SOURCE_PROCESS_MAPPING_H

#include "rts/live/memory.h"

struct gd_mapping {
    struct gd_extent extent;
    uint64_t offset, inode;
    bool readable, writable, executable;
    char *path; /* A file, a name such as "[heap]", or NULL. */
};

/* An array of struct gd_mapping, to be kept by rising address. It owns the paths. */
GArray *gd_mappings_new(void);
const struct gd_mapping *gd_mapping_at(const GArray *mappings, uint64_t address);
/* In an array, by rising address, of structs that begin with an extent. NULL if none holds it. */
const void *gd_find_extent(const GArray *array, uint64_t address);

/* The address space around `address` that a runtime has reserved for its heap. Empty if it is not
 * laid out as one. */
struct gd_extent gd_heap_reservation(const GArray *mappings, uint64_t address);
/* Whether there may be one. Cheap, and never wrongly false once the runtime has started. */
bool gd_may_have_heap(const GArray *mappings);
/* Whether there is one where the runtime prefers it. */
bool gd_has_usual_heap(const GArray *mappings);

#endif
