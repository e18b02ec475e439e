#include "rts/series.h"

#include <glib.h>

static const struct gd_tso_layout tso_810 = {112, 26, 32, 4, 72, false};
static const struct gd_tso_layout tso_900 = {112, 26, 32, 8, 72, false};
/* The label moved into the heap. */
static const struct gd_tso_layout tso_906 = {120, 26, 32, 8, 72, true};
/* why_blocked grew to 32 bits. */
static const struct gd_tso_layout tso_910 = {128, 32, 40, 8, 80, true};

/* The weak list moved when a capability gained pinned_object_empty, and again with
 * current_segments. */
static const struct gd_series known[] = {
    {810, 0, &tso_810, 1160, true, GD_IPE_UNKNOWN, 8},
    {900, 0, &tso_900, 1160, true, GD_IPE_UNKNOWN, 3},
    {902, 0, &tso_900, 1168, true, GD_IPE_902, 9},
    {902, 6, &tso_900, 1176, true, GD_IPE_902, 9},
    {904, 0, &tso_900, 1168, true, GD_IPE_902, 0},
    {904, 3, &tso_900, 1168, true, GD_IPE_943, 0},
    {904, 5, &tso_900, 1176, true, GD_IPE_943, 0},
    {906, 0, &tso_906, 1168, false, GD_IPE_906, 7},
    {906, 2, &tso_906, 1176, false, GD_IPE_906, 7},
    {908, 0, &tso_906, 1176, false, GD_IPE_908, 5},
    {910, 0, &tso_910, 1176, false, GD_IPE_910, 3},
    {912, 0, &tso_910, 1176, false, GD_IPE_910, 2},
    {914, 0, &tso_910, 1176, false, GD_IPE_910, 0},
};

uint32_t gd_newest_tested_series(void)
{
    const struct gd_series *series = &known[G_N_ELEMENTS(known) - 1];
    while (!series->tested_below)
        series--;
    return series->version;
}

static const struct gd_series *nearest(uint32_t version, uint32_t patch)
{
    for (size_t i = G_N_ELEMENTS(known); i-- > 0;) {
        if (known[i].version < version ||
            (known[i].version == version && known[i].first_patch <= patch))
            return &known[i];
    }
    return NULL;
}

static struct ghcdebug_error *refuse(uint32_t version)
{
    uint32_t first = known[0].version, last = known[G_N_ELEMENTS(known) - 1].version;
    return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                    "the layout of GHC %u.%u is not known to this release, which reads %u.%u to "
                    "%u.%u; build the program with ghcdebug-stub, which reports its own",
                    version / 100, version % 100, first / 100, first % 100, last / 100, last % 100);
}

bool gd_series_is_tested(uint32_t version, uint32_t patch)
{
    const struct gd_series *series = nearest(version, patch);
    return series && series->version == version && patch < series->tested_below;
}

struct ghcdebug_error *gd_series_nearest(uint32_t version, uint32_t patch,
                                         const struct gd_series **out)
{
    *out = nearest(version, patch);
    return *out ? NULL : refuse(version);
}

struct ghcdebug_error *gd_series_of(uint32_t version, uint32_t patch, const struct gd_series **out)
{
    *out = nearest(version, patch);
    return *out && (*out)->version == version ? NULL : refuse(version);
}
