/* Which bytes of a closure make up the heap's structure, and which are the program's data. */
#ifndef GD_RTS_STRUCTURE_H
#define GD_RTS_STRUCTURE_H

#include "rts/block.h"
#include "rts/decode.h"

/* A compact region's block group begins with three words: itself, its owner, and the next. */
#define GD_COMPACT_GROUP_HEADER (3 * GD_WORD)

/* The bytes at the closure's address that are its own: its size, except for a compact region. */
uint64_t gd_own_size(const struct gd_layout *layout, const struct ghcdebug_closure *closure);

/* Where the closures in a compact region's group lie, one after another. `used` is its fill. */
struct ghcdebug_error *gd_compact_contents(struct gd_access *access, uint64_t group, uint64_t used,
                                           uint64_t *start, uint64_t *end);

/* Where a RET_FUN frame has its function, which the arguments follow. */
#define GD_RET_FUN_FUNCTION (2 * GD_WORD)
/* Likewise the address of that word in a PAP or AP. 0 for any other closure. */
uint64_t gd_applied_function_slot(const struct gd_layout *layout,
                                  const struct ghcdebug_closure *closure);
bool gd_is_stable_name(const struct ghcdebug_info *info);

typedef void gd_part_fn(void *context, uint64_t address, uint64_t size, bool pointers);
/* Lists all that decoding the closure depends on, and nothing else: no unboxed word, no padding and
 * no unused stack. Parts may repeat, and where they do the later one counts. */
struct ghcdebug_error *gd_structure_parts(struct gd_access *access,
                                          const struct ghcdebug_closure *closure, gd_part_fn *each,
                                          void *context);

#endif
