/* The layout of a runtime's structures, as data. Addresses in the debuggee are integers. */
#ifndef GD_RTS_LAYOUT_H
#define GD_RTS_LAYOUT_H

#include "base/error.h"
#include "layout_fields.h"

#define GD_WORD UINT64_C(8)
#define GD_TAG_MASK UINT64_C(7)
#define GD_BLOCK UINT64_C(4096)
#define GD_MEGABLOCK_SHIFT 20
#define GD_MEGABLOCK (UINT64_C(1) << GD_MEGABLOCK_SHIFT)
#define GD_BDESCR_SIZE UINT64_C(64)
/* The descriptors of a megablock's blocks fill its first four. */
#define GD_DESCRIPTORS_SIZE (4 * GD_BLOCK)
/* Of a TSO, or the head of a stack. */
#define GD_MOST_STRUCT_BYTES 512
/* No address of a user process reaches this, unless it asks for one. */
#define GD_ADDRESS_LIMIT (UINT64_C(1) << 48)

static inline uint64_t gd_untag(uint64_t pointer)
{
    return pointer & ~GD_TAG_MASK;
}

struct gd_layout {
#define GD_LAYOUT_MEMBER(name) uint32_t name;
    GD_LAYOUT_FIELDS(GD_LAYOUT_MEMBER)
#undef GD_LAYOUT_MEMBER
};

/* A profiled header goes on with the cost-centre stack, and then a word for other profiles. */
static inline bool gd_is_profiled(const struct gd_layout *layout)
{
    return layout->header_size > GD_WORD;
}

/* The built-in table, for a source that cannot report its own. `ghc_version` is 906 for 9.6, and
 * `way` holds ghcdebug_way bits. An unknown series is refused. */
struct ghcdebug_error *gd_layout_of_series(uint32_t ghc_version, uint64_t way,
                                           struct gd_layout *out);
/* Refuses an untrusted layout under which the decoder would read outside a structure. */
struct ghcdebug_error *gd_layout_check(const struct gd_layout *layout);

#endif
