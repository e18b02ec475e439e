/* Which runtime a module holds, from its code alone. */
#ifndef GD_RTS_LIVE_BUILD_H
#define GD_RTS_LIVE_BUILD_H

#include "rts/live/memory.h"

struct gd_build {
    uint32_t version; /* 906 for 9.6.6. 0 if the runtime does not say. */
    uint32_t patch;
    uint64_t way; /* ghcdebug_way bits, but for GHCDEBUG_WAY_NONMOVING. */
    const struct gd_arch *arch;
};

/* Reads what +RTS --info would print. `constants` are the module's segments that are not writable,
 * and `code` those that are executable, as struct gd_extent. False if it holds no runtime. */
bool gd_identify_build(struct gd_memory *memory, const GArray *constants, const GArray *code,
                       struct gd_build *out);
/* Whether those segments hold a text of up to 32 bytes. */
bool gd_holds_text(struct gd_memory *memory, const GArray *constants, const char *text);

#endif
