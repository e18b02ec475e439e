/* The output formats. To add one, write formats/NAME.c, which defines gd_NAME_format. */
#ifndef GD_REPORT_FORMAT_H
#define GD_REPORT_FORMAT_H

#include "base/text.h"
#include "format_rows.h"
#include "report/ending.h"

#include <ghcdebug/sink.h>
#include <sys/types.h>

/* What a format keeps from one sample to the next. It starts zeroed. */
struct gd_format_state {
    struct ghcdebug_census *memory; /* The format's own, or NULL. */
    unsigned rows, columns;         /* The room on a terminal, or 0. */
};

struct gd_export;
struct ghcdebug_stacks;

/* It fills in the groups for what it can write. */
struct gd_format {
    const char *name;
    const char *extensions[4]; /* Up to NULL. The usual one comes first. */

    /* Censuses as text, which the sinks of log.h put in files and streams. */
    /* Optional: what precedes the first sample. */
    void (*header)(GString *out, const struct ghcdebug_sample *first);
    void (*render)(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state);
    /* Optional: what follows the last sample. */
    const char *trailer;
    /* Finds where a file can be continued, or returns why it cannot. NULL for a format whose file
     * holds the latest sample alone. */
    const char *(*resume)(struct gd_ending *ending);

    /* Censuses through a sink of its own. With `append`, `path` is a file that is not empty: the
     * sink takes up the samples in it and sets `*last_time` to that of the last, or fails. */
    struct ghcdebug_error *(*open)(const char *path, bool append, double *last_time,
                                   struct ghcdebug_sink **out);

    /* Weighted stacks, as a whole file. The number is its ghcdebug_stacks_format. */
    struct ghcdebug_error *(*append_stacks)(GString *out, const struct ghcdebug_stacks *stacks);
    int stacks_number;

    /* An export of more than the stacks, for which the graph is built. */
    struct ghcdebug_error *(*write_export)(const struct gd_export *export, const char *path);
};

#define X(name) extern const struct gd_format gd_##name##_format;
GD_FORMATS
#undef X

/* The format called `name`, or if that is NULL, the one for the extension of `path`. */
struct ghcdebug_error *gd_choose_format(enum ghcdebug_format_use use, const char *name,
                                        const char *path, const struct gd_format **out);
struct ghcdebug_error *gd_write_stacks(const struct ghcdebug_stacks *stacks,
                                       const struct gd_format *format, const char *path,
                                       mode_t mode);

/* A copy whose keys are escaped and of bounded length. Keys that become equal are added up. */
struct ghcdebug_census *gd_census_escaped(const struct ghcdebug_census *census,
                                          enum ghcdebug_syntax syntax);

#define GD_MOST_SERIES 100
#define GD_OTHER_SERIES "(other)"
/* What follows `series`, which may be NULL: this sample, cut down to GD_MOST_SERIES keys and
 * GD_OTHER_SERIES. The largest keys are always among them, and a key keeps its place until one of
 * those needs it. */
struct ghcdebug_census *gd_follow_series(const struct ghcdebug_census *series,
                                         const struct ghcdebug_census *census);

#endif
