/* Finding a runtime's variables, by their symbols or by the look of what they point to. Either
 * way, nothing is believed until it has been checked against the runtime's invariants. */
#ifndef GD_RTS_LIVE_RUNTIME_H
#define GD_RTS_LIVE_RUNTIME_H

#include "rts/live/build.h"
#include "rts/live/offsets.h"

enum gd_variable {
    GD_VARIABLE_CAPABILITIES,
    GD_VARIABLE_STABLE_POINTERS,
    GD_VARIABLE_DYNAMIC_CAFS,
    GD_VARIABLE_REVERTIBLE_CAFS,
    GD_VARIABLE_NONMOVING_WEAKS,
    GD_VARIABLE_HIGH_WATER_MARK,
    GD_VARIABLE_COUNT
};
/* Their symbols. */
extern const char *const gd_variable_names[GD_VARIABLE_COUNT];

struct gd_runtime {
    struct gd_build build;
    struct gd_layout layout;
    struct gd_runtime_layout offsets;

    /* The caller fills in these three. */
    uint64_t symbols[GD_VARIABLE_COUNT]; /* 0 where there is none. */
    GArray *variables;                   /* The extents that hold its variables: .bss. */
    struct gd_extent heap;               /* The address space that it has reserved. */

    /* The addresses of the variables that may be these two. */
    GArray *capability_variables, *stable_pointer_variables;
};

/* Takes the layout of the nearest release: see fit.h. Call gd_runtime_deinit either way. */
struct ghcdebug_error *gd_runtime_init(struct gd_runtime *runtime, const struct gd_build *build);
void gd_runtime_deinit(struct gd_runtime *runtime);

/* Both may be used on a running program. The first returns an address in the heap, by which the
 * caller can set `heap` for the second; or 0, as it does while the runtime starts. */
uint64_t gd_locate_capabilities(struct gd_runtime *runtime, struct gd_memory *memory);
bool gd_locate_stable_pointers(struct gd_runtime *runtime, struct gd_memory *memory);

/* The addresses of the capabilities now, by number, as uint64_t. */
GArray *gd_list_capabilities(const struct gd_runtime *runtime, struct gd_memory *memory);
/* The stable pointer table now. It is empty if no candidate is whole. */
struct gd_extent gd_stable_pointer_table(const struct gd_runtime *runtime,
                                         struct gd_memory *memory);

/* Calls `each` for the variable if it has a symbol, and otherwise for all of them. */
void gd_each_candidate(const struct gd_runtime *runtime, struct gd_memory *memory,
                       enum gd_variable variable, gd_word_fn *each, void *context);

/* The address of the descriptor of the block that holds a heap address. */
static inline uint64_t gd_descriptor_of(uint64_t address)
{
    uint64_t offset = address % GD_MEGABLOCK;
    return address - offset + offset / GD_BLOCK * GD_BDESCR_SIZE;
}
/* Its ghcdebug_block_flag bits. */
uint32_t gd_peek_block_flags(const struct gd_runtime *runtime, struct gd_memory *memory,
                             uint64_t address);

#endif
