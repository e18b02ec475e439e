/* A text format turns samples into text. The sinks of log.h put that text in files and streams. */
#ifndef GD_REPORT_FORMAT_H
#define GD_REPORT_FORMAT_H

#include "base/text.h"
#include "report/ending.h"

#include <ghcdebug/sink.h>

/* What a format keeps from one sample to the next. It starts zeroed. */
struct gd_format_state {
    struct ghcdebug_census *memory; /* The format's own, or NULL. */
    unsigned rows, columns;         /* The room on a terminal, or 0. */
};

struct gd_format {
    /* Optional: what precedes the first sample. */
    void (*header)(GString *out, const struct ghcdebug_sample *first);
    void (*render)(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state);
    /* Optional: what follows the last sample. */
    const char *trailer;
    /* Finds where a file can be continued, or returns why it cannot. NULL for a format whose file
     * holds the latest sample alone. */
    const char *(*resume)(struct gd_ending *ending);
};

extern const struct gd_format gd_table_format, gd_json_format, gd_csv_format, gd_hp_format,
    gd_ghc_debug_format, gd_prometheus_format, gd_trace_format;

/* 2026-01-31T12:00:05Z */
void gd_append_timestamp(GString *out, const struct ghcdebug_facts *facts);

/* A copy whose keys are escaped and of bounded length. Keys that become equal are added up. */
struct ghcdebug_census *gd_census_escaped(const struct ghcdebug_census *census,
                                          enum ghcdebug_syntax syntax);

#define GD_MOST_SERIES 100
#define GD_OTHER_SERIES "(other)"
/* Replaces `*series` by this sample, cut down to GD_MOST_SERIES keys and GD_OTHER_SERIES. The
 * largest keys are always among them, and a key keeps its place until one of those needs it. */
void gd_follow_series(struct ghcdebug_census **series, const struct ghcdebug_census *census);

#endif
