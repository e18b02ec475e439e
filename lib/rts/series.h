/* What differs between the releases of GHC. Adding one is a row in series.c. */
#ifndef GD_RTS_SERIES_H
#define GD_RTS_SERIES_H

#include "rts/provenance.h"

/* From rts/storage/TSO.h: offsets after the header. */
struct gd_tso_layout {
    uint32_t size, why_blocked, block_info, id_size, trec;
    bool has_label;
};

struct gd_series {
    uint32_t version, first_patch; /* 906 for 9.6. A row holds until the next of its version. */
    const struct gd_tso_layout *tso;
    uint32_t weak_list;     /* Its offset in a capability. */
    bool has_spin_counters; /* Later, only the debugging runtime's spin locks have them. */
    enum gd_ipe_layout ipe;
    uint32_t tested_below; /* One more than the last patch release that the tests have run on. */
};

/* Whether this release, or a later one of its series, has been tested. */
bool gd_series_is_tested(uint32_t version, uint32_t patch);
/* The last row that is not after this release. The caller must check it against the heap. */
struct ghcdebug_error *gd_series_nearest(uint32_t version, uint32_t patch,
                                         const struct gd_series **out);
/* Refuses an unknown series: a wrong layout would give a plausible but false census. */
struct ghcdebug_error *gd_series_of(uint32_t version, uint32_t patch, const struct gd_series **out);
uint32_t gd_newest_tested_series(void);

#endif
